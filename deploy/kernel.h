#pragma once

#include <map>
#include <mutex>

#include "deploy/binding.h"
#include "deploy/miss_log.h"
#include "deploy/readers.h"

namespace tw::deploy {

/// What tw_kernel stands for. Any number of threads may call it. Its methods throw Refusal and launch::Failure.
class Kernel {
 public:
  /// `device` is as in tw_device, or empty. It has no binding yet.
  Kernel(Request request, const std::string& device, const Contents& contents, Readers& readers);

  // A reload binds every kernel anew, and only then publishes the bindings.
  std::unique_ptr<const Binding> bind(std::shared_ptr<const Contents> contents, Keepsakes& keepsakes);
  /// Gives the old one, which readers may still be using.
  std::unique_ptr<const Binding> publish(std::unique_ptr<const Binding> binding);

  /// A miss is no exception: it sets `message`.
  tw_status look_up(Problem problem, tw_answer& answer, std::string& message) const;
  void launch(Tensors tensors, Problem problem, void* stream);
  size_t describe(Tensors tensors, Problem problem, tw_tensor_form* forms, tw_answer& answer);
  void prepare();

  /// Whether its files have changed since it was bound. Not beside `publish`.
  bool is_outdated() const { return owned_->is_outdated(request_); }

  MissLog& misses() { return misses_; }

 private:
  struct Selection {
    Launcher* launcher;
    int threads;
  };

  Selection select(Tensors tensors, Problem problem, Row& row, tw_answer& answer);
  Launcher& launcher_of(const Binding& binding, const Binding::Source& source, size_t program);
  void load(Launcher& launcher, void* stream);
  void log_miss(const Binding& binding, Problem problem) const;
  Processor& processor();
  [[noreturn]] void refuse_launch(const Binding& binding, Tensors tensors, Problem problem) const;

  Request request_;
  std::optional<int> gpu_;
  Readers& readers_;
  mutable MissLog misses_;
  std::mutex loading_;
  std::unique_ptr<Processor> processor_;
  /// By a program's checksum and its table's columns. They outlast reloads, as graphs that were captured need them.
  std::map<std::pair<uint64_t, std::vector<std::string>>, Launcher> launchers_;
  std::unique_ptr<const Binding> owned_;
  std::atomic<const Binding*> binding_ = nullptr;
};

}  // namespace tw::deploy

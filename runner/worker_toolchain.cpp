#include "runner/worker_toolchain.h"

#include <mutex>

#include "runner/worker_process.h"

namespace tw::runner {
namespace {

class WorkerToolchain final : public toolchain::Toolchain {
 public:
  WorkerToolchain(const Target& target, DeviceOptions options)
      : target_(target), options_(std::move(options)), identity_(toolchain::open_toolchain(target)->identity()) {}

  std::string identity() const override { return identity_; }

  toolchain::Binary build(const std::string& source) const override {
    std::unique_ptr<WorkerProcess> worker = take_worker();
    const Request request{.kind = Request::Kind::Build, .device = {.target = target_}, .source = source};
    std::variant<Reply, Outcome> answer = worker->ask(request, toolchain::kBuildSeconds);
    if (const auto* failure = std::get_if<Outcome>(&answer))
      throw BuildFailure("the compiler failed: " + failure->message);
    auto& reply = std::get<Reply>(answer);
    if (reply.kind != Reply::Kind::Done) throw BuildFailure(reply.message);

    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(worker));
    return std::move(reply.binary);
  }

 private:
  std::unique_ptr<WorkerProcess> take_worker() const {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<WorkerProcess>(options_, std::vector<int>());
    std::unique_ptr<WorkerProcess> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }

  Target target_;
  DeviceOptions options_;
  std::string identity_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<WorkerProcess>> idle_;
};

}  // namespace

std::unique_ptr<toolchain::Toolchain> open_toolchain_in_workers(const Target& target, const DeviceOptions& options) {
  return std::make_unique<WorkerToolchain>(target, options);
}

}  // namespace tw::runner

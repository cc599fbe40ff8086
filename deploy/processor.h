#pragma once

#include <tilewright/tilewright.h>

#include <memory>
#include <span>
#include <string>

#include "deploy/program.h"

// The devices that a bundle's programs run on. Their methods throw Refusal and launch::Failure.
namespace tw::deploy {

/// One launch, whose tensors have been checked.
struct Call {
  std::span<const DLTensor* const> tensors;
  std::span<const int64_t> sizes;
  std::span<const int> blocks;  ///< Of each step.
  int threads = 0;              ///< Of a CPU kernel.
  void* stream = nullptr;
};

inline char* data_of(const DLTensor& tensor) { return static_cast<char*>(tensor.data) + tensor.byte_offset; }

/// A loaded binary, which many threads may run at once.
class Runnable {
 public:
  virtual ~Runnable() = default;
  virtual void run(const Call& call) const = 0;
};

class Processor {
 public:
  virtual ~Processor() = default;

  virtual std::string name() const = 0;
  /// Whether the store's name for a model is this one's.
  virtual bool is_model(const std::string& model) const = 0;
  virtual std::string model() const = 0;
  virtual bool holds(const DLDevice& memory) const = 0;

  /// `stream` is that of the launch which needs it, if one does. The processor must outlive the result.
  virtual std::unique_ptr<Runnable> load(const Program& program, const launch::Recipe& recipe, void* stream) = 0;
};

std::unique_ptr<Processor> open_cpu();
std::unique_ptr<Processor> open_gpu(int ordinal);

}  // namespace tw::deploy

#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "deploy/processor.h"
#include "runner/launch/formula.h"

namespace tw::deploy {

/// A program whose formulas read the rows of one table. Its methods throw Refusal and launch::Failure.
class Launcher {
 public:
  Launcher(Program program, const std::vector<std::string>& columns);

  bool is_loaded() const { return is_loaded_.load(std::memory_order_acquire); }
  /// One call at a time.
  void load(Processor& processor, void* stream);

  /// Gives the number of forms.
  size_t describe(const int64_t* row, tw_tensor_form* forms) const;
  /// Checks the tensors' types, shapes, strides, places and overlaps, and runs it. It is loaded.
  void launch(const int64_t* row, std::span<const DLTensor* const> tensors, int threads, void* stream) const;

 private:
  struct Tensor {
    DLDataType type;
    std::vector<launch::Formula> shape;
  };

  void describe(size_t tensor, const int64_t* row, tw_tensor_form& form) const;
  /// Gives the bytes that it spans.
  uint64_t check(const DLTensor& given, const tw_tensor_form& form) const;

  Program program_;
  std::vector<Tensor> tensors_;
  std::vector<size_t> size_columns_;
  std::vector<launch::Formula> blocks_;
  const Processor* processor_ = nullptr;
  std::unique_ptr<Runnable> runnable_;
  std::atomic<bool> is_loaded_ = false;
};

}  // namespace tw::deploy

#pragma once

#include <optional>
#include <vector>

#include "runner/tensors/tensor.h"

namespace tw::check {

/// A kernel's params for one run: private copies of some, and the originals of the rest.
class Workspace {
 public:
  explicit Workspace(std::vector<tensors::TensorView> originals, const std::vector<size_t>& copied)
      : views_(std::move(originals)), copies_(views_.size()) {
    for (const size_t param : copied) views_[param] = copies_[param].emplace(tensors::copy_of(views_[param])).view();
  }

  const std::vector<tensors::TensorView>& views() const { return views_; }
  const tensors::TensorView& operator[](size_t param) const { return views_[param]; }

  /// Gives up the copy of a param.
  tensors::Tensor take(size_t param) { return std::move(copies_[param].value()); }

 private:
  std::vector<tensors::TensorView> views_;
  std::vector<std::optional<tensors::Tensor>> copies_;
};

}  // namespace tw::check

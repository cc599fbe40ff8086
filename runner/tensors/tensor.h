#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "compiler/ir/type.h"

namespace tw::tensors {

/// A dense, row-major tensor without its contents.
struct TensorSpec {
  std::string name;
  ir::Type type;
  std::vector<int64_t> shape;

  int64_t element_count() const;
  size_t bytes() const;

  bool operator==(const TensorSpec&) const = default;
};

/// "float16[128, 64]".
std::string type_and_shape(const TensorSpec& spec);

/// A tensor in memory that another object owns. Like std::span, a const view can be written through.
struct TensorView {
  TensorSpec spec;
  std::byte* data = nullptr;  ///< Aligned to the element's size.
};

/// A tensor that owns its memory, which is aligned to 64 and starts uninitialised.
class Tensor {
 public:
  /// Throws Error if the memory cannot be had.
  explicit Tensor(TensorSpec spec);

  const TensorSpec& spec() const { return view_.spec; }
  const TensorView& view() const { return view_; }

 private:
  struct Release {
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Release> memory_;
  TensorView view_;
};

Tensor copy_of(const TensorView& tensor);

/// Both have one type and shape.
void copy_contents(const TensorView& from, const TensorView& to);

std::vector<TensorView> views_of(const std::vector<Tensor>& tensors);

}  // namespace tw::tensors

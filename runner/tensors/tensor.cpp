#include "runner/tensors/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <new>
#include <stdexcept>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"

namespace tw::tensors {
namespace {

constexpr std::align_val_t kAlignment{64};

}  // namespace

int64_t TensorSpec::element_count() const { return ir::product(shape); }

size_t TensorSpec::bytes() const { return element_count() * type.bytes(); }

std::string type_and_shape(const TensorSpec& spec) {
  return fmt::format("{}[{}]", ir::to_string(spec.type), fmt::join(spec.shape, ", "));
}

Tensor::Tensor(TensorSpec spec)
    : memory_(static_cast<std::byte*>(operator new(spec.bytes(), kAlignment, std::nothrow))),
      view_{std::move(spec), memory_.get()} {
  if (!memory_) {
    throw Error({}, fmt::format("there is not enough memory for '{}', a {} of {} MiB", view_.spec.name,
                                type_and_shape(view_.spec), view_.spec.bytes() >> 20));
  }
}

void Tensor::Release::operator()(std::byte* memory) const { operator delete(memory, kAlignment); }

Tensor copy_of(const TensorView& tensor) {
  Tensor copy(tensor.spec);
  copy_contents(tensor, copy.view());
  return copy;
}

void copy_contents(const TensorView& from, const TensorView& to) {
  if (from.spec.type != to.spec.type || from.spec.shape != to.spec.shape) {
    throw std::logic_error(fmt::format("a copy from {} to {}", type_and_shape(from.spec), type_and_shape(to.spec)));
  }
  std::copy_n(from.data, from.spec.bytes(), to.data);
}

std::vector<TensorView> views_of(const std::vector<Tensor>& tensors) {
  std::vector<TensorView> views;
  views.reserve(tensors.size());
  for (const Tensor& tensor : tensors) views.push_back(tensor.view());
  return views;
}

}  // namespace tw::tensors

#include "deploy/launcher.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>

#include "deploy/refusal.h"
#include "deploy/tensor_types.h"

namespace tw::deploy {
namespace {

constexpr uintptr_t kTensorAlignment = 16;
constexpr size_t kMostSteps = 1024;

launch::Formula formula_of(const std::string& text, const std::vector<std::string>& columns) {
  std::optional<launch::Formula> formula = launch::Formula::parse(text, columns);
  require_sound(formula.has_value(), "a program has a damaged formula");
  return std::move(*formula);
}

Refusal bad_tensor(const tw_tensor_form& form, const std::string& fault) {
  return {TW_BAD_TENSOR, fmt::format("the tensor '{}' {}", form.name, fault)};
}

}  // namespace

Launcher::Launcher(Program program, const std::vector<std::string>& columns) : program_(std::move(program)) {
  for (const TensorForm& form : program_.tensors) {
    Tensor& tensor = tensors_.emplace_back(Tensor{dlpack_type(form.dtype)});
    for (const std::string& extent : form.shape) tensor.shape.push_back(formula_of(extent, columns));
  }
  for (const std::string& size : program_.sizes) {
    size_columns_.push_back(std::ranges::find(columns, size) - columns.begin());
    require_sound(size_columns_.back() < columns.size(), "a program takes an unknown size");
  }
  require_sound(program_.steps.size() <= kMostSteps, "a program has too many steps");
  for (const Program::Step& step : program_.steps) blocks_.push_back(formula_of(step.blocks, columns));
}

void Launcher::load(Processor& processor, void* stream) {
  if (is_loaded()) return;
  launch::Recipe recipe{.assertions = program_.assertions};
  for (const Program::Step& step : program_.steps) recipe.steps.push_back(step.with_blocks(1));
  runnable_ = processor.load(program_, recipe, stream);
  processor_ = &processor;
  std::string().swap(program_.image);
  is_loaded_.store(true, std::memory_order_release);
}

void Launcher::describe(size_t tensor, const int64_t* row, tw_tensor_form& form) const {
  const TensorForm& stored = program_.tensors[tensor];
  form.name = stored.name.c_str();
  form.role = static_cast<tw_role>(stored.role);
  form.dtype = tensors_[tensor].type;
  form.ndim = static_cast<int>(stored.shape.size());
  int64_t stride = 1;
  for (int axis = form.ndim - 1; axis >= 0; --axis) {
    form.shape[axis] = tensors_[tensor].shape[axis](row).value_or(-1);
    form.strides[axis] = stored.strides.empty() ? stride : stored.strides[axis];
    if (form.shape[axis] < 0 || __builtin_mul_overflow(stride, form.shape[axis], &stride)) {
      throw bad_tensor(form, "would be too large for any memory");
    }
  }
}

size_t Launcher::describe(const int64_t* row, tw_tensor_form* forms) const {
  for (size_t tensor = 0; tensor < tensors_.size(); ++tensor) describe(tensor, row, forms[tensor]);
  return tensors_.size();
}

uint64_t Launcher::check(const DLTensor& given, const tw_tensor_form& form) const {
  const std::span shape(form.shape, form.ndim);
  if (!is_same(given.dtype, form.dtype) || !std::ranges::equal(shape, std::span(given.shape, given.ndim))) {
    throw bad_tensor(form, fmt::format("is {}, and must be {}",
                                       deploy::describe(given.dtype, {given.shape, static_cast<size_t>(given.ndim)}),
                                       deploy::describe(form.dtype, shape)));
  }
  if (std::ranges::count(shape, 0) > 0) return 0;
  uint64_t last = 0;
  int64_t dense = 1;
  for (int axis = form.ndim - 1; axis >= 0; dense *= shape[axis--]) {
    if (shape[axis] > 1 && (given.strides != nullptr ? given.strides[axis] : dense) != form.strides[axis]) {
      throw bad_tensor(form,
                       fmt::format("must have the strides [{}]", fmt::join(std::span(form.strides, form.ndim), ", ")));
    }
    last += static_cast<uint64_t>(shape[axis] - 1) * static_cast<uint64_t>(form.strides[axis]);
  }
  if (!processor_->holds(given.device)) throw bad_tensor(form, "is not in the memory of " + processor_->name());
  if (given.data == nullptr) throw bad_tensor(form, "has no data");
  if (reinterpret_cast<uintptr_t>(data_of(given)) % kTensorAlignment != 0) {
    throw bad_tensor(form, fmt::format("is not aligned to {} bytes", kTensorAlignment));
  }
  return (last + 1) * (form.dtype.bits / 8);
}

void Launcher::launch(const int64_t* row, std::span<const DLTensor* const> tensors, int threads, void* stream) const {
  if (tensors.size() != tensors_.size()) {
    std::vector<std::string> names;
    for (const TensorForm& form : program_.tensors) names.push_back(form.name);
    throw Refusal(TW_BAD_TENSOR, fmt::format("the kernel takes {} tensors ({}), not {}; tw_describe gives their shapes",
                                             names.size(), fmt::join(names, ", "), tensors.size()));
  }
  std::array<uint64_t, TW_MOST_TENSORS> bytes;
  for (size_t own = 0; own < tensors.size(); ++own) {
    tw_tensor_form form;
    describe(own, row, form);
    bytes[own] = check(*tensors[own], form);
    for (size_t other = 0; other < own && bytes[own] > 0; ++other) {
      if (bytes[other] == 0 || (form.role == TW_INPUT && program_.tensors[other].role == TensorForm::Role::Input))
        continue;
      const uint64_t gap =
          reinterpret_cast<uintptr_t>(data_of(*tensors[own])) - reinterpret_cast<uintptr_t>(data_of(*tensors[other]));
      if (gap < bytes[other] || -gap < bytes[own]) {
        throw bad_tensor(form, fmt::format("overlaps '{}', and one of them is written", program_.tensors[other].name));
      }
    }
  }
  std::array<int64_t, kMostColumns> sizes;
  for (size_t size = 0; size < size_columns_.size(); ++size) sizes[size] = row[size_columns_[size]];
  std::array<int, kMostSteps> blocks;
  for (size_t step = 0; step < blocks_.size(); ++step) {
    const int64_t count = blocks_[step](row).value_or(0);
    if (count < 1 || count > INT_MAX) throw Refusal(TW_UNSUPPORTED, "these sizes need a grid that no device has");
    blocks[step] = static_cast<int>(count);
  }
  runnable_->run({tensors, {sizes.data(), size_columns_.size()}, {blocks.data(), blocks_.size()}, threads, stream});
}

}  // namespace tw::deploy

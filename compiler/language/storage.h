#pragma once

#include "compiler/language/tracer.h"

// The names that declare tensors, sizes and tiles.
namespace tw::language {

/// What `T.Tensor(...)` gives.
struct TensorType final : Object {
  TensorType(std::vector<int64_t> shape, ir::Type type) : shape(std::move(shape)), type(type) {}

  std::string type_name() const override { return "T.Tensor"; }

  std::vector<int64_t> shape;
  ir::Type type;
};

/// A `T.handle` parameter, which `T.match_buffer` makes a tensor.
struct Handle final : Object {
  explicit Handle(std::string name) : name(std::move(name)) {}

  std::string type_name() const override { return "the handle '" + name + "'"; }

  std::string name;
};

/// The names in the first argument of T.const or T.dynamic.
std::vector<std::string> size_names(std::string_view text);

std::span<const Builtin> storage_names();

}  // namespace tw::language

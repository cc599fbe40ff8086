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
  Nibble nibble = Nibble::None;
  std::vector<int64_t> strides;  ///< Empty if it is dense and row-major.
  std::vector<Value> watched;    ///< The shape as it was given, if it follows watched arguments.
};

/// A buffer of that form. One with strides or of 4 bits is a view, and has its storage beside it.
BufferValue* make_storage(Interpreter& py, const std::string& name, const TensorType& form, ir::Scope scope);

/// A shape that a call is given for a buffer of that scope.
std::vector<int64_t> shape_of(Call& c, Value given, ir::Scope scope);

/// Allocates a buffer of the call's `dtype` in the open launch.
BufferValue* allocate(Call& c, Value shape, ir::Scope scope);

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

#include "compiler/language/storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/buffers.h"
#include "compiler/language/dtype.h"
#include "compiler/python/containers.h"

namespace tw::language {
namespace {

using ir::Scope;

constexpr size_t kMaxAxes = 16;
constexpr int kTensorBits = 40;  ///< The most elements, as a power of two.
constexpr int kTileBits = 28;

std::vector<int64_t> shape_of(Call& c, Value given, Scope scope) {
  const auto* sizes = given.as<python::Sequence>();
  std::vector<int64_t> shape;
  for (const Value size : sizes ? sizes->items : std::vector{given})
    shape.push_back(c.py.to_int(size, "a size in " + c.callee.name));
  if (shape.empty() || shape.size() > kMaxAxes) {
    c.py.fail(fmt::format("{} takes 1 to {} axes, not {}", c.callee.name, kMaxAxes, shape.size()));
  }
  const int bits = scope == Scope::Global ? kTensorBits : kTileBits;
  int64_t room = int64_t{1} << bits;
  for (const int64_t size : shape) {
    if (size < 1) c.py.fail(fmt::format("every size of the shape {} must be at least 1", shape_text(shape)));
    room /= size;
    if (room == 0) c.py.fail(fmt::format("the shape {} is past the limit of 2^{} elements", shape_text(shape), bits));
  }
  return shape;
}

Scope scope_of(Call& c, Scope fallback) {
  constexpr std::pair<std::string_view, Scope> kScopes[] = {
      {"global", Scope::Global},           {"shared", Scope::Shared}, {"shared.dyn", Scope::Shared},
      {"local.fragment", Scope::Fragment}, {"local", Scope::Local},   {"local.var", Scope::Local}};
  if (c["scope"].is_none()) return fallback;
  for (const auto& [name, scope] : kScopes) {
    if (name == c.text("scope") && (scope == Scope::Global) == (fallback == Scope::Global)) return scope;
  }
  c.py.fail(fmt::format("the scope '{}' is not supported in {}", c.text("scope"), c.callee.name));
}

Value tensor(Call& c) {
  if (!c["data"].is_none()) c.py.fail(c.role("data") + " is not supported");
  return c.py.make<TensorType>(shape_of(c, c["shape"], scope_of(c, Scope::Global)), type_argument(c));
}

Value match_buffer(Call& c) {
  KernelState& kernel = tracer_of(c.py).current_kernel(c.callee.name);
  const auto* handle = c["param"].as<Handle>();
  if (!handle) c.py.mismatch(c["param"], "a T.handle parameter for " + c.role("param"));
  if (!c["data"].is_none()) c.py.fail(c.role("data") + " is not supported");
  if (c.integer("elem_offset", 0) != 0) c.py.fail(c.role("elem_offset") + " must be 0");
  auto* tensor = c.py.make<BufferValue>(c.py, handle->name, type_argument(c),
                                        shape_of(c, c["shape"], scope_of(c, Scope::Global)), Scope::Global);
  if (c.py.truth(c["strides"])) {
    const Value dense = tensor->attribute(c.py, "strides").value();
    const auto number = [&](Value stride) { return c.py.to_int(stride, c.role("strides")); };
    if (!std::ranges::equal(python::items_of(c.py, c["strides"]), python::items_of(c.py, dense), {}, number, number)) {
      c.py.fail(c.role("strides") + " must be those of a dense row-major tensor");
    }
  }
  if (!kernel.tensors.emplace(handle->name, tensor->buffer).second) {
    c.py.fail(fmt::format("the handle '{}' is matched twice", handle->name));
  }
  return tensor;
}

Value empty(Call& c) {
  KernelState& kernel = tracer_of(c.py).current_kernel(c.callee.name);
  if (!kernel.is_eager)
    c.py.fail("T.empty is for eager @tilelang.jit functions", "make it a parameter, and name it in out_idx");
  if (builder_of(c.py).depth() > 1) c.py.fail("T.empty must stand outside 'with T.Kernel(...)'");
  std::vector<Value> sizes = c.rest.positional;
  ir::Type type = type_argument(c);
  if (sizes.size() == 2 && sizes[0].as<python::Sequence>() && !c.has("dtype")) {
    type = dtype_of(c.py, sizes[1], c.role("dtype")).type(c.py);
    sizes.pop_back();
  }
  const std::vector<int64_t> shape = shape_of(c, sizes.size() == 1 ? sizes[0] : c.py.tuple(sizes), Scope::Global);
  return kernel.results.emplace_back(c.py.make<BufferValue>(c.py, "result", type, shape, Scope::Global));
}

/// A T.const is a Python int. A T.dynamic is a device integer, which is a constant all the same.
template <bool kIsDynamic>
Value sizes(Call& c) {
  Tracer& tracer = tracer_of(c.py);
  const std::vector<std::string> names = size_names(c.text("name"));
  if (names.empty()) c.py.fail(c.callee.name + " needs a name");
  const ir::Type type = c.has("dtype") ? type_argument(c) : ir::kInt32;
  if (!type.is_integer()) c.py.fail(c.role("dtype") + " must be an integer type");
  tracer.arguments.require(names, c.py.here());
  std::vector<Value> values;
  for (const std::string& name : names) {
    const int64_t size = c.py.to_int(*tracer.arguments.take(name), fmt::format("the size '{}'", name));
    if (kIsDynamic && ir::wrap_to(type, size) != size) {
      c.py.fail(fmt::format("the size {}={} does not fit its type {}", name, size, ir::to_string(type)));
    }
    values.push_back(kIsDynamic ? scalar(c.py, ir::int_constant(size, type, c.py.here())) : size);
  }
  return values.size() == 1 ? values[0] : c.py.tuple(std::move(values));
}

BufferValue* allocate(Call& c, Value shape, Scope scope) {
  Builder& builder = builder_of(c.py);
  builder.require_launch(c.callee.name);
  if (scope != Scope::Local && builder.is_inside(Builder::Block::Parallel)) {
    c.py.fail(c.callee.name + " cannot stand inside T.Parallel");
  }
  auto* value =
      c.py.make<BufferValue>(c.py, std::string(scope_name(scope)), type_argument(c), shape_of(c, shape, scope), scope);
  builder.emit(ir::Allocate{value->buffer});
  return value;
}

template <Scope kScope>
Value allocate_tile(Call& c) {
  return allocate(c, c["shape"], scope_of(c, kScope));
}

Value allocate_buffer(Call& c) {
  if (c["scope"].is_none() || c.text("scope") == "global") {
    c.py.fail("T.alloc_buffer in global memory is not supported",
              "give it scope='shared' or scope='local', or make it a parameter");
  }
  return allocate_tile<Scope::Local>(c);
}

Value allocate_variable(Call& c) {
  Value initial = c["init"];
  for (const Value extra : c.rest.positional) {
    if (extra.text()) continue;  // The scope.
    if (!initial.is_none()) c.py.fail("T.alloc_var is given two initial values");
    initial = extra;
  }
  BufferValue* storage = allocate(c, 1, Scope::Local);
  const std::vector indices{expr_of(c.py, 0)};
  builder_of(c.py).emit(
      ir::Store{storage->buffer, indices, expr_of(c.py, initial.is_none() ? 0 : initial, storage->buffer->type)});
  return c.py.make<Variable>(storage->buffer, indices, storage);
}

constexpr Builtin kNames[] = {
    {"Tensor", "shape dtype? data? scope?", tensor},
    {"Buffer", "shape dtype? data? scope?", tensor},
    {"match_buffer", "param shape dtype? data? strides? elem_offset? scope? align? offset_factor? buffer_type?",
     match_buffer},
    {"empty", "*shape dtype?", empty},
    {"const", "name dtype?", sizes<false>},
    {"dynamic", "name dtype?", sizes<true>},
    {"symbolic", "name dtype?", sizes<true>},
    {"dtype", "value", [](Call& c) -> Value { return &dtype_of(c.py, c["value"], c.role("value")); }},
    {"alloc_shared", "shape dtype scope?", allocate_tile<Scope::Shared>},
    {"alloc_fragment", "shape dtype scope?", allocate_tile<Scope::Fragment>},
    {"alloc_local", "shape dtype scope?", allocate_tile<Scope::Local>},
    {"alloc_buffer", "shape dtype? * scope? align? offset_factor?", allocate_buffer},
    {"alloc_var", "dtype *extras init? scope?", allocate_variable},
};

}  // namespace

std::vector<std::string> size_names(std::string_view text) {
  std::vector<std::string> names;
  for (size_t start = 0; (start = text.find_first_not_of(", \t\n")) != std::string_view::npos;) {
    text.remove_prefix(start);
    text.remove_prefix(names.emplace_back(text.substr(0, text.find_first_of(", \t\n"))).size());
  }
  return names;
}

std::span<const Builtin> storage_names() { return kNames; }

}  // namespace tw::language

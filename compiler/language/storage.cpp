#include "compiler/language/storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/aliases.h"
#include "compiler/language/buffers.h"
#include "compiler/language/dtype.h"
#include "compiler/language/sizes.h"
#include "compiler/python/containers.h"
#include "compiler/tile/limits.h"

namespace tw::language {
namespace {

using ir::Scope;

constexpr int kTensorBits = 40;  ///< The most elements, as a power of two.
constexpr int kTileBits = 28;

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

TensorType dense_form(Call& c, Value shape, Scope scope, ir::Type type) {
  const auto* given = shape.as<python::Sequence>();
  std::vector<Value> sizes = given ? given->items : std::vector{shape};
  if (scope != Scope::Global || std::ranges::none_of(sizes, &Value::formula)) return {shape_of(c, shape, scope), type};
  std::vector<Value> plain;
  for (Value& size : sizes) {
    plain.emplace_back(free_extent(c.py, size, "a size in " + c.callee.name));
    size = plain.back().with_formula(size.formula());
  }
  TensorType form(shape_of(c, c.py.tuple(plain), scope), type);
  form.watched = std::move(sizes);
  return form;
}

TensorType form_of(Call& c, Value shape, Scope scope) {
  const Element element = element_argument(c);
  TensorType form = dense_form(c, shape, scope, element.type);
  form.nibble = element.nibble;
  if (!c.py.truth(c["strides"])) return form;
  for (const Value stride : python::items_of(c.py, c["strides"]))
    form.strides.push_back(c.py.to_int(stride, c.role("strides")));
  if (form.strides.size() != form.shape.size() || std::ranges::min(form.strides) < 0) {
    c.py.fail(fmt::format("{} must give a stride of 0 or more for each axis of {}", c.role("strides"),
                          shape_text(form.shape)));
  }
  if (form.strides == dense_strides(form.shape)) form.strides.clear();
  return form;
}

Value tensor(Call& c) {
  if (!c["data"].is_none() && c["strides"].is_none()) return view_of(c, "data");
  if (!c["data"].is_none()) c.py.fail(c.role("data") + " with strides is not supported");
  return c.py.make<TensorType>(form_of(c, c["shape"], scope_of(c, Scope::Global)));
}

Value match_buffer(Call& c) {
  KernelState& kernel = tracer_of(c.py).current_kernel(c.callee.name);
  const std::string_view pointer = c.has("ptr") ? "ptr" : "param";
  const auto* handle = c[pointer].as<Handle>();
  if (!handle) c.py.mismatch(c[pointer], "a T.handle parameter for " + c.role(pointer));
  if (!c["data"].is_none()) c.py.fail(c.role("data") + " is not supported");
  if (c.integer("elem_offset", 0) != 0) c.py.fail(c.role("elem_offset") + " must be 0");
  BufferValue* tensor =
      make_storage(c.py, handle->name, form_of(c, c["shape"], scope_of(c, Scope::Global)), Scope::Global);
  if (!kernel.tensors.emplace(handle->name, tensor->stored()).second) {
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
  Element element = element_argument(c);
  if (sizes.size() == 2 && sizes[0].as<python::Sequence>() && !c.has("dtype")) {
    element = dtype_of(c.py, sizes[1], c.role("dtype")).element(c.py);
    sizes.pop_back();
  }
  TensorType form = dense_form(c, sizes.size() == 1 ? sizes[0] : c.py.tuple(sizes), Scope::Global, element.type);
  form.nibble = element.nibble;
  return kernel.results.emplace_back(make_storage(c.py, "result", form, Scope::Global));
}

Value allocate_scratch(Call& c) {
  KernelState& kernel = tracer_of(c.py).current_kernel(c.callee.name);
  if (builder_of(c.py).depth() > 1 || kernel.role != KernelState::Role::Kernel) {
    c.py.fail(c.callee.name + " in global memory must stand in the kernel's own function, outside its launches",
              "give it scope='shared' or scope='local' for a tile");
  }
  BufferValue* value = make_storage(c.py, "scratch", form_of(c, c["shape"], scope_of(c, Scope::Global)), Scope::Global);
  kernel.scratch.push_back(value->stored());
  return value;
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
    const Value given = *tracer.arguments.take(name);
    if (kIsDynamic) tracer.declared_dynamic.insert(name);
    if (given.formula()) {
      values.push_back(given);
      continue;
    }
    const int64_t size = c.py.to_int(given, fmt::format("the size '{}'", name));
    if (kIsDynamic && ir::wrap_to(type, size) != size) {
      c.py.fail(fmt::format("the size {}={} does not fit its type {}", name, size, ir::to_string(type)));
    }
    values.push_back(kIsDynamic ? scalar(c.py, ir::int_constant(size, type, c.py.here())) : size);
  }
  return values.size() == 1 ? values[0] : c.py.tuple(std::move(values));
}

template <Scope kScope>
Value allocate_tile(Call& c) {
  return allocate(c, c["shape"], scope_of(c, kScope));
}

Value allocate_buffer(Call& c) {
  if (c["scope"].is_none() || c.text("scope") == "global") return allocate_scratch(c);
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

constexpr Builtin kStorageNames[] = {
    {"Tensor", "shape dtype? data? scope?", tensor},
    {"Buffer", "shape dtype? data? scope? * strides?", tensor},
    {"StridedTensor", "shape strides dtype? scope?", tensor},
    {"alloc_global", "shape dtype scope?", allocate_scratch},
    {"match_buffer", "param shape dtype? data? strides? elem_offset? scope? align? offset_factor? buffer_type?",
     match_buffer},
    {"make_tensor", "ptr shape dtype? strides?", match_buffer},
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

std::vector<int64_t> shape_of(Call& c, Value given, Scope scope) {
  const auto* sizes = given.as<python::Sequence>();
  std::vector<int64_t> shape;
  for (const Value size : sizes ? sizes->items : std::vector{given})
    shape.push_back(c.py.to_int(size, "a size in " + c.callee.name));
  if (shape.empty() || shape.size() > tile::kMaxAxes) {
    c.py.fail(fmt::format("{} takes 1 to {} axes, not {}", c.callee.name, tile::kMaxAxes, shape.size()));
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

BufferValue* make_storage(Interpreter& py, const std::string& name, const TensorType& form, Scope scope) {
  auto* value = py.make<BufferValue>(py, name, form.type, form.shape, scope);
  if (!form.watched.empty()) tracer_of(py).shapes[value->buffer] = form.watched;
  if (form.strides.empty() && form.nibble == Nibble::None) return value;
  for (const Value size : form.watched) py.watch().took_number(py, size);  // A view's layout is static.
  View view{.nibble = form.nibble};
  std::vector<int64_t> shape = form.shape;
  ir::Type type = form.type;
  if (!form.strides.empty()) {
    if (form.nibble != Nibble::None) py.fail("a tensor of 4-bit elements cannot have strides");
    __int128 size = 1;
    for (size_t axis = 0; axis < shape.size(); ++axis) size += __int128{shape[axis] - 1} * form.strides[axis];
    if (size > int64_t{1} << kTensorBits)
      py.fail(fmt::format("the strides of '{}' span more than 2^{} elements", name, kTensorBits));
    view.layout = {{}, ir::index_constant(0, py.here()), static_cast<int64_t>(size)};
    for (const int64_t stride : form.strides) {
      const ir::Expr axis = ir::variable("i", size > INT32_MAX / 2 ? ir::kInt64 : ir::kInt32, py.here());
      view.layout->offset = view.layout->offset + view.layout->axes.emplace_back(axis) * stride;
    }
    shape = {view.layout->size};
  } else if (scope == Scope::Global) {
    if (shape.back() % 2 != 0)
      py.fail(fmt::format("the last axis of '{}' must be even, as two of its elements share a byte", name));
    shape.back() /= 2;
    type = {ir::Type::Code::UInt, 8};
    view.layout = tile::row_major_layout(value->buffer);
  }
  view.base = value->storage = std::make_shared<ir::BufferNode>(*ir::make_buffer(name, type, shape, scope, py.here()));
  if (!form.strides.empty()) tracer_of(py).kernel->strided.push_back({view.base, form.shape, form.strides});
  return as_view(py, value, std::move(view));
}

BufferValue* allocate(Call& c, Value shape, Scope scope) {
  Builder& builder = builder_of(c.py);
  builder.require_launch(c.callee.name);
  if (scope != Scope::Local && builder.is_inside(Builder::Block::Parallel)) {
    c.py.fail(c.callee.name + " cannot stand inside T.Parallel");
  }
  BufferValue* value = make_storage(c.py, std::string(scope_name(scope)), form_of(c, shape, scope), scope);
  builder.emit(ir::Allocate{value->stored()});
  return value;
}

std::vector<std::string> size_names(std::string_view text) {
  std::vector<std::string> names;
  for (size_t start = 0; (start = text.find_first_not_of(", \t\n")) != std::string_view::npos;) {
    text.remove_prefix(start);
    text.remove_prefix(names.emplace_back(text.substr(0, text.find_first_of(", \t\n"))).size());
  }
  return names;
}

std::span<const Builtin> storage_names() { return kStorageNames; }

}  // namespace tw::language

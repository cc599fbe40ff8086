#include "compiler/language/buffers.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/analyzer.h"
#include "compiler/language/dtype.h"
#include "compiler/python/containers.h"
#include "compiler/tile/elementwise.h"

namespace tw::language {
namespace {

using python::Sequence;
using python::Slice;

constexpr Builtin kScope{
    "scope", "", [](Call& c) {
      constexpr const char* kNames[] = {"global", "shared.dyn", "local.fragment", "local"};
      return c.py.string(kNames[static_cast<size_t>(c.callee.self.as<BufferValue>()->buffer->scope)]);
    }};

/// A position along an axis. One that is certainly negative counts from the end.
ir::Expr position(Interpreter& py, const ir::Buffer& buffer, size_t axis, Value value) {
  ir::Expr index = index_of(py, value, "an index");
  Builder& builder = builder_of(py);
  if (buffer->scope == ir::Scope::Local && builder.uses_parallel_index(index)) {
    py.fail(fmt::format("the local buffer '{}' cannot be indexed by a T.Parallel index", buffer->name),
            "each thread has its own; use T.alloc_fragment");
  }
  // Along an axis that int32 cannot count, sums and products of int32 indices must not wrap.
  if (buffer->shape[axis]->int_value > INT32_MAX)
    index = ir::Analyzer().linear(builder.written_out(index)).to_expr(ir::kInt64, py.here());
  return builder.is_negative(index) ? index + buffer->shape[axis] : index;
}

RegionValue locate(Interpreter& py, const BufferValue& value, Value index) {
  const ir::Buffer buffer = value.buffer;
  if (!value.is_live(py)) py.fail(fmt::format("'{}' belongs to a block that has ended", buffer->name));
  const std::vector<Value> parts = index.as<Sequence>() ? index.as<Sequence>()->items : std::vector{index};
  if (parts.size() != buffer->shape.size()) {
    py.fail(fmt::format("'{}' has the shape {}, so it takes {} {}, not {}", buffer->name,
                        shape_text(ir::static_shape(buffer)), buffer->shape.size(),
                        buffer->shape.size() == 1 ? "index" : "indices", parts.size()));
  }
  RegionValue region;
  region.buffer = buffer;
  for (size_t axis = 0; axis < parts.size(); ++axis) {
    const auto* slice = parts[axis].as<Slice>();
    if (!slice) {
      region.starts.push_back(position(py, buffer, axis, parts[axis]));
      region.extents.emplace_back(1);
      continue;
    }
    if (!slice->step.is_none() && slice->step.integer() != 1)
      py.fail("a slice of a buffer with a step is not supported");
    const ir::Expr start = position(py, buffer, axis, slice->start.is_none() ? 0 : slice->start);
    const ir::Expr stop = slice->stop.is_none() ? buffer->shape[axis] : position(py, buffer, axis, slice->stop);
    const auto extent = builder_of(py).difference(stop, start);
    if (extent && (*extent < 1 || *extent > INT32_MAX)) {
      py.fail(fmt::format("the slice of '{}' along axis {} has a length of {}", buffer->name, axis, *extent));
    }
    region.starts.push_back(start);
    region.extents.push_back(extent);
  }
  return region;
}

bool has_slice(Value index) {
  const auto* parts = index.as<Sequence>();
  return parts ? std::ranges::any_of(parts->items, &Value::as<Slice>) : index.as<Slice>() != nullptr;
}

/// A tile has no guards, so a constant index that misses it is a fault.
void check_constant_indices(Interpreter& py, const RegionValue& element) {
  const ir::Buffer& buffer = element.buffer;
  for (size_t axis = 0; buffer->scope != ir::Scope::Global && axis < element.starts.size(); ++axis) {
    const auto index = ir::as_int(element.starts[axis]);
    if (index && (*index < 0 || *index >= buffer->shape[axis]->int_value)) {
      py.fail(fmt::format("the index along axis {} is outside '{}', whose shape is {}", axis, buffer->name,
                          shape_text(ir::static_shape(buffer))));
    }
  }
}

void emit_store(Interpreter& py, const ir::Buffer& buffer, std::vector<ir::Expr> indices, Value value) {
  if (!py.frame().traced) py.fail("a plain Python function cannot store to a buffer", "make it a @T.macro");
  builder_of(py).require_launch("a store");
  builder_of(py).emit(ir::Store{buffer, std::move(indices), expr_of(py, value, buffer->type)});
}

Value tuple_of(Interpreter& py, const std::vector<int64_t>& numbers) {
  return py.tuple({numbers.begin(), numbers.end()});
}

}  // namespace

BufferValue::BufferValue(Interpreter& py, std::string name, ir::Type type, const std::vector<int64_t>& shape,
                         ir::Scope scope)
    : buffer(std::make_shared<ir::BufferNode>(*ir::make_buffer(std::move(name), type, shape, scope, py.here()))) {
  py.reserve(shape.size() + 1, sizeof(ir::ExprNode));
  builder_of(py).declare(buffer);
}

void BufferValue::take_name(const std::string& name) {
  if (std::exchange(is_named, true)) return;
  buffer->name = name;
  if (storage) storage->name = name;
}

bool BufferValue::truth(Interpreter& py) const {
  py.fail(fmt::format("the whole buffer '{}' cannot be a condition", buffer->name), "index it");
}

std::optional<Value> BufferValue::attribute(Interpreter& py, const std::string& name) {
  const std::vector<int64_t> shape = ir::static_shape(buffer);
  if (name == "shape" && tracer_of(py).shapes.contains(buffer)) return py.tuple(tracer_of(py).shapes.at(buffer));
  if (name == "shape") return tuple_of(py, shape);
  if (name == "dtype") return dtype_value(py, Element{buffer->type, nibble});
  if (name == "data") return this;
  if (name == "name") return py.string(buffer->name);
  if (name == kScope.name) return py.make<python::Native>(kScope, "", this);
  if (name != "strides") return std::nullopt;
  const KernelState* kernel = tracer_of(py).kernel;
  for (size_t n = 0; kernel && n < kernel->strided.size(); ++n) {
    if (kernel->strided[n].storage == storage) return tuple_of(py, kernel->strided[n].strides);
  }
  return tuple_of(py, dense_strides(shape));
}

Value BufferValue::item(Interpreter& py, Value index) {
  RegionValue region = locate(py, *this, index);
  if (has_slice(index)) return py.make<RegionValue>(std::move(region));
  check_constant_indices(py, region);
  return scalar(py, ir::load(buffer, std::move(region.starts), py.here()));
}

void BufferValue::set_item(Interpreter& py, Value index, Value value) {
  if (has_slice(index)) {
    if (!py.frame().traced) py.fail("a plain Python function cannot store to a buffer", "make it a @T.macro");
    const Value region = item(py, index);
    const Value moved = is_number(value) ? py.call(py.library("tilelang.language.fill"), {{region, value}})
                                         : py.call(py.library("tilelang.language.copy"), {{value, region}});
    // A short vector is one thread's work.
    const ir::Stmt& stmt = moved.as<Operation>()->stmt;
    const auto* copy = stmt.as<tile::Copy>();
    const auto* fill = stmt.as<tile::Fill>();
    return builder_of(py).emit(
        tile::in_series(copy ? copy_loop(*copy, py.here()) : fill_loop(fill->destination, fill->value, py.here())));
  }
  RegionValue element = locate(py, *this, index);
  check_constant_indices(py, element);
  emit_store(py, buffer, std::move(element.starts), value);
}

bool RegionValue::is_live(Interpreter& py) const {
  Builder& builder = builder_of(py);
  return builder.is_live(buffer) &&
         std::ranges::all_of(starts, [&](const ir::Expr& start) { return builder.is_live(start); });
}

bool RegionValue::truth(Interpreter& py) const { py.fail("a region cannot be a condition"); }

std::optional<Value> RegionValue::attribute(Interpreter& py, const std::string& name) {
  return name == "dtype" ? std::optional(dtype_value(py, buffer->type)) : std::nullopt;
}

Value Variable::item(Interpreter& py, Value index) {
  return storage ? storage->item(py, index) : Object::item(py, index);
}

void Variable::set_item(Interpreter& py, Value index, Value value) {
  storage ? storage->set_item(py, index, value) : Object::set_item(py, index, value);
}

void Variable::store(Interpreter& py, Value value) const { emit_store(py, buffer, indices, value); }

std::string_view scope_name(ir::Scope scope) {
  constexpr std::string_view kNames[] = {"global", "shared", "fragment", "local"};
  return kNames[static_cast<size_t>(scope)];
}

std::vector<int64_t> dense_strides(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

}  // namespace tw::language

#include "compiler/language/aliases.h"

#include <fmt/core.h>

#include <algorithm>
#include "compiler/ir/analyzer.h"
#include "compiler/language/dtype.h"
#include "compiler/language/storage.h"
#include "compiler/python/builtins.h"
#include "compiler/python/containers.h"
#include "compiler/python/operators.h"

namespace tw::language {
namespace {

Value view(Call& c) { return view_of(c, "src"); }

/// The view that stands in for a tensor in the open launch.
View& annotation_of(Call& c, const ir::Buffer& tensor) {
  std::optional<LaunchState>& launch = tracer_of(c.py).current_kernel(c.callee.name).launch;
  if (!launch) c.py.fail(c.callee.name + " on a tensor must stand inside 'with T.Kernel(...)'");
  const auto known = std::ranges::find(launch->annotated, tensor, &View::base);
  return known != launch->annotated.end()
             ? *known
             : launch->annotated.emplace_back(View{std::make_shared<const ir::BufferNode>(*tensor), tensor});
}

/// Row-major within the box that the function's results fill.
tile::MemoryLayout layout_of(Interpreter& py, const ir::Buffer& tensor, Value given) {
  const std::optional<Value> inner = given.as<python::Record>() ? given.object()->attribute(py, "forward_fn") : given;
  if (!inner || inner->is_none()) py.mismatch(given, fmt::format("a T.Layout for the tensor '{}'", tensor->name));
  tile::MemoryLayout layout{{}, ir::index_constant(0, py.here()), 1};
  ir::Analyzer analyzer;
  python::CallArguments indices;
  for (const ir::Expr& axis : tile::axis_variables(tensor)) {
    const ir::Expr& var = layout.axes.emplace_back(builder_of(py).parameter(axis->name, axis->type));
    analyzer.bind(var, tensor->shape[indices.positional.size()]->int_value);
    indices.positional.push_back(scalar(py, var));
  }
  const Value mapped = py.call(*inner, indices);
  for (const Value part : is_number(mapped) ? std::vector{mapped} : python::items_of(py, mapped)) {
    const ir::Expr index = index_of(py, part, "a result of the layout's function");
    const ir::Interval range = analyzer.bounds(index);
    if (range.low < 0 || range.high >= element_count(tensor) / layout.size) {
      py.fail(fmt::format("the layout of '{}' reaches outside its {} elements", tensor->name, element_count(tensor)));
    }
    layout.offset = layout.offset * (range.high + 1) + index;
    layout.size *= range.high + 1;
  }
  return layout;
}

/// Calls `action` with each tensor among the keys of the call's dict, and its value. What it says of tiles is a hint.
void for_each_tensor(Call& c, const std::function<void(const ir::Buffer&, Value)>& action) {
  const Value given = c[c.callee.builtin.parameters];
  if (!given.as<python::Table>()) c.py.mismatch(given, "a dict for " + c.callee.name);
  for (const auto& entry : std::vector(given.as<python::Table>()->entries())) {
    const auto* key = entry.key.as<BufferValue>();
    if (!key) c.py.mismatch(entry.key, "a buffer as a key of " + c.callee.name);
    if (key->buffer->scope == ir::Scope::Global) action(key->buffer, entry.value);
  }
}

Value annotate_layout(Call& c) {
  for_each_tensor(c, [&](const ir::Buffer& tensor, Value given) {
    const tile::MemoryLayout layout = layout_of(c.py, tensor, given);
    annotation_of(c, tensor).layout = layout;
  });
  return {};
}

Value annotate_safe_value(Call& c) {
  for_each_tensor(c, [&](const ir::Buffer& tensor, Value given) {
    const ir::Expr value = expr_of(c.py, given, tensor->type);
    if (value->op != ir::Op::Int && value->op != ir::Op::Float) c.py.mismatch(given, "a constant as the safe value");
    annotation_of(c, tensor).outside = value;
  });
  return {};
}

constexpr Builtin kNames[] = {
    {"reshape", "src shape", view},
    {"view", "src shape? dtype?", view},
    {"annotate_layout", "layout_map", annotate_layout},
    {"annotate_safe_value", "safe_value_map", annotate_safe_value},
    {"Layout", "shape forward_fn",
     [](Call& c) -> Value {
       return c.py.make<python::Record>(c.callee.name, python::Record::Fields{{"forward_fn", c["forward_fn"]}});
     }},
};

}  // namespace

Value view_of(Call& c, std::string_view parameter) {
  const auto* source = c[parameter].as<BufferValue>();
  if (!source) c.py.mismatch(c[parameter], "a whole buffer for " + c.role(parameter));
  if (!source->is_live(c.py)) c.py.fail(c.role(parameter) + " belongs to a block that has ended");
  const ir::Buffer base = source->buffer;
  const Element asked = c["dtype"].is_none() ? Element{base->type, source->nibble} : element_argument(c);
  const bool retypes = asked.type != base->type || asked.nibble != source->nibble;
  const Element element = retypes ? asked : Element{base->type};
  const std::vector<int64_t> shape = c["shape"].is_none() ? static_shape(base) : shape_of(c, c["shape"], base->scope);
  auto* result = c.py.make<BufferValue>(c.py, base->name, element.type, shape, base->scope);
  const View made{result->buffer, base, tile::row_major_layout(result->buffer), element.nibble};
  if (retypes && (source->nibble != Nibble::None || element.type.is_bool() != base->type.is_bool() ||
                  (base->type.is_float8() && base->scope != ir::Scope::Global))) {
    c.py.fail(fmt::format("'{}' cannot be viewed in another dtype", base->name), "allocate it as integers");
  }
  if (element_count(made.buffer) * made.bits() != element_count(base) * base->type.bits) {
    c.py.fail(fmt::format("{} must keep the number of bits, but '{}' has {} and the result would have {}",
                          c.callee.name, base->name, element_count(base) * base->type.bits,
                          element_count(made.buffer) * made.bits()));
  }
  as_view(c.py, result, made);
  if (!retypes) result->nibble = source->nibble;
  return result;
}

BufferValue* as_view(Interpreter& py, BufferValue* value, View view) {
  value->nibble = view.nibble;
  view.buffer = value->buffer;
  tracer_of(py).current_kernel("a view").views.push_back(std::move(view));
  return value;
}

std::span<const Builtin> alias_names() { return kNames; }

}  // namespace tw::language

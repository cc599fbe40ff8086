#include "compiler/language/tracer.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/traverse.h"
#include "compiler/language/buffers.h"
#include "compiler/language/functions.h"
#include "compiler/language/launch.h"
#include "compiler/language/loops.h"
#include "compiler/language/probes.h"
#include "compiler/language/scalars.h"
#include "compiler/language/thread_bindings.h"
#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/python/operators.h"

namespace tw::language {
namespace {

using python::Flow;
using python::Sequence;
using Block = Builder::Block;
using Kind = Node::Kind;

/// The truth of a condition: a constant if it is static.
ir::Expr condition_of(Interpreter& py, Value value) {
  return value.as<DeviceScalar>() ? expr_of(py, value, ir::kBool) : expr_of(py, py.truth(value));
}

ir::Expr statement_condition(Interpreter& py, const Node& condition, bool is_required) {
  const python::Watch::Requiring requiring(py.watch(), is_required);
  return condition_of(py, py.evaluate(condition));
}

bool is_unnamed_variable(Value value) {
  const auto* variable = value.as<Variable>();
  return variable && variable->storage && !variable->storage->is_named;
}

}  // namespace

KernelState& Tracer::current_kernel(std::string_view what) {
  if (!kernel) py.fail(fmt::format("{} must be used inside a kernel function", what));
  return *kernel;
}

Value Tracer::fixed(const std::string& name, Value value) {
  if (value.as<DeviceScalar>()) return scalar(py, builder.snapshot(name, expr_of(py, value)), builder.current_block());
  const auto* region = value.as<RegionValue>();
  if (!region) return value;
  auto* copy = py.make<RegionValue>(*region);
  for (ir::Expr& start : copy->starts) {
    if (ir::reads_memory(start)) start = builder.snapshot(name + "_start", start);
  }
  return copy;
}

void Tracer::bind(const Node& name, Value value) {
  const auto& names = py.frame().scope->names;
  const auto old = names.find(name.text);
  auto* variable = old == names.end() ? nullptr : old->second.as<Variable>();
  if (variable && variable->is_live(py) && is_number(value) && !is_unnamed_variable(value)) {
    return variable->store(py, value);
  }
  if (is_unnamed_variable(value)) {
    value.as<Variable>()->storage->take_name(name.text);
  } else if (auto* buffer = value.as<BufferValue>()) {
    buffer->take_name(name.text);
  } else {
    value = fixed(name.text, value);
  }
  py.define(name.text, value);
}

Value Tracer::fixed_for(const Node& target, Value value) {
  if (target.kind == Kind::Tuple || target.kind == Kind::List) {
    if (std::ranges::count(target.children, Kind::Starred, &Node::kind) > 0)
      py.fail("a starred target is not supported in a kernel");
    if (!value.as<Sequence>() || value.as<Sequence>()->items.size() != target.children.size()) return value;
    std::vector<Value> items = value.as<Sequence>()->items;
    for (size_t n = 0; n < items.size(); ++n) items[n] = fixed_for(target[n], items[n]);
    return py.tuple(std::move(items));
  }
  return is_unnamed_variable(value) ? value : fixed(target.kind == Kind::Name ? target.text : "value", value);
}

void Tracer::trace_assign(std::span<const Node* const> targets, Value value) {
  if (targets.size() > 1 || targets[0]->kind == Kind::Tuple || targets[0]->kind == Kind::List) {
    value = fixed_for(*targets[0], value);
  }
  for (const Node* target : targets)
    py.assign(*target, value, [this](const Node& name, Value part) { bind(name, part); });
}

void Tracer::trace_update(const Node& node) {
  const Value old = py.evaluate(node[0]);
  if (old.as<BufferValue>() || old.as<RegionValue>()) {
    py.fail(fmt::format("'{}=' does not apply to a whole buffer", spelling(node.op)),
            "update its elements in T.Parallel");
  }
  bind(node[0], py.update(node.op, old, py.evaluate(node[1])));
}

void Tracer::trace_evaluate(const Node& node) {
  const Value value = py.evaluate(node);
  if (value.object()) value.object()->require_known(py);
  if (const auto* items = value.as<Sequence>()) {
    if (std::ranges::any_of(items->items, &Value::as<Operation>))
      py.fail("tile operations in a list or tuple have no effect");
  }
  const auto* operation = value.as<Operation>();
  if (!operation) return;
  if (!builder.is_open(operation->block)) py.fail("this operation belongs to a block that has ended");
  if (builder.is_inside(Block::Parallel) && !is_core(operation->stmt)) {
    py.fail("a tile operation cannot stand inside T.Parallel");
  }
  builder.emit(operation->stmt);
}

void Tracer::execute_nested(const Node& block) {
  if (py.execute(block) == Flow::Return) py.fail("'return' cannot stand under a device 'if' or loop");
}

Flow Tracer::trace_if(const Node& node, size_t first) {
  for (size_t n = first; n + 1 < node.children.size(); n += 2) {
    const Interpreter::Step step(py, n == 0 ? &node : &node[n]);
    const ir::Expr condition = statement_condition(py, node[n], guards_a_raise(node));
    if (ir::is_int(condition, 1)) return py.execute(node[n + 1]);
    if (ir::is_int(condition, 0)) continue;
    builder.require_launch("a device 'if'");
    const ir::Stmt then = builder.collect(Block::Branch, [&] { execute_nested(node[n + 1]); });
    const ir::Stmt otherwise = builder.collect(Block::Branch, [&] {
      if (trace_if(node, n + 2) == Flow::Return) py.fail("'return' cannot stand under a device 'if' or loop");
    });
    if (then || otherwise) builder.emit(ir::If{condition, then, otherwise});
    return Flow::Next;
  }
  return node.children.back() ? py.execute(*node.children.back()) : Flow::Next;
}

void Tracer::trace_while(const Node& node) {
  ir::Expr condition;
  bool has_prelude = false;
  const ir::Stmt body = builder.collect(Block::Loop, [&] {
    condition = condition_of(py, py.evaluate(node[0]));
    if (ir::is_int(condition, 1)) py.fail("the condition of this 'while' is always true", "loop on a T.alloc_var");
    if (ir::is_int(condition, 0)) return;
    // A condition that calls a macro is tested after the macro's statements, inside the loop.
    has_prelude = builder.has_statements();
    if (has_prelude) builder.emit(ir::If{ir::unary(ir::Op::Not, condition), {ir::Jump{}, py.here()}});
    execute_nested(node[1]);
  });
  if (ir::is_int(condition, 0)) return builder.emit(body);
  builder.emit(ir::While{has_prelude ? expr_of(py, true) : condition, body});
}

std::optional<Flow> Tracer::execute(const Node& node) {
  if ((node.kind == Kind::For || node.kind == Kind::While) && node.children.back()) {
    py.fail("'else' on a device loop is not supported");
  }
  switch (node.kind) {
    case Kind::Block: return trace_block(*this, node.from(0));
    case Kind::Evaluate: trace_evaluate(node[0]); break;
    case Kind::Assign:
      trace_assign(node.from(0).first(node.children.size() - 1), py.evaluate(*node.children.back()));
      break;
    case Kind::AugAssign:
      if (node[0].kind != Kind::Name) return std::nullopt;
      trace_update(node);
      break;
    case Kind::Annotated:
      if (node.children[2]) {
        trace_assign(node.from(0).first(1), py.evaluate(node[2]));
      } else if (node[0].kind == Kind::Name) {
        declare_in_body(*this, node[0].text, node[1]);
      }
      break;
    case Kind::If: return trace_if(node, 0);
    case Kind::While: trace_while(node); break;
    case Kind::For: trace_for(*this, node); break;
    case Kind::With: return trace_with(*this, node);
    case Kind::Break:
    case Kind::Continue: builder.emit(jump(*this, node.kind == Kind::Break)); break;
    case Kind::Assert: {
      const ir::Expr condition = statement_condition(py, node[0], true);
      if (ir::is_int(condition, 0)) py.fail_assertion(node);
      if (ir::is_int(condition, 1)) break;
      builder.require_launch("'assert' on a device value");
      emit_assert(py, condition, node.children[1] ? str(py, py.evaluate(node[1])) : std::string(node[0].source));
      break;
    }
    default: return std::nullopt;
  }
  return Flow::Next;
}

Value Tracer::trace_name(const Node& node) {
  const Value value = py.lookup(node.text);
  const auto* held = value.as<DeviceValue>();
  if (held && !held->is_live(py)) {
    py.fail(fmt::format("'{}' was bound in a block that has ended", node.text),
            "use T.alloc_var to carry a value out of a device 'if' or loop");
  }
  return value;
}

Value Tracer::evaluate_operand(const std::function<Value()>& evaluate) {
  Value value;
  builder.collect(Block::Operand, [&] { value = evaluate(); });
  return value;
}

Value Tracer::trace_logic(bool is_and, Value left, const std::function<Value()>& right) {
  if (const auto known_truth = ir::as_int(condition_of(py, left)))
    return (*known_truth != 0) == is_and ? right() : !is_and;
  const auto operand = [&](Value value) {
    if (value.as<DeviceScalar>() && !expr_of(py, value)->type.is_bool()) {
      py.mismatch(value, fmt::format("a bool on each side of '{}'", is_and ? "and" : "or"));
    }
    return condition_of(py, value);
  };
  const ir::Expr first = operand(left);
  return scalar(py, ir::binary(is_and ? ir::Op::And : ir::Op::Or, first, operand(evaluate_operand(right)), py.here()));
}

Value Tracer::trace_compare(const Node& node, size_t link, Value left) {
  const Interpreter::Step step(py);
  const Value right = py.evaluate(node[link][0]);
  const Value result = python::binary(py, node[link].op, left, right);
  if (link + 1 == node.children.size()) return result;
  return trace_logic(true, result, [&] { return trace_compare(node, link + 1, right); });
}

Value Tracer::trace_conditional(const Node& node) {
  const ir::Expr condition = condition_of(py, py.evaluate(node[0]));
  if (const auto known_truth = ir::as_int(condition)) return py.evaluate(node[*known_truth != 0 ? 1 : 2]);
  const Value then = evaluate_operand([&] { return py.evaluate(node[1]); });
  return select(py, condition, then, evaluate_operand([&] { return py.evaluate(node[2]); }));
}

std::optional<Value> Tracer::evaluate(const Node& node) {
  switch (node.kind) {
    case Kind::Name: return trace_name(node);
    case Kind::And:
    case Kind::Or:
      return trace_logic(node.kind == Kind::And, py.evaluate(node[0]), [&] { return py.evaluate(node[1]); });
    case Kind::Compare: return trace_compare(node, 1, py.evaluate(node[0]));
    case Kind::Conditional: return trace_conditional(node);
    case Kind::Walrus: bind(node[0], py.evaluate(node[1])); return py.evaluate(node[0]);
    default: return std::nullopt;
  }
}

}  // namespace tw::language

// How the interpreter runs statements.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/classes.h"
#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/python/functions.h"
#include "compiler/python/global_name.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/opaque.h"
#include "compiler/python/operators.h"
#include "compiler/python/postponed_error.h"

namespace tw::python {
namespace {

using Kind = Node::Kind;

constexpr const char* kRefusal = "refused by the kernel";

/// The text of an `assert` or `raise` statement's message; a message that cannot be evaluated is quoted.
std::string message_of(Interpreter& py, const Node& message) {
  try {
    return str(py, py.evaluate(message));
  } catch (const Error& error) {
    spend_on_error(py, error);
    return std::string(message.source);
  }
}

[[noreturn]] void raise(Interpreter& py, const Node& node) {
  throw Unfit(py.here(), kRefusal, node.children[0] ? message_of(py, node[0]) : "the kernel raises an exception");
}

Flow execute_if(Interpreter& py, const Node& node) {
  for (size_t n = 0; n + 1 < node.children.size(); n += 2) {
    const Interpreter::Step step(py, &node[n]);
    if (py.test(node[n], guards_a_raise(node))) return py.execute(node[n + 1]);
  }
  return node.children.back() ? py.execute(*node.children.back()) : Flow::Next;
}

Flow execute_try(Interpreter& py, const Node& node) {
  Flow flow = py.execute(node[0]);
  if (flow == Flow::Next && node.children[1]) flow = py.execute(node[1]);
  const Flow last = node.children[2] ? py.execute(node[2]) : Flow::Next;
  return last == Flow::Next ? flow : last;
}

void set_item(Interpreter& py, Value container, Value index, Value value) {
  if (!container.object() || container.type_name() == "set") py.mismatch(container, "a list, dict or buffer");
  container.object()->set_item(py, index, value);
}

void set_attribute(Interpreter& py, Value object, const std::string& name, Value value) {
  if (auto* own = object.as<UserObject>()) return own->set_attribute(py, name, value);
  if (!object.as<Opaque>()) py.fail(fmt::format("assigning an attribute of {} is not supported", object.type_name()));
}

void declare_outer_names(Interpreter& py, const Node& statement) {
  const Frame& frame = py.frame();
  for (const Node* name : statement.children) {
    auto& nonlocals = frame.scope->nonlocals;
    py.spend(nonlocals.size() + 1);
    if (statement.text == "nonlocal") {
      if (std::ranges::count(nonlocals, name->text) == 0) nonlocals.emplace_back(name->text);
    } else if (frame.function || frame.scope->parent) {
      frame.scope->names[name->text] = py.make<GlobalName>(*frame.module, name->text);
    }
  }
}

}  // namespace

Value Interpreter::run_body() {
  const Node& definition = frame_.function->node;
  if (definition.kind == Kind::Lambda) return evaluate(definition[1]);
  execute(definition[1]);
  return frame_.result;
}

Flow Interpreter::execute(const Node& node) {
  const Step step(*this, &node);
  if (frame_.traced) {
    if (const auto flow = extension_->execute(node)) return *flow;
  }
  return execute_plain(node);
}

Flow Interpreter::execute_plain(const Node& node) {
  switch (node.kind) {
    case Kind::Block:
      for (const Node* statement : node.children) {
        if (const Flow flow = execute(*statement); flow != Flow::Next) return flow;
      }
      break;
    case Kind::Evaluate:
      if (const auto* unknown = evaluate(node[0]).as<Opaque>(); unknown && unknown->may_have_mutated()) {
        unknown->require_known(*this);
      }
      break;
    case Kind::Assign: {
      const Value value = evaluate(*node.children.back());
      for (size_t n = 0; n + 1 < node.children.size(); ++n) assign(node[n], value);
      break;
    }
    case Kind::AugAssign: execute_update(node); break;
    case Kind::Annotated:
      if (node.children[2]) assign(node[0], evaluate(node[2]));
      break;
    case Kind::If: return execute_if(*this, node);
    case Kind::While:
    case Kind::For: return execute_loop(node);
    case Kind::Try: return execute_try(*this, node);
    case Kind::Def:
    case Kind::Class: execute_def(node); break;
    case Kind::Return: frame_.result = node.children[0] ? evaluate(node[0]) : Value(); return Flow::Return;
    case Kind::Raise: raise(*this, node);
    case Kind::Assert:
      if (!test(node[0], true)) fail_assertion(node);
      break;
    case Kind::Delete: remove(node[0]); break;
    case Kind::Import:
    case Kind::ImportFrom: execute_import(node); break;
    case Kind::Nonlocal: declare_outer_names(*this, node); break;
    case Kind::Pass: break;
    case Kind::Break: return Flow::Break;
    case Kind::Continue: return Flow::Continue;
    case Kind::With: fail("'with' is not supported in plain Python", "does the function lack its decorator?");
    default: fail(node.text + " is not supported");
  }
  return Flow::Next;
}

bool Interpreter::test(const Node& condition, bool is_required) {
  const Watch::Requiring requiring(watch_, is_required);
  return truth(evaluate(condition));
}

void Interpreter::fail_assertion(const Node& statement) {
  throw Unfit(here(), kRefusal,
              "assertion failed: " +
                  (statement.children[1] ? message_of(*this, statement[1]) : std::string(statement[0].source)));
}

void Interpreter::assign(const Node& target, Value value) {
  assign(target, value, [this](const Node& name, Value part) { define(name.text, part); });
}

void Interpreter::assign(const Node& target, Value value, const std::function<void(const Node&, Value)>& bind) {
  const Step step(*this, &target);
  if (target.kind == Kind::Name) return bind(target, value);
  if (target.kind == Kind::Attribute) return set_attribute(*this, evaluate(target[0]), target.text, value);
  if (target.kind == Kind::Subscript) {
    const Value container = evaluate(target[0]);
    if (!container.as<Opaque>() || frame_.traced) set_item(*this, container, evaluate(target[1]), value);
    return;
  }
  const auto& parts = target.children;
  const auto star = std::ranges::find(parts, Kind::Starred, &Node::kind);
  std::vector<Value> items = value.as<Opaque>() ? std::vector(parts.size(), value) : items_of(*this, value);
  if (star == parts.end() ? items.size() != parts.size() : items.size() + 1 < parts.size()) {
    fail(fmt::format("cannot unpack {} value{} into {} name{}", items.size(), items.size() == 1 ? "" : "s",
                     parts.size(), parts.size() == 1 ? "" : "s"));
  }
  if (star != parts.end()) {
    const auto first = items.begin() + (star - parts.begin());
    const auto last = items.end() - (parts.end() - star - 1);
    const Value gathered = list({first, last});
    items.insert(items.erase(first, last), gathered);
  }
  for (size_t n = 0; n < parts.size(); ++n) {
    assign(target[n].kind == Kind::Starred ? target[n][0] : target[n], items[n], bind);
  }
}

Value Interpreter::update(Operator op, Value left, Value right) {
  if (auto* items = left.as<Sequence>(); items && !items->is_tuple && op == Operator::Add) {
    for (const Value item : items_of(*this, right)) items->append(*this, item);
    return left;
  }
  if (auto* table = left.as<Table>(); table && op == Operator::BitOr) {
    table->update(*this, right);
    return left;
  }
  const Value result = binary(*this, op, left, right);
  // A list or set changes in place, so that its other names see the change.
  if (auto* items = left.as<Sequence>(); items && !items->is_tuple && result.as<Sequence>()) {
    items->items.swap(result.as<Sequence>()->items);
    return left;
  }
  if (auto* table = left.as<Table>(); table && result.as<Table>()) {
    std::swap(*table, *result.as<Table>());
    return left;
  }
  return result;
}

void Interpreter::execute_update(const Node& node) {
  if (node[0].kind == Kind::Name) {
    const Value old = evaluate(node[0]);
    return assign(node[0], update(node.op, old, evaluate(node[1])));
  }
  const Value container = evaluate(node[0][0]);
  if (node[0].kind == Kind::Attribute) {
    const auto old = find_attribute(container, node[0].text);
    if (!old) fail(fmt::format("{} has no attribute '{}'", container.type_name(), node[0].text));
    return set_attribute(*this, container, node[0].text, update(node.op, *old, evaluate(node[1])));
  }
  const Value index = evaluate(node[0][1]);
  const Value old = item_of(*this, container, index);
  set_item(*this, container, index, update(node.op, old, evaluate(node[1])));
}

bool Interpreter::iterate(Value iterable, const std::function<bool(Value)>& each) {
  if (const auto* range = iterable.as<Range>()) {
    for (int64_t n = 0; n < range->size; ++n) {
      if (!each(range->at(n))) return false;
    }
    return true;
  }
  // By position, since the body may change the list.
  const auto* items = (iterable.as<Sequence>() ? iterable : list(items_of(*this, iterable))).as<Sequence>();
  for (size_t n = 0; n < items->items.size(); ++n) {
    if (!each(items->items[n])) return false;
  }
  return true;
}

Flow Interpreter::execute_loop(const Node& node) {
  const Node& body = node[node.children.size() - 2];
  Flow flow = Flow::Next;
  const auto goes_on = [&] {
    flow = execute(body);
    return flow == Flow::Next || flow == Flow::Continue;
  };
  if (node.kind == Kind::For) {
    iterate(evaluate(node[1]), [&](Value item) {
      assign(node[0], item);
      return goes_on();
    });
  } else {
    while (truth(evaluate(node[0])) && goes_on()) {
    }
  }
  if (flow == Flow::Return) return flow;
  return flow != Flow::Break && node.children.back() ? execute(*node.children.back()) : Flow::Next;
}

void Interpreter::execute_def(const Node& node) {
  const auto decorated = [&] {
    std::vector<Value> decorators;
    for (const Node* decorator : node[2].children) decorators.push_back(evaluate(*decorator));
    Value value = node.kind == Kind::Class ? make_class(*this, node) : make_function(node);
    for (size_t n = decorators.size(); n-- > 0;) {
      const Step step(*this, &node[2][n]);
      value = call(decorators[n], {{value}});
    }
    return value;
  };
  // Most classes are host code, which is no error until it is needed.
  define(node.text, node.kind == Kind::Class ? or_postponed_error(*this, decorated) : decorated());
}

void Interpreter::remove(const Node& target) {
  const Step step(*this);
  if (target.kind == Kind::Name) {
    frame_.scope->names.erase(target.text);
  } else if (target.kind == Kind::Tuple || target.kind == Kind::List) {
    for (const Node* part : target.children) remove(*part);
  } else if (target.kind != Kind::Subscript) {
    fail("deleting this is not supported");
  } else {
    const Value container = evaluate(target[0]);
    const auto pop = find_attribute(container, "pop");
    if (!pop) mismatch(container, "a list or dict");
    call(*pop, {{evaluate(target[1])}});
  }
}

}  // namespace tw::python

// How the interpreter evaluates expressions.
#include <fmt/core.h>

#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/python/functions.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/operators.h"
#include "compiler/python/postponed_error.h"

namespace tw::python {
namespace {

using Kind = Node::Kind;

Value empty_container(Interpreter& py, Kind kind) {
  return kind == Kind::Dict || kind == Kind::Set ? py.make<Table>(kind == Kind::Set)
                                                 : py.sequence({}, kind == Kind::Tuple);
}

Value evaluate_call(Interpreter& py, const Node& node) {
  const Value callee = py.evaluate(node[0]);
  return py.call(callee, py.evaluate_arguments(node, callee.object() && callee.object()->defers_keywords()));
}

Value evaluate_slice(Interpreter& py, const Node& node) {
  std::vector<Value> parts;
  for (const Node* part : node.children) parts.push_back(part ? py.evaluate(*part) : Value());
  return py.make<Slice>(parts[0], parts[1], parts[2]);
}

/// The names that `:=` binds in an expression.
std::vector<std::string_view> assigned_names(Interpreter& py, const Node& expression) {
  std::vector<std::string_view> names;
  walk(expression, [&](const Node& node) {
    py.spend(1);
    if (node.kind == Kind::Walrus) names.emplace_back(node[0].text);
    return node.kind != Kind::Lambda;
  });
  return names;
}

}  // namespace

Value Interpreter::evaluate(const Node& node) {
  const Step step(*this, &node);
  if (frame_.traced) {
    if (const auto value = extension_->evaluate(node)) return *value;
  }
  return evaluate_plain(node);
}

Value Interpreter::evaluate_plain(const Node& node) {
  Value first;
  switch (node.kind) {
    case Kind::Name: return lookup(node.text);
    case Kind::None: return {};
    case Kind::Bool: return node.integer != 0;
    case Kind::Int: return node.integer;
    case Kind::Float: return node.real;
    case Kind::String: return &node.text;
    case Kind::FString:
    case Kind::Field: return formatted(node);
    case Kind::Tuple:
    case Kind::List:
    case Kind::Set:
    case Kind::Dict:
    case Kind::Comprehension: return display(node);
    case Kind::Call: return evaluate_call(*this, node);
    case Kind::Attribute: return attribute(node);
    case Kind::Subscript: first = evaluate(node[0]); return item_of(*this, first, evaluate(node[1]));
    case Kind::Slice: return evaluate_slice(*this, node);
    case Kind::Unary: return unary(*this, node.op, evaluate(node[0]));
    case Kind::Binary: first = evaluate(node[0]); return binary(*this, node.op, first, evaluate(node[1]));
    case Kind::And:
    case Kind::Or:
      first = evaluate(node[0]);
      return truth(first) == (node.kind == Kind::And) ? evaluate(node[1]) : first;
    case Kind::Compare: return compare(node);
    case Kind::Conditional: return evaluate(node[truth(evaluate(node[0])) ? 1 : 2]);
    case Kind::Walrus:
      first = evaluate(node[1]);
      define(node[0].text, first);
      return first;
    case Kind::Lambda: return make_function(node);
    case Kind::Starred: fail("a starred expression cannot stand here");
    default: fail(node.text + " is not supported");
  }
}

Value Interpreter::compare(const Node& node) {
  Value left = evaluate(node[0]);
  Value result = true;
  for (const Node* link : node.from(1)) {
    if (!truth(result)) break;
    const Value right = evaluate((*link)[0]);
    result = binary(*this, link->op, std::exchange(left, right), right);
  }
  return result;
}

Value Interpreter::attribute(const Node& node) {
  const Value object = evaluate(node[0]);
  if (const auto value = find_attribute(object, node.text)) return *value;
  fail(fmt::format("{} has no attribute '{}', or it is not supported", object.type_name(), node.text));
}

Value Interpreter::formatted(const Node& node) {
  if (node.kind == Kind::FString) {
    std::string text;
    for (const Node* part : node.children) text += *evaluate(*part).text();
    return string(std::move(text));
  }
  Value value = evaluate(node[0]);
  if (!node.text.empty()) value = string(converted(*this, value, node.text[0]));
  return string(format(*this, value, node.children[1] ? *evaluate(node[1]).text() : ""));
}

void Interpreter::add_item(Value container, const Node& item) {
  auto* table = container.as<Table>();
  if (item.kind == Kind::Pair) {
    const Value key = evaluate(item[0]);
    table->set_item(*this, key, evaluate(item[1]));
  } else if (item.kind == Kind::DoubleStarred) {
    table->update(*this, evaluate(item[0]));
  } else {
    for (const Value value :
         item.kind == Kind::Starred ? items_of(*this, evaluate(item[0])) : std::vector{evaluate(item)}) {
      table ? table->set_item(*this, value, {}) : container.as<Sequence>()->append(*this, value);
    }
  }
}

Value Interpreter::display(const Node& node) {
  if (node.kind != Kind::Comprehension) {
    const Value container = empty_container(*this, node.kind);
    for (const Node* item : node.children) add_item(container, *item);
    return container;
  }
  const Value container = empty_container(*this, node[0].kind);
  Frame inner = frame_;
  Scope* scope = inner.scope = make_scope(frame_.scope);
  {
    const Activation activation(*this, std::move(inner), frame_.module->position);
    comprehend(node, 1, container);
  }
  // What `:=` has bound belongs to the enclosing scope.
  for (const std::string_view name : assigned_names(*this, node)) {
    if (const auto binding = scope->names.extract(name)) define(binding.key(), binding.mapped());
  }
  return container;
}

void Interpreter::comprehend(const Node& node, size_t clause, Value container) {
  if (clause == node.children.size()) return add_item(container, node[0][0]);
  const Node& part = node[clause];
  const Step step(*this, &part);
  if (part.kind == Kind::ForClause) {
    iterate(evaluate(part[1]), [&](Value item) {
      assign(part[0], item);
      comprehend(node, clause + 1, container);
      return true;
    });
  } else if (truth(evaluate(part))) {
    comprehend(node, clause + 1, container);
  }
}

CallArguments Interpreter::evaluate_arguments(const Node& call, bool defer_keywords) {
  CallArguments arguments;
  for (const Node* argument : call.from(1)) {
    if (argument->kind == Kind::Keyword) {
      const Node& value = (*argument)[0];
      arguments.keywords.emplace_back(
          argument->text, defer_keywords ? defer([this, &value] { return evaluate(value); }) : evaluate(value));
    } else if (argument->kind == Kind::Starred) {
      const std::vector<Value> items = items_of(*this, evaluate((*argument)[0]));
      reserve(items.size(), sizeof(Value));
      arguments.positional.insert(arguments.positional.end(), items.begin(), items.end());
    } else if (argument->kind == Kind::DoubleStarred) {
      const Value mapping = evaluate((*argument)[0]);
      if (!mapping.as<Table>()) mismatch(mapping, "a dict after '**'");
      for (const auto& [key, value] : mapping.as<Table>()->entries()) {
        reserve(1, sizeof(Table::Entry));
        arguments.keywords.emplace_back(to_text(key, "a keyword"), value);
      }
    } else {
      arguments.positional.push_back(evaluate(*argument));
    }
  }
  return arguments;
}

Value Interpreter::make_function(const Node& node) {
  // A module-level function finds its globals through the module, where later statements may change them.
  Scope* closure = frame_.function || frame_.scope->parent ? frame_.scope : nullptr;
  auto* function = make<Function>(node, *frame_.module, closure);
  function->traced = frame_.traced && node.kind == Kind::Lambda;
  reserve(function->parameters().size(), sizeof(std::optional<Value>));
  for (const Node* parameter : function->parameters()) {
    std::optional<Value>& fallback = function->defaults.emplace_back();
    if (!parameter->children[1]) continue;
    fallback = or_postponed_error(*this, [&] { return evaluate((*parameter)[1]); });
  }
  return function;
}

}  // namespace tw::python

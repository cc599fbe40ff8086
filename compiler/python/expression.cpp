#include "compiler/python/expression.h"

#include <algorithm>
#include <set>

#include "compiler/python/builtins.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/modules.h"

namespace tw::python {
namespace {

using Kind = Node::Kind;

ModuleCode parse(std::string text, std::string origin) {
  return ModuleCode(
      parse_expression(std::make_shared<const SourceFile>(SourceFile{std::move(origin), std::move(text)})));
}

bool is_literal(const Node& node) {
  switch (node.kind) {
    case Kind::None:
    case Kind::Bool:
    case Kind::Int:
    case Kind::Float:
    case Kind::String: return true;
    case Kind::Unary:
      return (node.op == Operator::Neg || node.op == Operator::Pos) &&
             (node[0].kind == Kind::Int || node[0].kind == Kind::Float);
    case Kind::Tuple:
    case Kind::List:
    case Kind::Dict:
    case Kind::Pair: return std::ranges::all_of(node.children, [](const Node* part) { return is_literal(*part); });
    default: return false;
  }
}

void collect_free_names(const Node& root, std::set<std::string> bound, std::set<std::string>& names) {
  const auto bind = [&](const Node& node) {
    if (node.kind == Kind::Name || node.kind == Kind::Parameter) bound.insert(node.text);
    return node.kind != Kind::Parameter;
  };
  for (const Node* part : root.children) {
    if (part && part->kind == Kind::ForClause) walk((*part)[0], bind);
  }
  if (root.kind == Kind::Lambda) walk(root[0], bind);
  walk(root, [&](const Node& node) {
    if (&node != &root && (node.kind == Kind::Lambda || node.kind == Kind::Comprehension)) {
      collect_free_names(node, bound, names);
      return false;
    }
    if (node.kind == Kind::Walrus) bind(node[0]);
    if (node.kind == Kind::Name && !bound.contains(node.text)) names.insert(node.text);
    return true;
  });
}

/// Runs `action`, and moves the place of its Error from the expression's own text to the user's file, if there is one.
template <class Action>
auto reported_at(const Span& place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (!place) throw;
    const int offset = error.span() && error.span()->line == 1 ? error.span()->column - 1 : 0;
    throw Error(make_span(place->file, place->line, place->column + offset), error.cause(), error.hint());
  }
}

}  // namespace

std::optional<Literal> parse_literal(std::string_view text) {
  try {
    const ModuleCode code = parse(std::string(text), {});
    if (!is_literal(*code.tree->root)) return std::nullopt;
    Interpreter py;
    const Interpreter::Activation activation(py, {.module = &py.load(code)}, {});
    return py.to_literal(py.evaluate(*code.tree->root));
  } catch (const Error&) {
    return std::nullopt;
  }
}

struct Expression::Parsed {
  ModuleCode code;
  Span place;
};

Expression::Expression(std::string text, std::string origin, Span place) {
  ModuleCode code = reported_at(place, [&] { return parse(std::move(text), std::move(origin)); });
  parsed_ = std::make_shared<const Parsed>(Parsed{std::move(code), std::move(place)});
}

const std::string& Expression::text() const { return parsed_->code.tree->file->text; }

std::vector<std::string> Expression::free_names() const {
  std::set<std::string> names;
  collect_free_names(*parsed_->code.tree->root, {"math"}, names);
  std::erase_if(names, [](const std::string& name) { return find_builtin_function(name) != nullptr; });
  return {names.begin(), names.end()};
}

bool Expression::holds(const Arguments& names) const {
  std::vector<std::string> none;
  return evaluate(names, {}, none);
}

std::vector<std::string> Expression::conditions(const Arguments& names, const std::set<std::string>& watched) const {
  std::vector<std::string> formulas;
  evaluate(names, watched, formulas);
  return formulas;
}

bool Expression::evaluate(const Arguments& names, const std::set<std::string>& watched,
                          std::vector<std::string>& formulas) const {
  return reported_at(parsed_->place, [&] {
    const Node* root = parsed_->code.tree->root;
    Interpreter py;
    Module& module = py.load(parsed_->code);
    const Interpreter::Activation activation(py, {.module = &module, .scope = py.make_scope(nullptr), .node = root},
                                             {});
    module.given["math"] = py.library("math");
    py.watch().names = watched;
    for (const auto& [name, literal] : names) module.given[name] = py.watch().argument(name, py.from_literal(literal));
    const bool result = py.truth(py.evaluate(*root));
    for (const Decision& decision : py.watch().decisions()) formulas.push_back(decision.formula);
    return result;
  });
}

}  // namespace tw::python

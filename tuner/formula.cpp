#include "tuner/formula.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/python/interpreter.h"
#include "compiler/python/modules.h"
#include "tuner/json_fields.h"

namespace tw::tuner {
namespace {

std::optional<tensors::Number> number_in(const Literal& literal) {
  if (const auto* whole = std::get_if<int64_t>(&literal.value)) return *whole;
  if (const auto* real = std::get_if<double>(&literal.value)) return *real;
  if (const auto* truth = std::get_if<bool>(&literal.value)) return int64_t{*truth};
  return std::nullopt;
}

/// In the setting that python::Expression::holds gives a rule.
Literal evaluate(const std::string& text, const Arguments& names) {
  const python::ModuleCode code(python::parse_expression(std::make_shared<const SourceFile>(SourceFile{"", text})));
  python::Interpreter py;
  python::Module& module = py.load(code);
  const python::Interpreter::Activation activation(
      py, {.module = &module, .scope = py.make_scope(nullptr), .node = code.tree->root}, {});
  module.given["math"] = py.library("math");
  for (const auto& [name, literal] : names) module.given[name] = py.from_literal(literal);
  return py.to_literal(py.evaluate(*code.tree->root));
}

void require_known_names(const python::Expression& expression, const Arguments& problem, const Span& place) {
  std::vector<std::string> known;
  for (const auto& [name, value] : problem) known.push_back(name);
  for (const std::string& name : expression.free_names()) {
    if (problem.contains(name)) continue;
    std::string hint = suggest(name, known);
    if (hint.empty()) {
      hint = fmt::format("it sees the problem's names ({}), not the space's or the kernel's defaults",
                         known.empty() ? "none" : fmt::format("{}", fmt::join(known, ", ")));
    }
    throw Error(place, fmt::format("unknown name '{}' in this expression", name), hint);
  }
}

}  // namespace

Formula::Formula(const JsonNode& node, const std::string& name) : literal_(node.scalar), place_(node.span) {
  if (number_in(literal_)) return;
  const auto* text = std::get_if<std::string>(&literal_.value);
  if (text == nullptr) throw fields::wrong_type(node, name + " must be a number, or an expression in a string");
  place_ = make_span(node.span->file, node.span->line, node.span->column + 1);
  expression_.emplace(*text, name, place_);
}

Literal Formula::value(const Arguments& problem) const {
  if (!expression_) return literal_;
  require_known_names(*expression_, problem, place_);
  try {
    return evaluate(expression_->text(), problem);
  } catch (const Error& error) {
    throw Error(place_, error.cause(), error.hint());
  }
}

tensors::Number Formula::number(const Arguments& problem) const {
  const Literal result = value(problem);
  if (const auto number = number_in(result)) return *number;
  throw Error(place_, fmt::format("this must give a number, not {:.60}", python::repr(result)));
}

std::vector<tensors::Number> Formula::list(const Arguments& problem) const {
  const Literal result = value(problem);
  const auto wrong = [&] {
    return Error(place_, fmt::format("this must give a list of numbers, not {:.60}", python::repr(result)));
  };
  const auto* items = std::get_if<Literal::List>(&result.value);
  if (items == nullptr) throw wrong();
  std::vector<tensors::Number> numbers;
  for (const Literal& item : *items) {
    const auto number = number_in(item);
    if (!number) throw wrong();
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace tw::tuner

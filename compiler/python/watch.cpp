#include "compiler/python/watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/containers.h"
#include "compiler/python/interpreter.h"

namespace tw::python {
namespace {

/// A longer formula gives way to its value, as one that grows in a loop would.
constexpr size_t kLongestFormula = 400;
constexpr size_t kMostChoices = 16;

std::string formula_of_membership(Value item, Value container) {
  const auto* choices = container.as<Sequence>();
  if (!choices || choices->items.size() > kMostChoices) return {};
  std::string formula = "0";
  for (const Value choice : choices->items) {
    if (choice.integer()) formula += fmt::format(" {} {} == |", formula_of(item), formula_of(choice));
  }
  return formula;
}

}  // namespace

std::string formula_of(Value value) {
  return value.formula() ? *value.formula() : std::to_string(value.integer().value());
}

bool guards_a_raise(const Node& statement) {
  return std::ranges::any_of(statement.children, [](const Node* part) {
    return part && part->kind == Node::Kind::Block &&
           std::ranges::count(part->children, Node::Kind::Raise, &Node::kind) > 0;
  });
}

Value Watch::argument(const std::string& name, Value value) {
  const auto watched = names.find(name);
  return watched != names.end() && value.integer() && !value.is_bool() ? value.with_formula(&*watched) : value;
}

Value Watch::combined(Interpreter& py, Operator op, Value left, Value right, Value result) {
  using enum Operator;
  if ((!left.formula() && !right.formula()) || op == Is || op == IsNot) return result;
  // No other value of an int makes it equal to None or a string.
  if ((op == Eq || op == Ne) && (!left.real() || !right.real())) return result;
  std::string formula;
  if (op == In || op == NotIn) {
    formula = formula_of_membership(left, right);
    if (op == NotIn && !formula.empty()) formula += " 0 ==";
  } else if (left.integer() && right.integer() && result.integer() && op != Pow) {
    formula = fmt::format("{} {} {}", formula_of(left), formula_of(right), spelling(op));
    if (op == FloorDiv || op == Mod) note_division(py, op, left, right);
  }
  if (!formula.empty() && formula.size() <= kLongestFormula) {
    py.reserve(1, sizeof(std::string) + formula.size());
    return result.with_formula(&formulas_.emplace_back(std::move(formula)));
  }
  took_number(py, left);
  took_number(py, right);
  return result;
}

void Watch::note_division(Interpreter& py, Operator op, Value left, Value right) {
  const std::string dividend = formula_of(left);
  const std::string operands = dividend + " " + formula_of(right);
  if (op == Operator::Mod) divisions_[operands].reset();
  const bool rounds_up = dividend.ends_with(fmt::format(" {} +", *right.integer() - 1)) ||
                         dividend.ends_with(fmt::format(" {} + 1 -", formula_of(right))) ||
                         dividend.ends_with(" 1 -") || (dividend.starts_with("0 ") && dividend.ends_with(" -"));
  if (*right.integer() > 1 && *left.integer() % *right.integer() == 0 && !rounds_up) {
    divisions_.try_emplace(operands, py.here());
  }
}

std::vector<Decision> Watch::decisions() const {
  std::vector<Decision> all = decisions_;
  for (const auto& [operands, place] : divisions_) {
    if (place) all.push_back({operands + " % 0 ==", true, *place});
  }
  return all;
}

void Watch::took_truth(Interpreter& py, Value value) {
  if (!value.formula()) return;
  decide(py, *value.formula() + (*value.integer() == 0 ? " 0 ==" : value.is_bool() ? "" : " 0 !="), is_requiring_);
}

void Watch::took_number(Interpreter& py, Value value) {
  if (value.formula()) decide(py, fmt::format("{} {} ==", *value.formula(), *value.integer()), is_requiring_);
}

void Watch::require(Interpreter& py, std::string formula) { decide(py, std::move(formula), true); }

void Watch::decide(Interpreter& py, std::string formula, bool is_required) {
  if (!decided_.emplace(formula, is_required).second) return;
  py.reserve(2, sizeof(Decision) + formula.size());
  decisions_.push_back({std::move(formula), is_required, py.here()});
}

}  // namespace tw::python

#include "compiler/ir/sizes.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/traverse.h"

namespace tw::ir {
namespace {

constexpr std::string_view kSizePrefix = "size.";

constexpr std::pair<Op, std::string_view> kFormulaOperators[] = {
    {Op::Add, "+"},  {Op::Sub, "-"},  {Op::Mul, "*"},  {Op::FloorDiv, "//"}, {Op::FloorMod, "%"}, {Op::Min, "<?"},
    {Op::Max, ">?"}, {Op::Shl, "<<"}, {Op::Shr, ">>"}, {Op::BitAnd, "&"},    {Op::BitOr, "|"},    {Op::BitXor, "^"},
    {Op::Eq, "=="},  {Op::Ne, "!="},  {Op::Lt, "<"},   {Op::Le, "<="},       {Op::And, "&"},      {Op::Or, "|"}};

}  // namespace

Expr size_value(const Size& size, const Span& span) {
  std::vector<Expr> facts;
  for (const int64_t fact : {size.low / size.multiple, size.high / size.multiple, size.multiple}) {
    facts.push_back(index_constant(fact, span));
  }
  return call(kInt32, std::string(kSizePrefix) + size.name, std::move(facts), span) * size.multiple;
}

bool is_size(const Expr& expr) {
  return expr->op == Op::Call && expr->name.starts_with(kSizePrefix) && expr->args.size() == 3;
}

Size size_of(const Expr& call) {
  const int64_t multiple = call->args[2]->int_value;
  return {call->name.substr(kSizePrefix.size()), call->args[0]->int_value * multiple,
          call->args[1]->int_value * multiple, multiple};
}

bool follows_sizes(const Expr& expr) {
  const auto is_other = [](const Expr& part) {
    if (is_size(part) || part->op == Op::Int) return false;
    if (part->op == Op::Cast || part->op == Op::Neg) return !part->type.is_index();
    return std::ranges::count(kFormulaOperators, part->op, &std::pair<Op, std::string_view>::first) == 0;
  };
  return contains(expr, is_size) && !contains(expr, is_other);
}

std::string to_formula(const Expr& expr) {
  if (expr->op == Op::Int) return std::to_string(expr->int_value);
  if (is_size(expr)) {
    const Size size = size_of(expr);
    return size.multiple == 1 ? size.name : fmt::format("{} {} //", size.name, size.multiple);
  }
  if (expr->op == Op::Cast) return to_formula(expr->args[0]);
  if (expr->op == Op::Neg) return fmt::format("0 {} -", to_formula(expr->args[0]));
  if (expr->op == Op::Mul && is_size(expr->args[0]) && is_int(expr->args[1], size_of(expr->args[0]).multiple)) {
    return size_of(expr->args[0]).name;
  }
  for (const auto& [op, spelling] : kFormulaOperators) {
    if (expr->op == op) return fmt::format("{} {} {}", to_formula(expr->args[0]), to_formula(expr->args[1]), spelling);
  }
  throw std::logic_error("this expression is no formula of sizes");
}

std::vector<int64_t> largest_shape(const Buffer& buffer) {
  std::vector<int64_t> shape;
  for (const Expr& extent : buffer->shape)
    shape.push_back(as_int(extent) ? extent->int_value : Analyzer().bounds(extent).high);
  return shape;
}

int64_t known_multiple(const Expr& extent) {
  return as_int(extent) ? extent->int_value : Analyzer().linear(extent).divisor();
}

}  // namespace tw::ir

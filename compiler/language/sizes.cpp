#include "compiler/language/sizes.h"

#include <algorithm>
#include <sstream>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/traverse.h"

namespace tw::language {
namespace {

constexpr std::pair<std::string_view, ir::Op> kFormulaWords[] = {
    {"+", ir::Op::Add},      {"-", ir::Op::Sub},    {"*", ir::Op::Mul},  {"//", ir::Op::FloorDiv},
    {"%", ir::Op::FloorMod}, {"<<", ir::Op::Shl},   {">>", ir::Op::Shr}, {"&", ir::Op::BitAnd},
    {"|", ir::Op::BitOr},    {"^", ir::Op::BitXor}, {"==", ir::Op::Eq},  {"!=", ir::Op::Ne},
    {"<", ir::Op::Lt},       {"<=", ir::Op::Le},    {">", ir::Op::Lt},   {">=", ir::Op::Le}};

/// As a Python int would be: in int32 only if its range allows.
ir::Expr exactly(ir::Op op, const ir::Expr& a, const ir::Expr& b) {
  const ir::Expr wide = binary(op, cast(ir::kInt64, a), cast(ir::kInt64, b));
  const ir::Interval range = ir::Analyzer().bounds(wide);
  const bool is_narrow =
      a->type == ir::kInt32 && b->type == ir::kInt32 && range.low >= INT32_MIN && range.high <= INT32_MAX;
  const ir::Expr result = is_narrow ? binary(op, a, b) : wide;
  return result->type.is_bool() ? cast(ir::kInt32, result) : result;
}

ir::Expr formula_expr(const std::string& formula, const std::vector<ir::Size>& sizes, const Span& span) {
  std::vector<ir::Expr> stack;
  std::istringstream words(formula);
  for (std::string word; words >> word;) {
    const auto* known = std::ranges::find(kFormulaWords, word, &std::pair<std::string_view, ir::Op>::first);
    if (known == std::end(kFormulaWords)) {
      const auto size = std::ranges::find(sizes, word, &ir::Size::name);
      stack.push_back(size != sizes.end() ? size_value(*size, span) : ir::index_constant(std::stoll(word), span));
      continue;
    }
    const ir::Expr last = std::move(stack.back());
    stack.pop_back();
    const bool is_swapped = word == ">" || word == ">=";
    stack.back() = is_swapped ? exactly(known->second, last, stack.back()) : exactly(known->second, stack.back(), last);
  }
  return stack.back();
}

}  // namespace

ir::Expr watched_expr(Interpreter& py, Value value) {
  const std::vector<ir::Size>& sizes = tracer_of(py).sizes;
  if (sizes.empty())
    return value.is_bool() ? ir::int_constant(*value.integer(), ir::kBool, py.here())
                           : ir::index_constant(*value.integer(), py.here());
  const ir::Expr expr = formula_expr(*value.formula(), sizes, py.here());
  return value.is_bool() ? cast(ir::kBool, expr) : expr;
}

int64_t free_extent(Interpreter& py, Value value, std::string_view role) {
  if (value.formula()) py.watch().require(py, *value.formula() + " 1 >=");
  return py.to_int(value.with_formula(nullptr), role);
}

ir::Module with_run_time_sizes(Tracer& tracer, const ir::Module& module) {
  ir::Function function = whole_program(module);
  std::unordered_map<ir::Buffer, ir::Buffer> sized;
  for (const ir::Buffer& param : function.params) {
    const auto known = tracer.shapes.find(param);
    if (known == tracer.shapes.end()) continue;
    ir::BufferNode node = *param;
    for (size_t axis = 0; axis < node.shape.size(); ++axis) {
      node.shape[axis] = formula_expr(python::formula_of(known->second[axis]), tracer.sizes, param->span);
    }
    sized[param] = std::make_shared<const ir::BufferNode>(std::move(node));
  }
  function.body = replace_buffers(function.body, sized);
  for (auto* buffers : {&function.params, &function.outputs, &function.scratch}) {
    for (ir::Buffer& buffer : *buffers) buffer = sized.contains(buffer) ? sized.at(buffer) : buffer;
  }
  for (const ir::Size& size : tracer.sizes) function.sizes.push_back(size.name);
  return {{std::move(function)}};
}

}  // namespace tw::language

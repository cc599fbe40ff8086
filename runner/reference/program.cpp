#include "runner/reference/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <unordered_map>

#include "compiler/ir/calls.h"
#include "compiler/ir/math.h"
#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"
#include "compiler/tile/operations.h"
#include "runner/tensors/parameters.h"

namespace tw::reference {
namespace {

using ir::Op;

struct MathCode {
  std::string_view name;
  double (*function)(double, double);
  bool is_step_function = false;
};

template <double (*kFunction)(double)>
double of_first(double x, double /*unused*/) {
  return kFunction(x);
}

double power_of_ten(double x) { return std::pow(10.0, x); }

// clang-format off
constexpr auto kMath = std::to_array<MathCode>({
    {"exp", of_first<std::exp>},     {"exp2", of_first<std::exp2>},   {"exp10", of_first<power_of_ten>},
    {"log", of_first<std::log>},     {"log2", of_first<std::log2>},   {"log10", of_first<std::log10>},
    {"log1p", of_first<std::log1p>}, {"sqrt", of_first<std::sqrt>},   {"fabs", of_first<std::fabs>},
    {"sin", of_first<std::sin>},     {"cos", of_first<std::cos>},     {"tan", of_first<std::tan>},
    {"asin", of_first<std::asin>},   {"acos", of_first<std::acos>},   {"atan", of_first<std::atan>},
    {"sinh", of_first<std::sinh>},   {"cosh", of_first<std::cosh>},   {"tanh", of_first<std::tanh>},
    {"asinh", of_first<std::asinh>}, {"acosh", of_first<std::acosh>}, {"atanh", of_first<std::atanh>},
    {"erf", of_first<std::erf>},     {"pow", std::pow},               {"atan2", std::atan2},
    {"hypot", std::hypot},           {"fmod", std::fmod},             {"copysign", std::copysign},
    {"floor", of_first<std::floor>, true}, {"ceil", of_first<std::ceil>, true},
    {"trunc", of_first<std::trunc>, true}, {"round", of_first<std::round>, true},
    {"nearbyint", of_first<std::nearbyint>, true}});
// clang-format on
static_assert(kMath.size() == ir::kMathFunctions.size());

[[noreturn]] void refuse(std::string_view what) {
  throw std::logic_error(fmt::format("the reference interpreter was handed {}", what));
}

int64_t size_of(const Term& term) {
  int64_t size = term.op == Op::Call ? 8 : 1;
  for (const Term& arg : term.args) size += size_of(arg);
  return size;
}

class Resolver {
 public:
  Program run(const ir::Function& function) {
    for (const tensors::Parameter& parameter : tensors::parameters_of(function)) {
      define(function.params[program_.buffers.size()]);
      if (parameter.role == tensors::Role::Input) program_.buffers.back().origin = Origin::Inputs;
    }
    for (const ir::Stmt& stmt : ir::statements_of(function.body)) {
      const auto* launch = stmt.as<ir::Launch>();
      if (!launch) refuse(fmt::format("a {} outside a launch", stmt.kind()));
      program_.launches.push_back(grid(*launch, stmt.span()));
    }
    return std::move(program_);
  }

 private:
  struct Variable {
    int slot;
    Origin origin;
  };

  int define(const ir::Expr& var, Origin origin = Origin::Indices) {
    variables_[var.get()] = {program_.variable_count, origin};
    return program_.variable_count++;
  }

  int define(const ir::Buffer& buffer) {
    program_.buffers.push_back({buffer, ir::static_shape(buffer)});
    return buffers_[buffer] = static_cast<int>(program_.buffers.size()) - 1;
  }

  Grid grid(const ir::Launch& launch, const Span& span) {
    Grid grid{.thread_var = define(launch.thread_var), .span = span};
    double blocks = 1;
    for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
      const std::optional<int64_t> extent = ir::as_int(launch.grid[axis]);
      if (!extent) throw Error(span, "the size of the grid is not known while compiling");
      grid.block_vars.push_back(define(launch.block_vars[axis]));
      grid.extents.push_back(std::max<int64_t>(*extent, 0));
      blocks *= static_cast<double>(std::max<int64_t>(*extent, 1));
    }
    if (blocks > INT32_MAX) throw Error(span, fmt::format("a grid of {} blocks is too large", blocks));
    ir::for_each_expr(launch.body, [&](const ir::Expr& expr) {
      if (expr == launch.thread_var) grid.threads = launch.threads;
    });
    launch_ = &launch;
    grid.body = steps(launch.body);
    return grid;
  }

  Term atomic(const ir::Expr& call) {
    const ir::Expr old = load(call->args[0]->buffer, call->args[0]->args, call->span);
    return {.op = Op::Call,
            .type = call->type,
            .origin = Origin::Computed,
            .special = Special::Atomic,
            .args = {term(old), term(atomic_result(call, old))},
            .span = call->span};
  }

  Term term(const ir::Expr& expr) {
    if (is_atomic(expr)) return atomic(expr);
    if (expr->type.is_vector() || expr->op == Op::Address || expr->op == Op::Extract) refuse("a vector or an address");
    Term result{.op = expr->op, .type = expr->type, .integer = expr->int_value, .real = expr->float_value};
    result.span = expr->span;
    for (const ir::Expr& arg : expr->args) {
      result.args.push_back(term(arg));
      result.origin = std::max(result.origin, result.args.back().origin);
    }
    if (expr->op == Op::Var) {
      const Variable& variable = variables_.at(expr.get());
      result.slot = variable.slot;
      result.origin = variable.origin;
    } else if (expr->op == Op::Load) {
      result.slot = buffers_.at(expr->buffer);
      result.origin = program_.buffers[result.slot].origin;
    } else if (is_call(expr, ir::kReinterpret)) {
      result.special = Special::Reinterpret;
    } else if (is_call(expr, ir::kPopCount) || is_call(expr, ir::kLeadingZeros)) {
      result.special = is_call(expr, ir::kPopCount) ? Special::PopCount : Special::LeadingZeros;
    } else if (expr->op == Op::Call) {
      const auto* math =
          std::find_if(kMath.begin(), kMath.end(), [&](const MathCode& code) { return code.name == expr->name; });
      if (math == kMath.end()) refuse("a call of " + expr->name);
      result.function = math->function;
      result.is_step_function = math->is_step_function;
      if (!math->is_step_function) result.origin = Origin::Computed;
    } else if (expr->type.is_float() && result.origin == Origin::Inputs &&
               (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul || expr->op == Op::Div)) {
      result.origin = Origin::Computed;
    }
    return result;
  }

  Box box(const tile::Region& region) {
    Box box{.buffer = buffers_.at(region.buffer), .extents = region.extents};
    for (const ir::Expr& start : region.starts) box.starts.push_back(term(start));
    return box;
  }

  Steps steps(const ir::Stmt& stmt) {
    Steps steps;
    append(stmt, steps);
    return steps;
  }

  void append(const ir::Stmt& stmt, Steps& steps) {
    if (!stmt) return;
    if (const auto* sequence = stmt.as<ir::Seq>()) {
      for (const ir::Stmt& inner : sequence->stmts) append(inner, steps);
    } else if (const auto* marked = stmt.as<ir::Marked>()) {
      append(marked->body, steps);
    } else {
      constexpr int64_t kWorkPerTerm = 3;
      Step& added = steps.emplace_back(step(stmt));
      added.span = stmt.span();
      added.work = kWorkPerTerm * (size_of(added.value) + size_of(added.place));
    }
  }

  Step loop(const ir::Expr& var, const ir::Expr& extent, const ir::Stmt& body) {
    return {.kind = Step::Kind::For, .slot = define(var), .value = term(extent), .body = steps(body)};
  }

  Step step(const ir::Stmt& stmt) {
    using Kind = Step::Kind;
    if (const auto* let = stmt.as<ir::Let>()) {
      Term value = term(let->value);
      const int slot = define(let->var, value.origin);
      return {.kind = Kind::Let, .slot = slot, .value = std::move(value)};
    }
    if (const auto* evaluate = stmt.as<ir::Evaluate>()) {
      return {.kind = Kind::Let, .slot = program_.variable_count++, .value = term(evaluate->value)};
    }
    if (const auto* allocate = stmt.as<ir::Allocate>()) {
      return {.kind = Kind::Allocate, .slot = define(allocate->buffer)};
    }
    if (const auto* store = stmt.as<ir::Store>()) {
      return {.kind = Kind::Store,
              .value = term(store->value),
              .place = term(ir::load(store->buffer, store->indices, stmt.span()))};
    }
    if (const auto* branch = stmt.as<ir::If>()) {
      return {.kind = Kind::If,
              .value = term(branch->condition),
              .body = steps(branch->then),
              .otherwise = steps(branch->otherwise)};
    }
    if (const auto* serial = stmt.as<ir::For>()) return loop(serial->var, serial->extent, serial->body);
    if (const auto* pipeline = stmt.as<tile::Pipelined>()) return loop(pipeline->var, pipeline->extent, pipeline->body);
    if (const auto* repeat = stmt.as<ir::While>()) {
      return {.kind = Kind::While, .value = term(repeat->condition), .body = steps(repeat->body)};
    }
    if (const auto* jump = stmt.as<ir::Jump>()) return {.kind = jump->leaves_loop ? Kind::Break : Kind::Continue};
    if (const auto* trap = stmt.as<ir::Trap>()) {
      program_.traps.push_back(*trap);
      return {.kind = Kind::Trap, .slot = static_cast<int>(program_.traps.size()) - 1};
    }
    if (const auto* print = stmt.as<ir::Print>()) {
      const ir::Print whole = with_origin(*print, launch_->block_vars, launch_->thread_var);
      Line& line = program_.lines.emplace_back(Line{.texts = whole.texts, .is_once_a_block = whole.thread.has_value()});
      for (const ir::Expr& value : whole.values) line.values.push_back(term(value));
      return {.kind = Kind::Print, .slot = static_cast<int>(program_.lines.size()) - 1};
    }
    if (const auto* parallel = stmt.as<tile::Parallel>()) {
      Step step{.kind = Kind::Parallel, .extents = parallel->extents};
      for (const ir::Expr& var : parallel->vars) step.vars.push_back(define(var));
      step.body = steps(parallel->body);
      return step;
    }
    if (const auto* copy = stmt.as<tile::Copy>()) {
      return {.kind = Kind::Copy, .boxes = {box(copy->source), box(copy->destination)}};
    }
    if (const auto* fill = stmt.as<tile::Fill>()) {
      return {.kind = Kind::Fill, .value = term(fill->value), .boxes = {box(fill->destination)}};
    }
    if (const auto* gemm = stmt.as<tile::Gemm>()) {
      return {.kind = Kind::Gemm,
              .value = term(gemm->clear),
              .boxes = {box(gemm->a), box(gemm->b), box(gemm->c)},
              .transpose_a = gemm->transpose_a,
              .transpose_b = gemm->transpose_b};
    }
    if (const auto* reduce = stmt.as<tile::Reduce>()) {
      return {
          .kind = Kind::Reduce,
          .boxes = {box(tile::whole(reduce->source, stmt.span())), box(tile::whole(reduce->destination, stmt.span()))},
          .combination = {reduce->op, reduce->axis, reduce->of_magnitudes, !reduce->clear}};
    }
    if (const auto* scan = stmt.as<tile::Scan>()) {
      return {.kind = Kind::Scan,
              .boxes = {box(tile::whole(scan->buffer, stmt.span()))},
              .combination = {.op = scan->op, .axis = scan->axis, .reverse = scan->reverse}};
    }
    refuse(fmt::format("a {}", stmt.kind()));
  }

  Program program_;
  const ir::Launch* launch_ = nullptr;
  std::unordered_map<const ir::ExprNode*, Variable> variables_;
  std::unordered_map<ir::Buffer, int> buffers_;
};

}  // namespace

Program resolve(const ir::Function& function) { return Resolver().run(function); }

}  // namespace tw::reference

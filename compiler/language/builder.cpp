#include "compiler/language/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/simplifier.h"

namespace tw::language {
namespace {

// These keep the recursion of every later pass well within its stack.
constexpr size_t kMaxBlockDepth = 100;
constexpr size_t kMaxStatements = 50'000;
constexpr size_t kMaxExpressionHeight = 300;
constexpr size_t kMaxExpressionSize = 20'000;

}  // namespace

ir::Stmt Builder::collect(Block kind, const std::function<void()>& fill) {
  if (open_.size() >= kMaxBlockDepth) {
    py_.fail(fmt::format("device code is nested past the limit of {} blocks", kMaxBlockDepth));
  }
  open_.push_back({kind, is_open_.size()});
  is_open_.push_back(true);
  const auto close = [&] {
    std::vector<ir::Stmt> stmts = std::move(open_.back().stmts);
    is_open_[open_.back().id] = false;
    open_.pop_back();
    return stmts;
  };
  try {
    fill();
  } catch (...) {
    close();
    throw;
  }
  return ir::seq(close());
}

ir::Stmt Builder::collect_function(const std::function<void()>& fill) {
  std::vector<OpenBlock> callers = std::exchange(open_, {});
  const auto restore = [&](Builder* own) { own->open_ = std::move(callers); };
  const std::unique_ptr<Builder, decltype(restore)> at_exit(this, restore);
  return collect(Block::Function, fill);
}

void Builder::emit(const ir::Stmt& stmt) {
  if (!stmt) return;
  if (open_.empty() || !(stmt.as<ir::Let>() || stmt.as<ir::Launch>() || stmt.as<ir::Invoke>())) require_launch("this");
  if (open_.back().kind == Block::Operand) {
    py_.fail("a macro call or other statement cannot stand in an operand that the device may skip",
             "use an 'if' statement, or bind the result to a name first");
  }
  if (++statements_ > kMaxStatements) {
    py_.fail(fmt::format("the kernel is past the limit of {} statements", kMaxStatements));
  }
  open_.back().stmts.push_back(stmt);
}

bool Builder::is_inside(Block kind, size_t depth) const {
  return std::any_of(open_.begin() + static_cast<ptrdiff_t>(depth), open_.end(),
                     [&](const OpenBlock& block) { return block.kind == kind; });
}

std::optional<Builder::Block> Builder::innermost_loop() const {
  for (auto block = open_.rbegin(); block != open_.rend(); ++block) {
    if (block->kind == Block::Loop || block->kind == Block::Parallel) return block->kind;
  }
  return std::nullopt;
}

void Builder::require_launch(std::string_view what) const {
  if (is_inside(Block::Launch)) return;
  py_.fail(fmt::format("{} is not supported outside a launch", what),
           "move it inside 'with T.Kernel(...)', or inside the T.thread_binding loops over blocks");
}

ir::Expr Builder::variable(std::string name, ir::Type type) {
  ir::Expr var = ir::variable(std::move(name), type, py_.here());
  facts_[var.get()] = {var, current_block()};
  return var;
}

ir::Expr Builder::counter(std::string name, ir::Type type) {
  ir::Expr var = variable(std::move(name), type);
  counters_[var.get()] = open_.back().kind;
  return var;
}

ir::Expr Builder::snapshot(const std::string& name, const ir::Expr& value) {
  if (value->op == ir::Op::Int || value->op == ir::Op::Float) return value;
  if (value->op == ir::Op::Var && value->name == name) return value;
  ir::Expr var = variable(name, value->type);
  emit(ir::Let{var, checked(value)});
  if (value->type.is_index()) {
    const ir::Expr known = linear(value).to_expr(value->type, value->span);
    if (ir::is_small_index(known)) snapshots_[var.get()] = known;
  }
  return var;
}

void Builder::declare(const ir::Buffer& buffer) { buffer_blocks_[buffer] = current_block(); }

const Builder::Facts& Builder::facts(const ir::Expr& expr) {
  if (const auto known = facts_.find(expr.get()); known != facts_.end()) return known->second;
  py_.reserve(1, sizeof(ir::ExprNode) + sizeof(Facts) + sizeof(Place));
  Facts own{expr, expr->buffer ? buffer_blocks_.at(expr->buffer) : 0};
  for (const ir::Expr& operand : expr->args) {
    const Facts& part = facts(operand);
    own.block = std::max(own.block, part.block);
    own.size += part.size;
    own.height = std::max(own.height, part.height + 1);
  }
  return facts_[expr.get()] = std::move(own);
}

const ir::Expr& Builder::checked(const ir::Expr& expr) {
  const Facts& known = facts(expr);
  if (!is_open(known.block)) {
    py_.fail("this uses a device value of a block that has ended", "use T.alloc_var to carry a value out of a block");
  }
  if (known.size > kMaxExpressionSize || known.height > kMaxExpressionHeight) {
    py_.fail(fmt::format("the device expression is past the limit of {} operations or {} levels", kMaxExpressionSize,
                         kMaxExpressionHeight),
             "bind parts of it to names in the kernel's body");
  }
  py_.spend(known.size);
  return expr;
}

ir::Linear Builder::linear(const ir::Expr& index) const { return ir::Analyzer().linear(substitute(index, snapshots_)); }

std::optional<int64_t> Builder::difference(const ir::Expr& high, const ir::Expr& low) const {
  const ir::Linear gap = linear(high - low);
  return gap.terms.empty() ? std::optional(gap.offset) : std::nullopt;
}

bool Builder::is_negative(const ir::Expr& index) const {
  const ir::Linear sum = linear(index);
  return sum.offset < 0 && std::ranges::all_of(sum.terms, [&](const ir::Linear::Term& term) {
           return term.scale < 0 && counters_.contains(term.atom.get());
         });
}

bool Builder::uses_parallel_index(const ir::Expr& index) const {
  return ir::contains(index, [&](const ir::Expr& part) {
    const auto counter = counters_.find(part.get());
    return counter != counters_.end() && counter->second == Block::Parallel;
  });
}

}  // namespace tw::language

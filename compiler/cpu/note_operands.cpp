#include <algorithm>

#include "compiler/cpu/mentions.h"
#include "compiler/cpu/operands.h"
#include "compiler/cpu/passes.h"
#include "compiler/ir/calls.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cpu {
namespace {

constexpr const char* kSourceOfA = "source_of_a";
constexpr const char* kSourceOfB = "source_of_b";
constexpr const char* kBfloat16Operands = "bfloat16_operands";

class Noter : public ir::Mutator {
 public:
  explicit Noter(const ir::Stmt& body) : effects_(tile::effects_of(body)), mentions_(mentions_in(body)) {
    for_each_stmt(body, [&](const ir::Stmt& stmt) {
      const auto* gemm = stmt.as<tile::Gemm>();
      if (gemm == nullptr) return;
      for (const tile::Region* operand : {&gemm->a, &gemm->b}) mentions_[operand->buffer] -= int{is_whole(*operand)};
    });
  }
  ir::Expr mutate(const ir::Expr& expr) override { return expr; }

  ir::Stmt mutate(const ir::Stmt& stmt) override {
    const auto outside = sources_;
    std::vector<ir::Stmt> result;
    for (const ir::Stmt& part : statements_of(stmt)) {
      if (const auto* copy = part.as<tile::Copy>()) learn(*copy);
      if (const auto* gemm = part.as<tile::Gemm>()) result.push_back(notes(*gemm, part.span()));
      result.push_back(part.mutate_parts(*this));
    }
    sources_ = outside;
    return ir::seq(result);
  }

 private:
  void learn(const tile::Copy& copy) {
    const auto& [from, to] = copy;
    if (from.buffer->scope != ir::Scope::Global || effects_.writes(from.buffer) || from.type() != to.type() ||
        to.buffer->scope == ir::Scope::Global || to.extents.size() != 2 || from.extents.size() < 2 || !is_whole(to) ||
        mentions_[to.buffer] != 1 || std::ranges::any_of(from.starts, ir::reads_memory)) {
      return;
    }
    // An axis of length 1 may run along any that is left.
    std::vector<int> axes = long_axes(from);
    for (int axis = static_cast<int>(from.extents.size()) - 1; axes.size() < 2; --axis) {
      if (std::ranges::count(axes, axis) == 0) axes.insert(to.extents[0] == 1 ? axes.begin() : axes.end(), axis);
    }
    sources_[to.buffer] = {from.buffer, from.starts, {axes[0], axes[1]}};
  }

  ir::Stmt notes(const tile::Gemm& gemm, const Span& span) const {
    const auto note = [&](const char* name, const tile::Region& operand) {
      const auto found = sources_.find(operand.buffer);
      if (found == sources_.end()) return ir::Stmt();
      const auto& [tensor, starts, axes] = found->second;
      return ir::call_statement(
          name, {address(tensor, starts, span), ir::index_constant(axes[0], span), ir::index_constant(axes[1], span)},
          span);
    };
    const bool are_bfloat16 = gemm.a.type().code == ir::Type::Code::BFloat && gemm.c.type() == ir::kFloat32;
    return ir::seq({note(kSourceOfA, gemm.a), note(kSourceOfB, gemm.b),
                    are_bfloat16 ? ir::call_statement(kBfloat16Operands, {}, span) : ir::Stmt()});
  }

  tile::Effects effects_;
  std::unordered_map<ir::Buffer, int> mentions_;    ///< But for those as a whole input of a gemm.
  std::unordered_map<ir::Buffer, Source> sources_;  ///< Of the tiles whose copies have surely run.
};

}  // namespace

std::vector<ir::Expr> Source::element(const ir::Expr& row, const ir::Expr& column) const {
  std::vector<ir::Expr> indices = starts;
  indices[axes[0]] = indices[axes[0]] + row;
  indices[axes[1]] = indices[axes[1]] + column;
  return indices;
}

ir::Expr Source::widened(const ir::Expr& row, const ir::Expr& column, int lanes) const {
  return cast(ir::kFloat32.with_lanes(lanes), load(tensor, element(row, column), row->span, lanes));
}

tile::Block reading(tile::Block block, size_t input, const Source& source) {
  tile::Region& region = block.reads[input];
  const std::vector<ir::Expr> indices = source.element(region.starts[0], region.starts[1]);
  block.body = rewrite_exprs(block.body, [&](const ir::Expr& expr) {
    const bool is_it = expr->op == ir::Op::Load && equal(expr, load(region.buffer, region.starts, expr->span));
    return is_it ? load(source.tensor, indices, expr->span) : expr;
  });
  region = {source.tensor, indices, std::vector<int64_t>(indices.size(), 1)};
  return block;
}

bool OperandNotes::take(const ir::Stmt& stmt) {
  const auto* evaluate = stmt.as<ir::Evaluate>();
  if (evaluate == nullptr) return false;
  const ir::Expr& note = evaluate->value;
  if (is_call(note, kBfloat16Operands)) return are_bfloat16 = true;
  if (!is_call(note, kSourceOfA) && !is_call(note, kSourceOfB)) return false;
  const auto axis = [&](size_t argument) { return static_cast<int>(note->args[argument]->int_value); };
  (is_call(note, kSourceOfA) ? a : b) = {note->args[0]->buffer, note->args[0]->args, {axis(1), axis(2)}};
  return true;
}

ir::Launch note_operands(ir::Launch launch, const Context& context) {
  if (!context.plain) launch.body = Noter(launch.body).mutate(launch.body);
  return launch;
}

}  // namespace tw::cpu

#include "compiler/cuda/loop_phases.h"

#include <algorithm>

#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/operations.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

/// Whether the order of two pieces of code matters.
bool conflict(const tile::Effects& a, const tile::Effects& b) {
  return std::ranges::any_of(a.written, [&](const ir::Buffer& buffer) { return b.touches(buffer); }) ||
         std::ranges::any_of(b.written, [&](const ir::Buffer& buffer) { return a.touches(buffer); });
}

/// Whether the gemm needs nothing that its iteration has worked out but its operands' contents.
bool stands_alone(const Stmt& gemm, const Stmt& body) {
  bool alone = true;
  for_each_expr(gemm, [&](const ir::Expr& expr) { alone = alone && !expr->buffer && !uses_variable_of(expr, body); });
  return alone;
}

void divide_work(const std::vector<Stmt>& work, Phases& phases) {
  tile::Effects waiting = tile::effects_of(phases.last);
  bool may_overtake = true;
  for (const Stmt& stmt : work) {
    const tile::Effects effects = tile::effects_of(stmt);
    // Other statements may bind names, or have effects that no buffer shows.
    if (!tile::is_collective(stmt) && (!phases.after.empty() || conflict(effects, waiting))) may_overtake = false;
    const bool waits = !may_overtake || conflict(effects, waiting);
    (waits ? phases.after : phases.beside).push_back(stmt);
    if (waits) waiting.add(effects);
  }
  // A copy that only feeds the gemm costs no registers once it can write straight into the operand's.
  while (!phases.beside.empty() && phases.beside.back().as<tile::Copy>() &&
         phases.beside.back().as<tile::Copy>()->source.buffer->scope == ir::Scope::Fragment) {
    phases.after.insert(phases.after.begin(), phases.beside.back());
    phases.beside.pop_back();
  }
}

}  // namespace

std::optional<Phases> find_phases(const std::vector<Stmt>& body, const std::function<bool(const Stmt&)>& is_gemm) {
  if (body.size() < 2 || !is_gemm(body.back())) return std::nullopt;
  const auto first_gemm = std::ranges::find_if(body, is_gemm);
  const auto work = first_gemm + 1 == body.end() ? body.begin() : std::find_if_not(first_gemm, body.end(), is_gemm);
  if (work == body.end()) return std::nullopt;
  Phases phases{.first = {body.begin(), work}, .last = body.back()};
  divide_work({work, body.end() - 1}, phases);

  // An operand that the loop leaves in shared memory has a barrier before it, at which every gemm must have ended.
  const tile::Effects last = tile::effects_of(phases.last);
  const tile::Effects all = tile::effects_of(ir::seq(body));
  const auto is_handed_over = [&](const ir::Buffer& operand) {
    return operand->scope == ir::Scope::Shared && all.writes(operand);
  };
  phases.can_delay_last = !phases.beside.empty() && !conflict(last, tile::effects_of(ir::seq(phases.first))) &&
                          std::ranges::none_of(last.read, is_handed_over) && stands_alone(phases.last, ir::seq(body));
  return phases;
}

}  // namespace tw::cuda

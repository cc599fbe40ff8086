#include "compiler/ir/ssa.h"

namespace tw::ir {

SsaConverter::Lifetime::~Lifetime() {
  for (auto& open = converter_.open_vars_; open.size() > vars_; open.pop_back()) open.back()->pop_back();
  for (auto& open = converter_.open_buffers_; open.size() > buffers_; open.pop_back()) open.back()->pop_back();
}

Expr SsaConverter::define(const Expr& var) {
  const auto [entry, is_first] = vars_.try_emplace(var);
  open_vars_.push_back(&entry->second);
  return entry->second.emplace_back(is_first ? var : variable(var->name, var->type, var->span));
}

Buffer SsaConverter::define_buffer(const Buffer& buffer) {
  const auto [entry, is_first] = buffers_.try_emplace(buffer);
  open_buffers_.push_back(&entry->second);
  return entry->second.emplace_back(is_first ? buffer : std::make_shared<const BufferNode>(*buffer));
}

Expr SsaConverter::mutate(const Expr& expr) {
  if (expr->op != Op::Var) return Mutator::mutate(expr);
  const auto found = vars_.find(expr);
  return found == vars_.end() || found->second.empty() ? expr : found->second.back();
}

Buffer SsaConverter::mutate_buffer(const Buffer& buffer) {
  const auto found = buffers_.find(buffer);
  return found == buffers_.end() || found->second.empty() ? buffer : found->second.back();
}

Stmt SsaConverter::mutate_arm(const Stmt& arm) {
  const Lifetime lifetime(*this);
  return mutate(arm);
}

Stmt SsaConverter::mutate(const Stmt& stmt) {
  if (stmt.as<Seq>() || stmt.as<Let>() || stmt.as<Allocate>()) return Mutator::mutate(stmt);
  if (const auto* branch = stmt.as<If>()) {
    return {If{mutate(branch->condition), mutate_arm(branch->then), mutate_arm(branch->otherwise)}, stmt.span()};
  }
  const Lifetime lifetime(*this);
  return Mutator::mutate(stmt);
}

Stmt to_ssa(const Stmt& stmt) { return SsaConverter().mutate(stmt); }

}  // namespace tw::ir

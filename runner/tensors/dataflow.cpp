#include "runner/tensors/dataflow.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::tensors {
namespace {

/// What a statement of any kind holds outside its bodies. It relies on `parts` giving a buffer just before its indices.
struct OwnParts final : ir::Visitor {
  explicit OwnParts(const ir::Stmt& stmt) { stmt.visit_parts(*this); }

  void visit(const ir::Expr& expr) override {
    (indices_to_come > 0 ? indices : values).push_back(expr);
    if (indices_to_come > 0) --indices_to_come;
  }
  void visit(const ir::Stmt& /*body*/) override { has_body = true; }
  void visit_buffer(const ir::Buffer& buffer) override {
    buffers.push_back(buffer);
    indices_to_come = buffer->shape.size();
  }
  void define(const ir::Expr& var) override { defined.push_back(var); }

  std::vector<ir::Expr> indices;
  std::vector<ir::Expr> values;
  std::vector<ir::Expr> defined;
  std::vector<ir::Buffer> buffers;
  bool has_body = false;
  size_t indices_to_come = 0;
};

tile::Effects own_effects(const ir::Stmt& stmt, const OwnParts& parts) {
  if (!parts.has_body) return tile::effects_of(stmt);
  tile::Effects effects;
  for (const ir::Expr& value : parts.values) effects.add(tile::effects_of(value));
  return effects;
}

/// Follows the values of some params through variables and buffers, without regard to the order of statements.
class ValueFlow {
 public:
  ValueFlow(const std::vector<ir::Buffer>& params, const ir::Stmt& body) {
    for (const ir::Buffer& param : params) held_[param.get()] = {param};
    while (std::exchange(grew_, false)) ir::for_each_stmt(body, [this](const ir::Stmt& stmt) { follow(stmt); });
  }

  bool steers(const ir::Buffer& param) const { return steering_.contains(param); }

 private:
  using Sources = std::set<ir::Buffer>;

  void follow(const ir::Stmt& stmt) {
    const OwnParts parts(stmt);
    for (const ir::Expr& index : parts.indices) steering_.merge(sources_of(index));
    Sources sources;
    for (const ir::Expr& value : parts.values) sources.merge(sources_of(value));
    if (parts.has_body) return steering_.merge(sources);
    if (stmt.as<tile::Gemm>()) return;  // Its operands are data, whatever becomes of their product.

    const tile::Effects effects = own_effects(stmt, parts);
    for (const ir::Buffer& buffer : parts.buffers) {
      if (effects.reads(buffer)) sources.merge(Sources(held_[buffer.get()]));
    }
    for (const ir::Expr& var : parts.defined) add(var.get(), sources);
    for (const ir::Buffer& buffer : effects.written) add(buffer.get(), sources);
  }

  void add(const void* holder, const Sources& sources) {
    for (const ir::Buffer& source : sources) grew_ = held_[holder].insert(source).second || grew_;
  }

  /// Also notes what steers inside the expression.
  Sources sources_of(const ir::Expr& expr) {
    if (!expr) return {};
    if (expr->op == ir::Op::Var) return held_[expr.get()];
    if (expr->op == ir::Op::Select) return sources_of_choice(expr);
    Sources sources;
    for (const ir::Expr& arg : expr->args) (expr->buffer ? steering_ : sources).merge(sources_of(arg));
    if (expr->buffer) return held_[expr->buffer.get()];
    const bool compares_data = ir::is_comparison(expr->op) && expr->args[0]->type.is_float();
    return compares_data ? Sources() : sources;
  }

  /// A value that chooses among forms of itself, as in `x if x > 0 else 0`, is data.
  Sources sources_of_choice(const ir::Expr& select) {
    Sources arms = sources_of(select->args[1]);
    arms.merge(sources_of(select->args[2]));
    for (const ir::Buffer& source : sources_of(select->args[0])) {
      if (arms.insert(source).second) steering_.insert(source);
    }
    return arms;
  }

  std::map<const void*, Sources> held_;  ///< For each variable and buffer.
  Sources steering_;
  bool grew_ = true;
};

}  // namespace

std::vector<ir::Buffer> params_read_first(const ir::Function& function) {
  std::map<ir::Buffer, bool> is_read_first;
  for (const ir::Buffer& output : function.outputs) is_read_first[output] = false;
  for (const ir::Buffer& scratch : function.scratch) is_read_first[scratch] = false;
  ir::for_each_stmt(function.body, [&](const ir::Stmt& stmt) {
    const tile::Effects effects = own_effects(stmt, OwnParts(stmt));
    for (const ir::Buffer& buffer : effects.touched()) is_read_first.emplace(buffer, effects.reads(buffer));
  });
  std::vector<ir::Buffer> params = function.params;
  std::erase_if(params, [&](const ir::Buffer& param) { return !is_read_first[param]; });
  return params;
}

std::vector<ir::Buffer> index_params(const ir::Function& function) {
  std::vector<ir::Buffer> params = params_read_first(function);
  std::erase_if(params, [](const ir::Buffer& param) { return !param->type.is_integer() && !param->type.is_bool(); });
  if (params.empty()) return params;
  const ValueFlow flow(params, function.body);
  std::erase_if(params, [&](const ir::Buffer& param) { return !flow.steers(param); });
  return params;
}

}  // namespace tw::tensors

#include <algorithm>
#include <span>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

/// The fragment that the statement fills with zeros, or null.
ir::Buffer cleared_by(const Stmt& stmt) {
  const auto* fill = stmt.as<tile::Fill>();
  const bool clears = fill && is_whole(fill->destination) && fill->destination.buffer->scope == ir::Scope::Fragment &&
                      equal(fill->value, constant(0, fill->value->type, stmt.span()));
  return clears ? fill->destination.buffer : nullptr;
}

class Folder {
 public:
  Folder(const ir::Launch& launch, const Context& context)
      : threads_(launch.threads), context_(context), layouts_(passes::layouts_in(launch.body)) {}

  Stmt rewrite(const Stmt& stmt) const {
    const Span& span = stmt.span();
    if (const auto* gemm = stmt.as<tile::Gemm>(); gemm && !is_warpgroup_gemm(stmt, threads_, context_, layouts_)) {
      tile::Gemm adding = *gemm;
      adding.clear = ir::int_constant(0, ir::kBool, span);
      return ir::seq({guarded(gemm->clear, {tile::Fill{gemm->c, ir::constant(0, gemm->c.type(), span)}, span}),
                      {std::move(adding), span}});
    }
    if (!stmt.as<ir::Seq>()) return stmt;
    std::vector<Stmt> stmts = statements_of(stmt);
    for (auto part = stmts.begin(); part != stmts.end(); ++part) {
      const ir::Buffer sums = cleared_by(*part);
      if (sums && clear_in({part + 1, stmts.end()}, sums, ir::int_constant(1, ir::kBool, span))) *part = {};
    }
    return ir::seq(stmts);
  }

 private:
  /// If a warpgroup gemm is sure to be the first use of `sums`, makes that clear it under `condition`.
  bool clear_in(std::span<Stmt> stmts, const ir::Buffer& sums, const ir::Expr& condition) const {
    const auto use = std::ranges::find_if(
        stmts, [&](const Stmt& stmt) { return tile::effects_of(stmt).touches(sums) || jumps_out(stmt); });
    if (use == stmts.end()) return false;
    if (const auto* outer = use->as<tile::Pipelined>()) {
      tile::Pipelined loop = *outer;
      std::vector<Stmt> body = statements_of(loop.body);
      if (as_int(loop.extent).value_or(0) < 1 || !clear_in(body, sums, both(condition, equals(loop.var, 0))))
        return false;
      loop.body = ir::seq(body);
      *use = {std::move(loop), use->span()};
      return true;
    }
    if (!is_warpgroup_gemm(*use, threads_, context_, layouts_) || use->as<tile::Gemm>()->c.buffer != sums) return false;
    tile::Gemm gemm = *use->as<tile::Gemm>();
    gemm.clear = binary(ir::Op::Or, gemm.clear, condition);
    *use = {std::move(gemm), use->span()};
    return true;
  }

  int64_t threads_;
  const Context& context_;
  passes::Layouts layouts_;
};

}  // namespace

ir::Launch fold_clears(ir::Launch launch, const Context& context) {
  const Folder folder(launch, context);
  launch.body = rewrite_stmts(launch.body, [&](const Stmt& stmt) { return folder.rewrite(stmt); });
  return launch;
}

}  // namespace tw::cuda

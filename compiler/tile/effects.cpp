#include "compiler/tile/effects.h"

#include <algorithm>

#include "compiler/tile/block.h"

namespace tw::tile {
namespace {

bool has(const std::vector<ir::Buffer>& buffers, const ir::Buffer& buffer) {
  return std::ranges::find(buffers, buffer) != buffers.end();
}

void note(std::vector<ir::Buffer>& buffers, const ir::Buffer& buffer) {
  if (!has(buffers, buffer)) buffers.push_back(buffer);
}

struct Collector : ir::Visitor {
  void visit(const ir::Expr& expr) override {
    if (expr->buffer) note(effects.read, expr->buffer);
    if (expr->op == ir::Op::Address) note(effects.written, expr->buffer);
    Visitor::visit(expr);
  }

  void visit(const ir::Stmt& stmt) override {
    if (const auto* store = stmt.as<ir::Store>()) {
      note(effects.written, store->buffer);
    } else if (const auto* copy = stmt.as<Copy>()) {
      note(effects.read, copy->source.buffer);
      note(effects.written, copy->destination.buffer);
    } else if (const auto* fill = stmt.as<Fill>()) {
      note(effects.written, fill->destination.buffer);
    } else if (const auto* gemm = stmt.as<Gemm>()) {
      for (const Region* operand : {&gemm->a, &gemm->b, &gemm->c}) note(effects.read, operand->buffer);
      note(effects.written, gemm->c.buffer);
    } else if (const auto* reduce = stmt.as<Reduce>()) {
      effects.add({{reduce->source}, {reduce->destination}});
      if (!reduce->clear) note(effects.read, reduce->destination);
    } else if (const auto* scan = stmt.as<Scan>()) {
      effects.add({{scan->buffer}, {scan->buffer}});
    } else if (const auto* invoke = stmt.as<ir::Invoke>()) {
      effects.add({invoke->buffers, invoke->buffers});
    } else if (const auto* realize = stmt.as<BlockRealize>()) {
      for (const Region& region : realize->block.reads) note(effects.read, region.buffer);
      for (const Region& region : realize->block.writes) note(effects.written, region.buffer);
    }
    Visitor::visit(stmt);
  }

  Effects effects;
};

/// Whether each iteration of the loop, running `body`, stores an element of its own in `buffer`, which has no others.
bool stores_own_element(const Parallel& loop, const ir::Stmt& body, const ir::Buffer& buffer) {
  if (const auto* branch = body.as<ir::If>()) {
    return stores_own_element(loop, branch->then, buffer) && stores_own_element(loop, branch->otherwise, buffer);
  }
  if (const auto* sequence = body.as<ir::Seq>()) {
    return std::ranges::any_of(sequence->stmts,
                               [&](const ir::Stmt& part) { return stores_own_element(loop, part, buffer); });
  }
  const auto* store = body.as<ir::Store>();
  if (store == nullptr || store->buffer != buffer) return false;
  std::vector<ir::Expr> unused = loop.vars;
  for (size_t axis = 0; axis < store->indices.size(); ++axis) {
    if (is_int(buffer->shape[axis], 1)) continue;
    const auto var = std::ranges::find(unused, store->indices[axis]);
    if (var == unused.end() || !is_int(buffer->shape[axis], loop.extents[var - unused.begin()])) return false;
    *var = {};
  }
  return true;
}

}  // namespace

ir::Buffer overwritten_by(const ir::Stmt& stmt) {
  const Effects effects = effects_of(stmt);
  if (effects.written.size() != 1 || effects.reads(effects.written[0])) return nullptr;
  const ir::Buffer& buffer = effects.written[0];
  const bool covers = stmt.as<Copy>()   ? is_whole(stmt.as<Copy>()->destination)
                      : stmt.as<Fill>() ? is_whole(stmt.as<Fill>()->destination)
                                        : stmt.as<Parallel>() && stores_own_element(*stmt.as<Parallel>(),
                                                                                    stmt.as<Parallel>()->body, buffer);
  return covers ? buffer : nullptr;
}

bool Effects::reads(const ir::Buffer& buffer) const { return has(read, buffer); }

bool Effects::writes(const ir::Buffer& buffer) const { return has(written, buffer); }

std::vector<ir::Buffer> Effects::touched() const {
  std::vector<ir::Buffer> all = read;
  for (const ir::Buffer& buffer : written) note(all, buffer);
  return all;
}

void Effects::add(const Effects& other) {
  for (const ir::Buffer& buffer : other.read) note(read, buffer);
  for (const ir::Buffer& buffer : other.written) note(written, buffer);
}

Effects effects_of(const ir::Stmt& stmt) {
  Collector collector;
  collector.visit(stmt);
  return std::move(collector.effects);
}

Effects effects_of(const ir::Expr& expr) {
  Collector collector;
  collector.visit(expr);
  return std::move(collector.effects);
}

}  // namespace tw::tile

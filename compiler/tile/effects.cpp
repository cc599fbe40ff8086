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

}  // namespace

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

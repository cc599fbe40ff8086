#include "compiler/tile/schedule.h"

#include <algorithm>
#include <stdexcept>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/traverse.h"

namespace tw::tile {
namespace {

void require(bool holds, const char* fault) {
  if (!holds) throw std::logic_error(std::string("invalid schedule: ") + fault);
}

}  // namespace

Schedule::Schedule(Block block, Span span) : realize_{{}, std::move(block)}, span_(std::move(span)) {
  for (const BlockAxis& axis : realize_.block.axes) {
    loops_.push_back({ir::variable(axis.var->name, ir::kInt32, span_), axis.extent});
    realize_.values.push_back(loops_.back().var);
  }
}

std::vector<ir::Expr> Schedule::loops() const {
  std::vector<ir::Expr> vars;
  vars.reserve(loops_.size());
  for (const Loop& loop : loops_) vars.push_back(loop.var);
  return vars;
}

size_t Schedule::position(const ir::Expr& loop) const {
  const auto found = std::ranges::find(loops_, loop, &Loop::var);
  require(found != loops_.end(), "no such loop");
  return found - loops_.begin();
}

void Schedule::replace(const ir::Expr& loop, const ir::Expr& value) {
  for (ir::Expr& axis_value : realize_.values) axis_value = substitute(axis_value, {{loop.get(), value}});
}

Schedule::Halves Schedule::split(const ir::Expr& loop, int64_t factor) {
  const size_t at = position(loop);
  require(loops_[at].extent % factor == 0, "the factor does not divide the loop");
  Halves halves{ir::variable(loop->name + "o", ir::kInt32, span_), ir::variable(loop->name + "i", ir::kInt32, span_)};
  replace(loop, halves.outer * factor + halves.inner);
  loops_[at] = {halves.outer, loops_[at].extent / factor};
  loops_.insert(loops_.begin() + at + 1, {halves.inner, factor});
  return halves;
}

Schedule Schedule::cut(const ir::Expr& loop, int64_t count) {
  const size_t at = position(loop);
  require(count <= loops_[at].extent, "the cut is past the loop's end");
  Schedule rest = *this;
  rest.replace(loop, loop + count);
  rest.loops_[at].extent -= count;
  loops_[at].extent = count;
  return rest;
}

void Schedule::narrow(const ir::Expr& loop, const ir::Expr& first, int64_t count) {
  loops_[position(loop)].extent = count;
  if (!is_int(first, 0)) replace(loop, loop + first);
}

void Schedule::reorder(const std::vector<ir::Expr>& order) {
  require(std::ranges::is_permutation(order, loops()), "the order does not name each loop once");
  std::vector<Loop> ordered;
  ordered.reserve(order.size());
  for (const ir::Expr& loop : order) ordered.push_back(loops_[position(loop)]);
  loops_ = std::move(ordered);
}

void Schedule::bind(const ir::Expr& loop, const ir::Expr& value) {
  loops_.erase(loops_.begin() + position(loop));
  replace(loop, value);
}

void Schedule::tensorize(const TensorIntrin& intrinsic) {
  Block& block = realize_.block;
  const size_t rank = block.axes.size();
  require(loops_.size() >= rank && intrinsic.description.axes.size() == rank, "the intrinsic has another rank");
  const std::vector<Loop> inner(loops_.end() - rank, loops_.end());
  std::vector<int64_t> extents;
  for (size_t axis = 0; axis < rank; ++axis) {
    for (size_t other = 0; other < rank; ++other) {
      require(ir::Analyzer().stride(realize_.values[other], inner[axis].var) == (axis == other ? 1 : 0),
              "the inner loops do not span a box");
    }
    require(intrinsic.extent(axis) == inner[axis].extent || intrinsic.extent(axis) == TensorIntrin::kAnyExtent,
            "the intrinsic has other extents");
    extents.push_back(inner[axis].extent);
  }
  auto matches = match_operands(intrinsic, block, extents);
  require(matches.has_value(), "the intrinsic computes something else");

  for (const Loop& loop : inner) bind(loop.var, ir::index_constant(0, span_));
  block.name = intrinsic.name;
  block.matches = std::move(*matches);
  std::vector<ir::Buffer> operands;
  for (const MatchBufferRegion& match : block.matches) {
    operands.push_back(match.buffer);
    for (auto* regions : {&block.reads, &block.writes}) {
      for (Region& region : *regions) {
        if (region.buffer == match.source.buffer && region.starts == match.source.starts) region = match.source;
      }
    }
  }
  block.body = intrinsic.implement(operands, span_);
}

ir::Stmt Schedule::finish(const ir::Stmt& beside) const {
  ir::Stmt nest = ir::seq({beside, {realize_, span_}});
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    nest = ir::loop(loop->var, loop->extent, std::move(nest), loop->mode);
  }
  // The parts of a cut schedule share their variables until here.
  return duplicate(nest);
}

}  // namespace tw::tile

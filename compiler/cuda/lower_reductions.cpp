#include <bit>
#include <numeric>

#include <utility>
#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/reduction.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;
using tile::FragmentLayout;
using Indices = std::vector<Expr>;

/// The destination is laid out like the source less its axis. So the threads that share a line each have a replica of
/// its total, which first takes their own elements and ends the same in all.
class Reduction {
 public:
  Reduction(const tile::Reduce& reduce, const passes::Layouts& layouts, const Span& span)
      : reduce_(reduce),
        totals_(reduce.destination),
        source_(layouts.at(reduce.source).fragment.value()),
        lines_(layouts.at(totals_).fragment.value()),
        span_(span) {}

  Stmt lower(bool has_whole_warps) const {
    const Expr identity = tile::identity_of(reduce_.op, totals_->type, span_);
    std::vector<Stmt> stmts = {in_each_register([&](const Indices& line) { return set(line, identity); }),
                               parallel(static_shape(reduce_.source), source_, [&](const Indices& at) {
                                 return add(line_of(at), reduced_term(reduce_, at, span_));
                               })};

    // What shuffles cannot reach gets a number along the axis.
    FragmentLayout parts{source_.rank, {}, lines_.registers};
    int64_t weight = 1;
    for (const FragmentLayout::Digit& digit : source_.threads) {
      if (digit.axis != reduce_.axis) {
        parts.threads.push_back(digit);
      } else {
        const bool is_lane_bit = has_whole_warps && weight < kWarpSize && std::has_single_bit<uint64_t>(weight);
        const int64_t lanes = is_lane_bit ? std::gcd(digit.extent, kWarpSize / weight) : 1;
        for (int64_t step = 1; step < lanes; step *= 2) stmts.push_back(shuffle(step * weight));
        parts.repeat_in_threads(FragmentLayout::kReplicated, lanes);
        parts.repeat_in_threads(reduce_.axis, digit.extent / lanes);
      }
      weight *= digit.extent;
    }
    if (parts.covered(reduce_.axis) > 1) stmts.push_back(through_memory(parts));
    return ir::seq(stmts);
  }

 private:
  Indices line_of(Indices at) const {
    at[reduce_.axis] = ir::index_constant(0, span_);
    return at;
  }
  Expr total(const Indices& line) const { return load(totals_, line, span_); }
  Stmt set(const Indices& line, const Expr& value) const { return {ir::Store{totals_, line, value}, span_}; }
  Stmt add(const Indices& line, const Expr& value) const { return set(line, binary(reduce_.op, total(line), value)); }

  Stmt parallel(const std::vector<int64_t>& extents, const FragmentLayout& layout,
                const std::function<Stmt(const Indices&)>& body) const {
    Indices vars;
    for (size_t axis = 0; axis < extents.size(); ++axis) vars.push_back(ir::variable("i", ir::kInt32, span_));
    return {tile::Parallel{vars, extents, body(vars), layout}, span_};
  }

  /// In every thread, even one that holds only padding. A register is named by what the first thread has in it.
  Stmt in_each_register(const std::function<Stmt(const Indices&)>& body) const {
    Indices digits;
    for (size_t n = 0; n < lines_.registers.size(); ++n) digits.push_back(ir::variable("i", ir::kInt32, span_));
    Stmt nest = body(lines_.element(ir::index_constant(0, span_), digits));
    for (size_t n = 0; n < digits.size(); ++n)
      nest = loop(digits[n], lines_.registers[n].extent, nest, ir::LoopMode::Unrolled);
    return nest;
  }

  Stmt shuffle(int64_t distance) const {
    return in_each_register([&](const Indices& line) {
      return add(line,
                 call(totals_->type, "tw_shuffle_xor", {total(line), ir::index_constant(distance, span_)}, span_));
    });
  }

  Stmt through_memory(const FragmentLayout& parts) const {
    const std::vector<int64_t> lines = static_shape(totals_);
    std::vector<int64_t> shape = lines;
    shape[reduce_.axis] = parts.covered(reduce_.axis);
    const ir::Buffer partial =
        ir::make_buffer(totals_->name + "_parts", totals_->type, shape, ir::Scope::Shared, span_);
    const auto publish = [&](const Indices& at) { return Stmt(ir::Store{partial, at, total(line_of(at))}, span_); };
    const auto gather = [&](const Indices& line) {
      const Expr part = ir::variable("part", ir::kInt32, span_);
      Indices at = line;
      at[reduce_.axis] = part + 1;
      return ir::seq(
          {set(line, load(partial, line, span_)),
           loop(part, shape[reduce_.axis] - 1, add(line, load(partial, at, span_)), ir::LoopMode::Unrolled)});
    };
    return ir::seq({{ir::Allocate{partial}, span_}, parallel(shape, parts, publish), parallel(lines, lines_, gather)});
  }

  const tile::Reduce& reduce_;
  const ir::Buffer& totals_;
  const FragmentLayout& source_;
  const FragmentLayout& lines_;
  const Span& span_;
};

}  // namespace

ir::Launch lower_reductions(ir::Launch launch, const Context& context) {
  const passes::Layouts layouts = passes::layouts_in(launch.body);
  const Stmt body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    const auto* reduce = stmt.as<tile::Reduce>();
    return reduce ? Reduction(*reduce, layouts, stmt.span()).lower(launch.threads % kWarpSize == 0) : stmt;
  });
  if (std::exchange(launch.body, body) == body) return launch;
  return passes::hoist_allocations(std::move(launch), context);
}

}  // namespace tw::cuda

#include <algorithm>

#include <utility>
#include "compiler/cpu/passes.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/elementwise.h"
#include "compiler/tile/reduction.h"

namespace tw::cpu {
namespace {

using ir::Expr;
using ir::Stmt;
using Indices = std::vector<Expr>;

class Reduction {
 public:
  Reduction(const tile::Reduce& reduce, const Span& span)
      : reduce_(reduce),
        span_(span),
        type_(tile::accumulator_type(reduce.destination->type)),
        lines_(static_shape(reduce.source)),
        length_(std::exchange(lines_[reduce.axis], 1)) {}

  Stmt lower(int lanes) const {
    if (ir::product({lines_.begin() + reduce_.axis, lines_.end()}) > 1) return side_by_side();
    return tile::in_series(tile::parallel_loop(lines_, span_, [&](const Indices& line) { return along(line, lanes); }));
  }

 private:
  Expr term(Indices line, const Expr& position) const {
    line[reduce_.axis] = position;
    return reduced_term(reduce_, line, span_);
  }

  Stmt add(const ir::Buffer& totals, const Indices& at, const Expr& value) const {
    return {ir::Store{totals, at, binary(reduce_.op, load(totals, at, span_), value)}, span_};
  }

  Stmt repeat(const char* name, int64_t count, ir::LoopMode mode, const std::function<Stmt(const Expr&)>& body) const {
    const Expr var = ir::variable(name, ir::kInt32, span_);
    return count > 0 ? loop(var, count, body(var), mode) : Stmt();
  }

  /// Neighbouring lines take the lanes of a vector.
  Stmt side_by_side() const {
    const ir::Buffer totals =
        ir::make_buffer(reduce_.destination->name + "_totals", type_, lines_, ir::Scope::Shared, span_);
    const auto add_all = [&](const Expr& step) {
      return tile::parallel_loop(lines_, span_,
                                 [&](const Indices& line) { return add(totals, line, term(line, step)); });
    };
    const auto finish = [&](const Indices& line) {
      return store_total(reduce_, line, load(totals, line, span_), span_);
    };
    return ir::seq({{ir::Allocate{totals}, span_},
                    {tile::Fill{tile::whole(totals, span_), tile::identity_of(reduce_.op, type_, span_)}, span_},
                    repeat("step", length_, ir::LoopMode::Serial, add_all),
                    tile::parallel_loop(lines_, span_, finish)});
  }

  /// A contiguous line is taken in several vectors at once, which hides the operation's latency. They are folded in
  /// halves.
  Stmt along(const Indices& line, int64_t lanes) const {
    constexpr int64_t kMostVectors = 4;
    while (lanes > length_) lanes /= 2;
    const int64_t vectors = length_ >= 2 * kMostVectors * lanes ? kMostVectors : 1;
    const int64_t width = vectors * lanes;
    const ir::Buffer totals = ir::make_buffer("totals", type_, {width}, ir::Scope::Local, span_);
    const auto across = [&](int64_t count, const std::function<Stmt(const Expr&)>& body) {
      const int64_t each = std::min(count, lanes);
      return repeat("part", count / std::max<int64_t>(each, 1), ir::LoopMode::Unrolled, [&](const Expr& part) {
        return repeat("lane", each, ir::LoopMode::Vectorized,
                      [&](const Expr& lane) { return body(part * each + lane); });
      });
    };
    const Expr zero = ir::index_constant(0, span_);
    const int64_t left = length_ % width;
    std::vector<Stmt> stmts = {
        {ir::Allocate{totals}, span_},
        across(width,
               [&](const Expr& n) {
                 return Stmt(ir::Store{totals, {n}, term(line, n)}, span_);
               }),
        repeat("step", length_ / width - 1, ir::LoopMode::Serial,
               [&](const Expr& step) {
                 return across(width,
                               [&](const Expr& n) { return add(totals, {n}, term(line, (step + 1) * width + n)); });
               }),
        across(left - left % lanes, [&](const Expr& n) { return add(totals, {n}, term(line, n + (length_ - left))); })};
    for (int64_t half = width / 2; half > 0; half /= 2) {
      stmts.push_back(across(half, [&](const Expr& n) { return add(totals, {n}, load(totals, {n + half}, span_)); }));
    }
    stmts.push_back(repeat("step", left % lanes, ir::LoopMode::Serial, [&](const Expr& n) {
      return add(totals, {zero}, term(line, n + (length_ - left % lanes)));
    }));
    stmts.push_back(store_total(reduce_, line, load(totals, {zero}, span_), span_));
    return ir::seq(stmts);
  }

  const tile::Reduce& reduce_;
  const Span& span_;
  const ir::Type type_;
  std::vector<int64_t> lines_;  ///< The source's shape, 1 long on the axis.
  const int64_t length_;
};

}  // namespace

ir::Launch lower_reductions(ir::Launch launch, const Context& context) {
  launch.body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    const auto* reduce = stmt.as<tile::Reduce>();
    return reduce ? Reduction(*reduce, stmt.span()).lower(lanes_of(context.target)) : stmt;
  });
  return launch;
}

}  // namespace tw::cpu

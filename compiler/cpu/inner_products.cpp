#include "compiler/cpu/inner_products.h"

#include <algorithm>

#include "compiler/cpu/passes.h"
#include "compiler/cpu/prefetch.h"
#include "compiler/ir/integer.h"
#include "compiler/passes/passes.h"

namespace tw::cpu {
namespace {

/// The columns of a patch. Four lanes are as far as the cheap shuffles of any vector reach.
constexpr int kAbreast = 4;

/// In each run of four lanes: the sums of the two pairs of `low`, and then of `high`.
ir::Expr pair_sums(const ir::Expr& low, const ir::Expr& high) {
  const auto every_other = [&](int first) {
    std::vector<ir::Expr> lanes;
    for (int lane = first; lane < low->type.lanes; lane += kAbreast) {
      lanes.insert(lanes.end(),
                   {extract(low, lane), extract(low, lane + 2), extract(high, lane), extract(high, lane + 2)});
    }
    return pack(std::move(lanes));
  };
  return every_other(0) + every_other(1);
}

/// The products of a few rows of `a` with four of `b`.
class InnerPatch {
 public:
  /// It is number `strip` of the `strips` that use these rows of `b`.
  InnerPatch(const InnerProducts& gemm, Patch patch, ir::Expr strip, int64_t strips, int lanes, const Span& span)
      : gemm_(gemm),
        limits_(gemm.operands),
        patch_(std::move(patch)),
        strip_(std::move(strip)),
        strips_(strips),
        lanes_(lanes),
        span_(span),
        depth_(limits_.depth ? limits_.depth : number(gemm.depth)),
        sums_(ir::make_buffer("sums", ir::kFloat32, {patch_.rows, kAbreast, lanes}, ir::Scope::Local, span)),
        totals_(ir::make_buffer("totals", ir::kFloat32, {patch_.rows, lanes}, ir::Scope::Local, span)) {}

  ir::Stmt code(const passes::Knobs& knobs) const {
    const ir::Expr step = ir::variable("depth", ir::kInt32, span_);
    const ir::Stmt clear = for_each_sum([&](const std::vector<ir::Expr>& at) {
      return ir::Store{sums_, at, constant(0, ir::kFloat32, span_)};
    });
    const ir::Stmt add = for_each_sum([&](const std::vector<ir::Expr>& at) {
      return ir::Store{sums_, at, load(sums_, at, span_) + product(at[0], at[1], step * lanes_ + at[2])};
    });
    const ir::Stmt steps(ir::For{step, depth_ / lanes_, ir::seq({add, prefetching(step, knobs.prefetch)}),
                                 ir::LoopMode::Unrolled, knobs.micro_unroll},
                         span_);
    const ir::Stmt body =
        ir::seq({{ir::Allocate{sums_}, span_},
                 {ir::Allocate{totals_}, span_},
                 clear,
                 {ir::Marked{std::string(passes::kInBoundsMark), ir::seq({steps, folding(), last_steps()})}, span_},
                 storing()});
    return limits_.rows ? guarded(less(patch_.top, limits_.rows), body) : body;
  }

 private:
  ir::Expr number(int64_t value) const { return ir::index_constant(value, span_); }
  ir::Expr index(const char* name) const { return ir::variable(name, ir::kInt32, span_); }

  /// The shorter side is the inner loop, so its factors are those that stay in registers.
  ir::Stmt for_each_sum(const std::function<ir::Store(const std::vector<ir::Expr>&)>& make) const {
    constexpr ir::LoopMode kWholly = ir::LoopMode::Unrolled;
    const std::vector at = {index("row"), index("column"), index("lane")};
    const ir::Stmt body = loop(at[2], lanes_, {make(at), span_}, ir::LoopMode::Vectorized);
    return patch_.rows < kAbreast ? loop(at[1], kAbreast, loop(at[0], patch_.rows, body, kWholly), kWholly)
                                  : loop(at[0], patch_.rows, loop(at[1], kAbreast, body, kWholly), kWholly);
  }

  /// A row past its limit repeats the last one.
  ir::Expr product(const ir::Expr& row, const ir::Expr& column, const ir::Expr& k) const {
    const auto factor = [&](const Source& source, const ir::Expr& line, const ir::Expr& limit) {
      return source.widened(limit ? binary(ir::Op::Min, line, limit - 1) : line, k, 1);
    };
    return factor(gemm_.a, patch_.top + row, limits_.rows) * factor(gemm_.b, patch_.left + column, limits_.columns);
  }

  /// Unless a number of steps ahead is given, short runs of `b` go on in the next tile, or else in the next rows; the
  /// core's own prefetchers serve long ones better. The strips share the cache lines of four rows, and so do the steps
  /// that one line lasts for.
  ir::Stmt prefetching(const ir::Expr& step, int ahead) const {
    const int64_t short_run_bytes = gemm_.has_next_step ? 1024 : 2048;
    const int64_t bytes = gemm_.b.tensor->type.bytes();
    if (ahead == 0 && gemm_.depth * bytes > short_run_bytes) return {};
    const int64_t steps_a_line = kLineBytes / (lanes_ * bytes);
    const int64_t each = ir::ceil_div(kAbreast, steps_a_line * strips_);
    const int64_t along = ahead > 0 ? int64_t{ahead} * lanes_ : gemm_.has_next_step ? gemm_.depth : 0;
    const ir::Expr left = patch_.left + (along > 0 ? 0 : kAbreast);
    const ir::Expr k = step * lanes_ + along;
    std::vector<ir::Stmt> touches;
    for (int64_t n = 0; n < each; ++n) {
      const ir::Expr column = ((strip_ * each + n) * steps_a_line + step % steps_a_line) % kAbreast;
      touches.push_back(ir::call_statement("tw_prefetch",
                                           {address(gemm_.b.tensor, gemm_.b.element(left + column, k), span_)}, span_));
    }
    return ir::seq(touches);
  }

  /// Leaves a part of each column's total in every fourth lane.
  ir::Stmt folding() const {
    const ir::Expr row = index("row");
    std::vector<ir::Stmt> body;
    const auto named = [&](const ir::Expr& value) {
      const ir::Expr var = ir::variable("parts", value->type, span_);
      body.emplace_back(ir::Let{var, value}, span_);
      return var;
    };
    const auto two_from = [&](int column) {
      const ir::Expr low = named(load(sums_, {row, number(column), number(0)}, span_, lanes_));
      return named(pair_sums(low, named(load(sums_, {row, number(column + 1), number(0)}, span_, lanes_))));
    };
    const ir::Expr low = two_from(0);
    const ir::Expr all = pair_sums(low, two_from(2));
    body.emplace_back(ir::Store{totals_, {row, number(0)}, all}, span_);
    return loop(row, patch_.rows, ir::seq(body), ir::LoopMode::Unrolled);
  }

  /// Those that fill no vector.
  ir::Stmt last_steps() const {
    const ir::Expr step = index("depth");
    const std::vector at = {index("row"), index("column")};
    const ir::Expr term = product(at[0], at[1], depth_ / lanes_ * lanes_ + step);
    const ir::Stmt add(ir::Store{totals_, at, load(totals_, at, span_) + term}, span_);
    return {
        ir::For{step, depth_ % lanes_, loop(at[0], patch_.rows, loop(at[1], kAbreast, add, ir::LoopMode::Vectorized))},
        span_};
  }

  ir::Stmt storing() const {
    const ir::Expr row = index("row");
    const ir::Expr column = index("column");
    ir::Expr total = load(totals_, {row, column}, span_);
    for (int lane = kAbreast; lane < lanes_; lane += kAbreast)
      total = total + load(totals_, {row, column + lane}, span_);
    const std::vector<ir::Expr> place = matrix_element(gemm_.c, patch_.top + row, patch_.left + column);
    const ir::Expr added = load(gemm_.c.buffer, place, span_) + total;
    ir::Stmt store(
        ir::Store{gemm_.c.buffer, place, limits_.summation ? select(limits_.summation->is_first, total, added) : added},
        span_);
    if (limits_.columns) store = guarded(less(patch_.left + column, limits_.columns), store);
    const ir::Stmt line = loop(column, kAbreast, store, ir::LoopMode::Vectorized);
    return loop(row, patch_.rows, limits_.rows ? guarded(less(patch_.top + row, limits_.rows), line) : line,
                ir::LoopMode::Unrolled);
  }

  const InnerProducts& gemm_;
  const Cover::Operands& limits_;
  Patch patch_;
  ir::Expr strip_;
  int64_t strips_;
  int lanes_;
  const Span& span_;
  ir::Expr depth_;
  ir::Buffer sums_;
  ir::Buffer totals_;
};

}  // namespace

bool fits_inner_products(int64_t columns, int64_t depth, const Target& target) {
  return columns % kAbreast == 0 && depth >= lanes_of(target);
}

bool repays_inner_products(const Source& b, int64_t rows, int64_t depth, const Target& target) {
  // Transposing costs the same for any number of rows, while adding up lanes costs each row the same for any depth.
  constexpr int64_t kFewRows = 16;
  const int bits = b.tensor->type.bits;
  const int64_t most_rows = bits == 32 ? 96 : bits == 16 ? 32 : 6;  // Each strip converts a narrower `b` anew.
  const int64_t steps = depth / lanes_of(target);
  return rows <= std::min({4 * steps, kFewRows + steps, most_rows});
}

ir::Stmt inner_products(const InnerProducts& gemm, const Context& context, const Span& span) {
  // Beside the sums, the registers hold the shorter side's factors and one more. The strips differ by one row at most.
  const int most_rows = context.target.vector_registers / (kAbreast + 1);
  const int wished_rows = context.knobs.micro_rows;
  const int64_t strips = ir::ceil_div(gemm.rows, wished_rows > 0 ? std::min(wished_rows, most_rows) : most_rows);
  const int64_t height = gemm.rows / strips;
  const int64_t taller = gemm.rows % strips;
  const int64_t groups = gemm.columns / kAbreast;
  const ir::Expr group = ir::variable("jo", ir::kInt32, span);
  const auto run = [&](int64_t first, int64_t count, int64_t top, int64_t rows) {
    if (count == 0) return ir::Stmt();
    const ir::Expr strip = ir::variable("io", ir::kInt32, span);
    const InnerPatch patch(gemm, {strip * rows + top, group * kAbreast, rows, kAbreast}, strip + first, strips,
                           lanes_of(context.target), span);
    return loop(strip, count, patch.code(context.knobs));
  };
  const Cover::Operands& operands = gemm.operands;
  ir::Stmt body = ir::seq({run(0, taller, 0, height + 1), run(taller, strips - taller, taller * (height + 1), height)});
  if (operands.columns) body = guarded(less(group * kAbreast, operands.columns), body);
  ir::Stmt products = loop(group, groups, ir::seq({prefetch_shares(operands.prefetches, group, groups), body}));
  if (!operands.summation) return products;
  const ir::Expr zero = ir::index_constant(0, span);
  return ir::seq({products, operands.summation->finish({zero, zero, gemm.rows, gemm.columns}, gemm.c.buffer, span)});
}

}  // namespace tw::cpu

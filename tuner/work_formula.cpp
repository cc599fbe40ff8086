#include "tuner/work_formula.h"

#include <fmt/core.h>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/sizes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/operations.h"

namespace tw::tuner {
namespace {

/// Empty stands for none.
std::string joined(const std::string& a, const std::string& b, char operation) {
  return a.empty() || b.empty() ? a + b : fmt::format("{} {} {}", a, b, operation);
}

/// For a count of tiles that was rounded up, the elements that they hold, and a few more for starting each; else empty.
std::string live_elements(const ir::Expr& count) {
  constexpr int kForTheFirstTile = 2;
  constexpr int kForAnother = 8;  // It reads the other operand again.
  const std::optional<int64_t> tile = count->op == ir::Op::FloorDiv ? as_int(count->args[1]) : std::nullopt;
  if (!tile) return {};
  const ir::Linear size = ir::Analyzer().linear(count->args[0] - (*tile - 1));
  if (size.offset != 0 || size.terms.empty()) return {};
  const ir::Linear rest{size.terms, kForTheFirstTile - kForAnother};
  return fmt::format("{} {} * {} +", to_formula(count), kForAnother,
                     to_formula(rest.to_expr(count->type, count->span)));
}

class TripCounter final : public ir::Visitor {
 public:
  using Visitor::visit;
  explicit TripCounter(bool skips_padding) : skips_padding_(skips_padding) {}

  /// Empty if it does not follow the sizes.
  std::string enter(const ir::Expr& counter, const ir::Expr& extent) {
    const ir::Expr length = substitute(extent, known_);
    if (as_int(length) || follows_sizes(length)) known_[counter.get()] = length / 2;
    if (!follows_sizes(length)) return {};
    const std::string live = skips_padding_ ? live_elements(length) : "";
    return live.empty() ? to_formula(length) : live;
  }

  void visit(const ir::Stmt& stmt) override {
    if (!stmt) return;
    if (const auto* let = stmt.as<ir::Let>(); let && let->value->type.is_index()) {
      const ir::Expr value = substitute(let->value, known_);
      if (as_int(value) || follows_sizes(value)) known_[let->var.get()] = value;
    }
    std::string own;
    if (const auto* loop = stmt.as<ir::For>()) own = enter(loop->var, loop->extent);
    if (const auto* loop = stmt.as<tile::Pipelined>()) own = enter(loop->var, loop->extent);
    const std::string before = std::exchange(trips, {});
    Visitor::visit(stmt);
    trips = joined(before, joined(own, trips, '*'), '+');
  }

  std::string trips;

 private:
  bool skips_padding_;
  ir::Substitution known_;
};

}  // namespace

std::string work_formula(const ir::Module& traced, const Target& target) {
  std::string work;
  for_each_stmt(whole_program(traced).body, [&](const ir::Stmt& stmt) {
    const auto* launch = stmt.as<ir::Launch>();
    if (!launch) return;
    const bool skips_padding = !target.is_cuda() && tile::has_gemm(launch->body);
    TripCounter counter(skips_padding);
    std::string blocks;
    std::string elements;
    for (size_t axis = 0; axis < launch->grid.size(); ++axis) {
      elements = joined(elements, counter.enter(launch->block_vars[axis], launch->grid[axis]), '*');
      blocks = joined(blocks, to_formula(launch->grid[axis]), '*');
    }
    std::string waves = blocks;
    if (target.processors > 1) waves += fmt::format(" {} + {} //", target.processors - 1, target.processors);
    if (skips_padding && !elements.empty()) {
      // Scaled, so that the division loses little.
      waves = target.processors > 1 ? fmt::format("{} 64 * {} // {} *", elements, blocks, waves) : elements;
    }
    counter.visit(launch->body);
    // What a block does outside its loops counts as half a trip.
    work = joined(work, joined(waves, counter.trips.empty() ? "" : counter.trips + " 2 * 1 +", '*'), '+');
  });
  return work.empty() ? "1" : work;
}

}  // namespace tw::tuner

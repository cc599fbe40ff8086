#include "tuner/work_formula.h"

#include <fmt/core.h>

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

class TripCounter final : public ir::Visitor {
 public:
  using Visitor::visit;

  /// Empty if it does not follow the sizes.
  std::string enter(const ir::Expr& counter, const ir::Expr& extent) {
    const ir::Expr length = substitute(extent, known_);
    if (as_int(length) || follows_sizes(length)) known_[counter.get()] = length / 2;
    return follows_sizes(length) ? to_formula(length) : "";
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
  ir::Substitution known_;
};

}  // namespace

std::string work_formula(const ir::Module& traced, const Target& target) {
  std::string work;
  for_each_stmt(whole_program(traced).body, [&](const ir::Stmt& stmt) {
    const auto* launch = stmt.as<ir::Launch>();
    if (!launch) return;
    TripCounter counter;
    std::string waves;
    for (size_t axis = 0; axis < launch->grid.size(); ++axis) {
      counter.enter(launch->block_vars[axis], launch->grid[axis]);
      waves = joined(waves, to_formula(launch->grid[axis]), '*');
    }
    if (target.processors > 1) waves += fmt::format(" {} + {} //", target.processors - 1, target.processors);
    counter.visit(launch->body);
    // What a block does outside its loops counts as half a trip.
    work = joined(work, joined(waves, counter.trips.empty() ? "" : counter.trips + " 2 * 1 +", '*'), '+');
  });
  return work.empty() ? "1" : work;
}

}  // namespace tw::tuner

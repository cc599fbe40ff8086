#include <algorithm>
#include <numeric>

#include "compiler/cuda/passes.h"
#include "compiler/ir/calls.h"
#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

/// A loop that touches no fragment needs no unrolling, and gets none past this many accesses.
constexpr int64_t kMostUnrolledAccesses = 32;

Stmt store_only_if(const Expr& condition, const Stmt& stmt) {
  const auto* store = stmt.as<ir::Store>();
  return store && is_in_memory(store->buffer) ? guarded(condition, stmt) : stmt;
}

/// How many of a thread's first registers are neighbours that one access to memory can move.
int64_t vector_length(const tile::FragmentLayout& layout, const std::vector<ir::Buffer>& buffers) {
  if (layout.registers.empty() || layout.registers[0].stride != 1 || std::ranges::none_of(buffers, is_in_memory))
    return 1;
  int64_t length = layout.registers[0].extent;
  for (const ir::Buffer& buffer : buffers) {
    if (is_in_memory(buffer)) length = std::gcd(length, kVectorBytes / buffer->type.bytes());
  }
  return length;
}

Stmt partition(const tile::Parallel& parallel, const Expr& thread, const Span& span) {
  const tile::FragmentLayout& layout = parallel.layout.value();
  const std::vector<ir::Buffer> buffers = tile::effects_of(parallel.body).touched();
  const int64_t lanes = vector_length(layout, buffers);
  const Expr lane = ir::variable("lane", ir::kInt32, span);
  std::vector<Expr> counters;
  counters.reserve(layout.registers.size());
  for (const auto& digit : layout.registers)
    counters.push_back(ir::variable(parallel.vars[digit.axis]->name, ir::kInt32, span));
  std::vector<Expr> digits = counters;
  if (!digits.empty()) digits[0] = digits[0] * lanes + lane;

  const std::vector<Expr> iteration = layout.element(thread, digits);
  ir::Substitution values;
  Expr is_real = ir::int_constant(1, ir::kBool, span);
  for (size_t axis = 0; axis < iteration.size(); ++axis) {
    values[parallel.vars[axis].get()] = iteration[axis];
    is_real = both(is_real, less(iteration[axis], parallel.extents[axis]));
  }
  const Expr is_first = layout.is_first_replica(thread);
  const Stmt body = rewrite_stmts(parallel.body, [&](const Stmt& stmt) {
    return stmt.as<ir::Print>() ? guarded(is_first, stmt) : store_only_if(is_first, stmt);
  });

  const bool unrolls = layout.register_count() / lanes <= kMostUnrolledAccesses ||
                       std::ranges::count(buffers, ir::Scope::Fragment, &ir::BufferNode::scope) > 0;
  Stmt nest = loop(lane, lanes, guarded(is_real, substitute(body, values)), ir::LoopMode::Vectorized);
  for (size_t n = 0; n < counters.size(); ++n) {
    nest = loop(counters[n], layout.registers[n].extent / (n == 0 ? lanes : 1), nest,
                unrolls ? ir::LoopMode::Unrolled : ir::LoopMode::Serial);
  }
  return guarded(less(thread, layout.thread_count()), nest);
}

class Partitioner : public ir::Mutator {
 public:
  explicit Partitioner(Expr thread) : thread_(std::move(thread)) {}
  Expr mutate(const Expr& expr) override { return expr; }

  Stmt mutate(const Stmt& stmt) override {
    if (const auto* parallel = stmt.as<tile::Parallel>()) return partition(*parallel, thread_, stmt.span());
    if (stmt.as<ir::Evaluate>() && atomic_of(stmt)) return guarded(equals(thread_, 0), stmt);
    if (atomic_of(stmt)) throw Error(stmt.span(), "an atomic whose old value is used must stand in a parallel loop");
    return stmt.as<ir::Store>() ? store_only_if(equals(thread_, 0), stmt) : Mutator::mutate(stmt);
  }

 private:
  Expr thread_;
};

}  // namespace

ir::Launch partition_among_threads(ir::Launch launch, const Context& /*context*/) {
  launch.body = Partitioner(launch.thread_var).mutate(launch.body);
  return launch;
}

}  // namespace tw::cuda

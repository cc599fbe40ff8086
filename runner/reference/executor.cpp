#include "runner/reference/executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "compiler/source/error.h"
#include "runner/reference/copy.h"
#include "runner/reference/reduce.h"

namespace tw::reference {

using Kind = Step::Kind;

void Executor::run_block(const Grid& grid, int64_t block) {
  machine_.start_block(grid, block);
  if (grid.threads == 1) {
    run(grid.body);
    return;
  }
  Threads threads(grid.threads);
  std::iota(threads.begin(), threads.end(), 0);
  flows_.assign(grid.threads, Flow::Next);
  run_together(grid.body, std::move(threads));
}

Flow Executor::run(const Steps& steps) {
  for (const Step& step : steps) {
    if (const Flow flow = run(step); flow != Flow::Next) return flow;
  }
  return Flow::Next;
}

Flow Executor::run(const Step& step) {
  machine_.spend(step.work, step.span);
  switch (step.kind) {
    case Kind::Let: machine_.variable(step.slot) = machine_.value(step.value); break;
    case Kind::Allocate: machine_.allocate(step.slot); break;
    case Kind::Store: {
      if (step.value.special == Special::Reinterpret) {
        const uint64_t bits = machine_.bits(step.value);
        if (const auto index = machine_.locate(step.place)) machine_.store_bits(step.place.slot, *index, bits);
        break;
      }
      const Value value = machine_.value(step.value);
      if (const auto index = machine_.locate(step.place)) machine_.store(step.place.slot, *index, value);
      break;
    }
    case Kind::If: return run(machine_.integer(step.value) != 0 ? step.body : step.otherwise);
    case Kind::For: run_for(step); break;
    case Kind::While: run_while(step); break;
    case Kind::Break: return Flow::Break;
    case Kind::Continue: return Flow::Continue;
    case Kind::Parallel: run_parallel(step, std::array<int64_t, 1>{0}); break;
    case Kind::Copy: run_copy(machine_, step); break;
    case Kind::Fill: run_fill(machine_, step); break;
    case Kind::Gemm: gemm_.run(machine_, step); break;
    case Kind::Reduce:
    case Kind::Scan: run_reduce_or_scan(machine_, step); break;
    case Kind::Trap: machine_.trap(step); break;
    case Kind::Print: machine_.print(step); break;
  }
  return Flow::Next;
}

void Executor::count_trip(const Step& loop, int64_t trip) {
  constexpr int64_t kMostWhileTrips = int64_t{1} << 24;
  machine_.spend(loop.work, loop.span);
  if (loop.kind == Kind::While && trip == kMostWhileTrips) {
    throw Error(loop.span, fmt::format("this loop has not ended after {} trips", trip));
  }
}

void Executor::run_for(const Step& loop) {
  const int64_t extent = machine_.integer(loop.value);
  for (int64_t trip = 0; trip < extent; ++trip) {
    count_trip(loop, trip);
    machine_.variable(loop.slot).integer = trip;
    if (run(loop.body) == Flow::Break) return;
  }
}

void Executor::run_while(const Step& loop) {
  for (int64_t trip = 0; machine_.integer(loop.value) != 0; ++trip) {
    count_trip(loop, trip);
    if (run(loop.body) == Flow::Break) return;
  }
}

void Executor::run_parallel(const Step& loop, std::span<const int64_t> threads) {
  std::vector<int64_t> point(loop.vars.size());
  for (size_t turn = 0;; turn = turn + 1 < threads.size() ? turn + 1 : 0) {
    machine_.spend(loop.work, loop.span);
    machine_.switch_to_thread(threads[turn]);
    for (size_t axis = 0; axis < point.size(); ++axis) machine_.variable(loop.vars[axis]).integer = point[axis];
    run(loop.body);
    size_t axis = point.size();
    for (; axis > 0 && ++point[axis - 1] == loop.extents[axis - 1]; --axis) point[axis - 1] = 0;
    if (axis == 0) return;
  }
}

void Executor::run_together(const Steps& steps, Threads threads) {
  for (const Step& step : steps) {
    std::erase_if(threads, [&](int64_t thread) { return flows_[thread] != Flow::Next; });
    if (threads.empty()) return;
    run_together(step, threads);
  }
}

void Executor::run_together(const Step& step, const Threads& threads) {
  if (step.kind == Kind::Store) return store_together(step, threads);
  if (step.kind == Kind::If) return branch_together(step, threads);
  if (step.kind == Kind::For || step.kind == Kind::While) return loop_together(step, threads);
  if (step.kind == Kind::Parallel) return run_parallel(step, threads);
  for (const int64_t thread : std::span(threads).first(is_collective(step) ? 1 : threads.size())) {
    machine_.switch_to_thread(thread);
    flows_[thread] = run(step);
  }
}

bool Executor::is_collective(const Step& step) const {
  const auto is_local = [&](int buffer) { return machine_.slot(buffer).buffer->scope == ir::Scope::Local; };
  if (step.kind == Kind::Print) return machine_.line(step).is_once_a_block;
  if (step.kind == Kind::Allocate) return !is_local(step.slot);
  return !step.boxes.empty() &&
         std::none_of(step.boxes.begin(), step.boxes.end(), [&](const Box& box) { return is_local(box.buffer); });
}

// All threads read before any writes, so `total[0] += x` on a fragment, of which each has a replica, adds x once.
void Executor::store_together(const Step& store, const Threads& threads) {
  machine_.spend(store.work * std::ssize(threads), store.span);
  std::vector<std::pair<Value, std::optional<int64_t>>> writes;
  writes.reserve(threads.size());
  for (const int64_t thread : threads) {
    machine_.switch_to_thread(thread);
    const Value value = machine_.value(store.value);
    writes.emplace_back(value, machine_.locate(store.place));
  }
  for (size_t n = 0; n < threads.size(); ++n) {
    machine_.switch_to_thread(threads[n]);
    if (writes[n].second) machine_.store(store.place.slot, *writes[n].second, writes[n].first);
  }
}

void Executor::branch_together(const Step& branch, const Threads& threads) {
  machine_.spend(branch.work * std::ssize(threads), branch.span);
  Threads taken;
  Threads others;
  for (const int64_t thread : threads) {
    machine_.switch_to_thread(thread);
    (machine_.integer(branch.value) != 0 ? taken : others).push_back(thread);
  }
  run_together(branch.body, std::move(taken));
  run_together(branch.otherwise, std::move(others));
}

void Executor::loop_together(const Step& loop, Threads threads) {
  std::vector<int64_t> extents(flows_.size());
  for (int64_t trip = 0; !threads.empty(); ++trip) {
    std::erase_if(threads, [&](int64_t thread) {
      count_trip(loop, trip);
      machine_.switch_to_thread(thread);
      if (std::exchange(flows_[thread], Flow::Next) == Flow::Break) return true;
      if (loop.kind == Kind::While) return machine_.integer(loop.value) == 0;
      if (trip == 0) extents[thread] = machine_.integer(loop.value);
      machine_.variable(loop.slot).integer = trip;
      return trip >= extents[thread];
    });
    run_together(loop.body, threads);
  }
}

}  // namespace tw::reference

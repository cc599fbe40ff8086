#pragma once

#include <span>
#include <vector>

#include "runner/reference/gemm.h"
#include "runner/reference/machine.h"

namespace tw::reference {

/// How a thread left some steps.
enum class Flow : uint8_t { Next, Break, Continue };

/// Runs the steps of a block.
///
/// The threads of a block that asks for its thread index go in lockstep, which puts a barrier after every statement.
/// Any other block is run by one thread.
class Executor {
 public:
  explicit Executor(Machine& machine) : machine_(machine) {}

  void run_block(const Grid& grid, int64_t block);

 private:
  using Threads = std::vector<int64_t>;

  // As the machine's current thread.
  Flow run(const Steps& steps);
  Flow run(const Step& step);
  void run_for(const Step& loop);
  void run_while(const Step& loop);
  /// Deals the iterations out to `threads` in turn.
  void run_parallel(const Step& loop, std::span<const int64_t> threads);
  void count_trip(const Step& loop, int64_t trip);

  // In lockstep. A thread that jumps has its entry in `flows_` set, and sits out until its loop resets that.
  void run_together(const Steps& steps, Threads threads);
  void run_together(const Step& step, const Threads& threads);
  void store_together(const Step& store, const Threads& threads);
  void branch_together(const Step& branch, const Threads& threads);
  void loop_together(const Step& loop, Threads threads);
  bool is_collective(const Step& step) const;

  Machine& machine_;
  GemmUnit gemm_;
  std::vector<Flow> flows_;
};

}  // namespace tw::reference

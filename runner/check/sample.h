#pragma once

#include <optional>
#include <vector>

#include "runner/check/answer.h"
#include "runner/check/block_order.h"
#include "runner/check/workspace.h"

namespace tw::check {

/// A part of a kernel that can be interpreted alone, given the final contents of the tensors that earlier parts write.
struct Stage {
  std::optional<size_t> launch;  ///< Whose blocks may be sampled; nothing for the whole kernel.
  std::vector<size_t> earlier;   ///< The params that it reads and an earlier stage writes.
  std::vector<size_t> written;
  bool accumulates =
      false;  ///< Whether it updates a tensor atomically, so that an element may owe something to any block.
};

/// A stage for each launch, whatever they write.
std::vector<Stage> stages_of(const ir::Function& function);

/// A stage for each launch. Nothing if a launch writes a tensor that an earlier one used, whose contents in between
/// could then not be had from a finished run.
std::optional<std::vector<Stage>> split_into_stages(const ir::Function& function);

/// For each param.
using Tolerances = std::vector<Tolerance>;

/// An exact run of some blocks of a stage.
class Sample {
 public:
  /// `before` are the params as the stage finds them. Runs as many blocks as it takes to measure tolerances.
  Sample(const ir::Function& function, const Stage& stage, std::vector<tensors::TensorView> before,
         const AnswerOptions& options);

  /// Sets the tolerances of the tensors that the stage writes, given those of earlier stages and the greatest magnitude
  /// in each tensor, where that is known.
  void measure(const reference::Jitter& jitter, const std::vector<double>& largest, Tolerances& tolerances) const;

  /// Runs more blocks, and compares all that the sample wrote with a whole run's results.
  std::optional<Mismatch> verify(const Workspace& results, const Tolerances& tolerances);

  /// The same for a stage that accumulates: compares with a plain run of the same blocks. Throws Error if that fails.
  std::optional<Mismatch> verify_alone(const Tolerances& tolerances);

  const std::optional<ir::Trap>& failed_assert() const { return interpreter_.failed_assert(); }
  Workspace take_results() { return std::move(exact_); }

 private:
  struct Tally {
    size_t seen = 0;      ///< Elements written.
    int64_t numbers = 0;  ///< Those of them that are finite and not 0.
  };

  bool run_next_block();
  void run_more_blocks();
  double writers_of_an_element(size_t param) const;
  void update_tallies();
  int64_t fewest_numbers() const;
  int64_t jittered_runs() const;
  Workspace run_jittered(const reference::Jitter& jitter, const Tolerances& tolerances) const;

  const ir::Function& function_;
  const Stage& stage_;
  const AnswerOptions& options_;
  std::vector<tensors::TensorView> before_;
  Workspace exact_;
  reference::Interpreter interpreter_;
  std::optional<BlockOrder> order_;
  std::vector<int64_t> blocks_;
  std::vector<Tally> tallies_;  ///< For each param that the stage writes.
};

}  // namespace tw::check

#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/source/error.h"
#include "runner/device.h"
#include "tuner/job.h"

namespace tw::tuner {

/// How many configs in a row the rules may reject while a plan looks for one.
inline constexpr uint64_t kRejectionsInPlanning = 10'000;

/// The config that a problem's answer is made with.
struct Reference {
  Arguments config;    ///< It leaves out the names that take the kernel's defaults.
  std::string answer;  ///< The answer's hash.
  std::string source;
  std::vector<tensors::Parameter> params;
  std::set<std::string> read_first;     ///< The tensors whose first contents it uses.
  std::set<std::string> compared;       ///< The outputs that candidates must match.
  std::vector<ir::Buffer> undescribed;  ///< Its tensors of indices, offsets or lengths that the job leaves random.
  std::set<std::string> allocated;      ///< Its tensors from T.alloc_global, which stand last.
};

/// One problem of a job, ready to tune.
struct Plan {
  language::Kernel kernel;
  Arguments problem;
  Space space;
  Settings settings;
  runner::ProblemOptions data;
  std::string data_hash;
  /// The kernel's defaults; else the first config that the rules and the kernel accept, if one is soon found.
  std::optional<Reference> reference;
  /// Whether the space was derived from the kernel. `settings` then holds its axes and rules.
  bool derived = false;
  /// For a derived space, its config with the kernel's defaults, and likely values where there are none.
  Arguments start;
  /// Of the job's data as it was written: its descriptions of inputs, and its tolerances.
  Arguments written_inputs;
  Arguments written_tolerances;

  /// What the compiler takes for a config.
  Arguments arguments(const Arguments& config) const;
};

/// A plan for each problem. Nothing is built or run. Throws Error for bad input, which includes an Error that leaves
/// no config to run: in a large space, that is judged from a sample.
std::vector<Plan> make_plans(const Job& job, const runner::Device& device, runner::Interruption interruption = {});

/// Offers the first few configs that the rules and the kernel accept, in order, until `accept` takes one.
void offer_references(const Plan& plan, const Target& target, runner::Interruption interruption,
                      const std::function<bool(const Reference&)>& accept);

Reference make_reference(const Plan& plan, const Arguments& config, const language::TracedKernel& traced);

/// A line on a derived space: its axes, and how to edit it or do without.
std::string describe_derived(const Plan& plan);

/// Names the reference's undescribed tensors, if it has any.
std::optional<Warning> undescribed_warning(const Plan& plan);

/// The job's strategy; else exhaustive where the budget covers the space, and the model where it may not.
std::string strategy_of(const Plan& plan);

}  // namespace tw::tuner

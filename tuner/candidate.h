#pragma once

#include <exception>
#include <memory>

#include "results/records.h"
#include "tuner/plan.h"

namespace tw::tuner {

/// A config on its way to becoming a trial.
struct Candidate {
  Arguments config;
  std::shared_ptr<const CompiledKernel> compiled;  ///< Null if it failed, as `trial.outcome` says, or was recalled.
  std::exception_ptr error;                        ///< Set if it failed with an Error that is no Unfit.
  Findings findings;
  results::Trial trial;           ///< As far as it is known. The outcome has no key yet.
  std::set<std::string> scratch;  ///< The tensors that `require_same_tensors` let differ.
};

/// As `Trial::path`.
std::string stored_path(const language::Kernel& kernel);

/// With what is known before its code is generated.
Candidate blank_candidate(const Plan& plan, const Arguments& config);

/// Whether the dumps that pass configs ask for are written. Each candidate's go to a folder of its own.
enum class Dumps { Written, Skipped };

/// Generates a config's code. A failure is part of the result, but for passes::DumpFailure. May be called from many
/// threads.
Candidate generate_candidate(const Plan& plan, const runner::Device& device, const Arguments& config,
                             Dumps dumps = Dumps::Written);

/// The reason of a trial that failed the assert with this report, such as "device assert at gemm.py:12".
std::string assert_reason(const Candidate& candidate, const std::string& report);

/// Fails a candidate whose tensors are not those of the answer, but for the shapes of scratch tensors.
void require_same_tensors(Candidate& candidate, const Reference& reference);

}  // namespace tw::tuner

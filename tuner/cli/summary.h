#pragma once

#include <string>
#include <utility>

#include "results/report/wording.h"
#include "tuner/tuning.h"

// Results as text for people, and as JSON for scripts.
namespace tw::tuner::cli {

using results::format_time;

/// How many of the best configs a summary lists.
inline constexpr size_t kSummaryRows = 10;

double tflops(int64_t flops, double time_us);
/// The word for JSON, and the sentence for people.
std::pair<std::string, std::string> words_for(Ending ending);
/// Why no config passed, or why none may win; empty otherwise.
std::string verdict(const TuningResult& result);

/// "12 ok, 3 pruned".
std::string format_counts(const Scoreboard& board);
/// "cpu (Some CPU, 512-bit vectors, 8 threads)".
std::string describe(const runner::DeviceInfo& device);
/// "168 registers, no spills and 96 KiB of shared memory; an SM holds 2 blocks, 25% occupancy".
std::string describe(const results::Resources& resources);
std::string describe_config(const Arguments& config);
/// "gemm.py:gemm with K=64 M=64 N=64".
std::string describe_problem(const Plan& plan);

/// The keys "config", "time_us", "spread" and "tflops".
Literal::Dict timing_json(const Arguments& config, double time_us, double spread, int64_t flops);

/// An object, or null if there are none.
Literal readings_json(const results::Readings& readings);

/// An object with the members' names as keys, or null.
Literal resources_json(const std::optional<results::Resources>& resources);

/// The table of the best configs, how they were checked, and the failures by cause.
std::string summary_text(const Plan& plan, const runner::DeviceInfo& device, const TuningResult& result);
Literal summary_json(const Plan& plan, const runner::DeviceInfo& device, const TuningResult& result);

}  // namespace tw::tuner::cli

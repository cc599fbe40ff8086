#pragma once

#include <array>
#include <string_view>

#include "tuner/cli/commands.h"

namespace tw::tuner::cli {

/// The groups of flags that a command takes.
enum Takes : unsigned {
  kKernel = 1 << 0,
  kSearch = 1 << 1,
  kTensors = 1 << 2,
  kEmit = 1 << 3,
  kReplay = 1 << 4,
  kPlan = 1 << 5,
  kTimes = 1 << 6,
  kProfiles = 1 << 7,
  kBench = 1 << 8,
  kSelect = 1 << 9,
  kReport = 1 << 10,
  kThreshold = 1 << 11,
  kRetune = 1 << 12,
  kExport = 1 << 13,
  kNearest = 1 << 14,
  kCompiles = kSearch | kTensors | kEmit
};

struct Operands {
  std::string_view usage;
  size_t least = 0;
  size_t most = 0;
  std::string_view lack;  ///< What to say of too few.
};

inline constexpr Operands kJobs = {" JOB.json...|KERNEL", 1, SIZE_MAX, "no job or kernel was given"};
inline constexpr Operands kOneKernel = {" KERNEL", 1, 1, "no kernel was given"};

struct CommandRow {
  std::string_view name;
  Reply (*run)(const Flags&);
  Operands operands;
  unsigned takes;
  std::string_view summary;
  std::string_view examples;
};

// clang-format off
inline constexpr std::array kCommands = {
    CommandRow{"tune", run_tune, kJobs, kKernel | kSearch | kTimes | kProfiles,
               "Search, check, time and store configs; print the winners", R"(
  tune search-spaces/gemm.json
  tune gemm.py --set M=1024 --set N=1024 --set K=1024 --budget 40
  tune gemm.py:gemm --set M=1024 --set N=1024 --set K=1024 --space block_M=64,128 --space compiler.unroll=1,2,4
  tune job.json --device cpu --threads 1 --budget 20 --where 'block_M <= block_N'
  tune job.json --device cuda:all --counters
  mpirun -n 16 --bind-to none tune job.json)"},
    CommandRow{"check", run_check, kJobs, kKernel | kSearch, "Compile and check every config; time nothing", R"(
  tune check job.json
  tune check gemm.py --set M=100 --set N=70 --set K=50 --space block_K=16,32
  tune check gather.py --set n=100 --input 'Index={"range": [0, "n - 1"]}')"},
    CommandRow{"plan", run_plan, kJobs, kKernel | kSearch | kTimes | kPlan,
               "Count the legal configs, say why the others are not, and estimate the time; run nothing", R"(
  tune plan job.json --target sm_90a --list
  tune plan gemm.py --set M=1024 --set N=1024 --set K=1024 -o job.json)"},
    CommandRow{"exec", run_exec, kOneKernel, kKernel | kTensors, "Run one config on .npy files", R"(
  tune exec gemm.py --set M=64 --set N=64 --set K=64 --input A=a.npy --input B=b.npy --output C=c.npy)"},
    CommandRow{"compile", run_compile, kOneKernel, kKernel | kEmit,
               "Print or save what the compiler makes of one config", R"(
  tune compile gemm.py --set M=4096 --set N=4096 --set K=4096 --target sm_90a
  tune compile gemm.py --set M=4096 --set N=4096 --set K=4096 --target sm_80 --emit binary -o gemm.cubin)"},
    CommandRow{"best", run_best, kOneKernel, kKernel | kNearest, "Print the stored winner for a problem", R"(
  tune best gemm.py --set M=1024 --set N=1024 --set K=1024 --json
  tune best gemm.py --set M=1000 --set N=1024 --set K=1024 --nearest)"},
    CommandRow{"bench", run_bench, kJobs, kKernel | kSearch | kTimes | kBench,
               "Time the stored winners again, beside their baselines", R"(
  tune bench search-spaces/gemm.json
  tune bench job.json --benchmark_filter=M=4096 --benchmark_repetitions=20 --benchmark_out=bench.json
  tune bench softmax.py:fused --set rows=1024 --set columns=4096 --baseline softmax.py:plain)"},
    CommandRow{"report", run_report, {}, kSelect | kReport,
               "Write what the store holds as HTML, Markdown, CSV, JSON or T4", R"(
  tune report -o report.html
  tune report --kernel gemm --set dtype=float16 -o gemm.md
  tune report -o results.t4.json)"},
    CommandRow{"reproduce", run_reproduce, {" REPORT.json", 1, 1, "no report was given"}, kThreshold | kRetune,
               "Measure a report's figures again, and say which hold", R"(
  tune reproduce report.json
  tune reproduce report.json --retune --threshold 10%)"},
    CommandRow{"compare", run_compare, {" OLD.db NEW.db", 2, 2, "it takes two stores to compare"}, kSelect | kThreshold,
               "Compare two stores' winners; exit 1 on a regression", R"(
  tune compare main.db branch.db --threshold 3%)"},
    CommandRow{"export", run_export, {}, kSelect | kExport,
               "Write the winners as a bundle for libtilewright, a JSON table or a C++ header", R"(
  tune export -o kernels.twb
  tune export -o kernels.twb --kernel gemm --dynamic M=1,8192 --max-kernels 4
  tune export -o tuned.h)"},
    CommandRow{"replay", run_replay, {" SPACE...", 1, SIZE_MAX, "no measured space was given"}, kReplay,
               "Score a strategy on spaces that were measured in full", R"(
  tune replay gemm-A100.csv --budget 50 --seeds 20
  tune replay cache.json --budget 25,50,100 --prior other-gpu.json --json)"},
    CommandRow{"merge", run_merge, {" INTO.db FROM.db...", 2, SIZE_MAX, "no store to merge from was given"}, 0,
               "Add the trials of other stores to one", R"(
  tune merge all.db node1.db node2.db)"},
    CommandRow{"devices", run_devices, {}, 0, "List the devices that can run kernels", R"(
  tune devices --json)"}};
// clang-format on

}  // namespace tw::tuner::cli

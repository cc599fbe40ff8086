#include <cstring>

#include "runner/cuda/metric_plan.h"
#include "tests/runner/cuda/on_gpu.h"

namespace tw::runner {
namespace {

using test::OnGpu;
using test::ScopedVariable;

constexpr double kColdKernelNanoseconds = test::kBlocks * stand_in::kBlockNanoseconds;

/// On the stand-in, a metric's value is the time of the kernels in the range, plus the length of its name.
Readings counters_of_range(double nanoseconds) {
  Readings counters;
  for (const auto& [name, metric] : all_counters()) counters[name] = nanoseconds + std::strlen(metric);
  return counters;
}

TEST_CASE("Counters cover all launches of one run and nothing else, with its tensors restored for each pass") {
  const Cache cache = GENERATE(Cache::Cold, Cache::Warm);
  OnGpu gpu("cuda", cache);
  const Program program = gpu.kernels.program({"idle", "right", "idle"});
  const double nanoseconds = (cache == Cache::Cold ? 2 : 1.5) * kColdKernelNanoseconds;
  test::check_samples(gpu.bench.measure(program), nanoseconds / 1e3);

  const Outcome outcome = gpu.bench.count(program);
  CHECK(outcome.message.empty());
  CHECK(outcome.counters == counters_of_range(nanoseconds));
  CHECK(outcome.samples_us.empty());
  test::check_samples(gpu.bench.measure(program), nanoseconds / 1e3);
  CHECK(gpu.bench.count(gpu.kernels.program({"skip_last"})).status == Status::Wrong);
}

TEST_CASE("A counter that the chip lacks, or that has no value, is left out") {
  const ScopedVariable gpus("STAND_IN_GPUS", "90 80");
  OnGpu gpu("cuda:1");
  Readings expected = counters_of_range(kColdKernelNanoseconds);
  expected.erase("stall_gmma");
  CHECK(gpu.bench.count(gpu.kernels.program({"right"})).counters == expected);

  const ScopedVariable undefined("STAND_IN_COUNTERS", "nan");
  std::erase_if(expected, [](const auto& counter) { return counter.first.starts_with("stall_"); });
  CHECK(gpu.bench.count(gpu.kernels.program({"right"})).counters == expected);
}

TEST_CASE_METHOD(OnGpu, "Whatever keeps the counters from us is explained, and is not the candidate's fault") {
  Bench impatient(*device, problem, 1.5);
  const std::vector<std::tuple<const char*, std::string, std::string>> cases = {
      {"STAND_IN_COUNTERS", "denied", "NVreg_RestrictProfilingToAdminUsers=0"},
      {"STAND_IN_COUNTERS", "busy", "another program is reading them"},
      {"STAND_IN_COUNTERS", "dropped", "CUPTI lost what it had counted"},
      {"STAND_IN_COUNTERS", "crash", "profiling failed: the worker"},
      {"STAND_IN_COUNTERS", "hang", "profiling failed: no result after"},
      {"STAND_IN_CUPTI", "held", "another profiler holds CUPTI"},
  };
  for (const auto& [variable, value, text] : cases) {
    const ScopedVariable setting(variable, value);
    const Outcome outcome = impatient.count(kernels.program({"right"}));
    CHECK(outcome.ok());
    CHECK(outcome.counters.empty());
    CHECK_THAT(outcome.message, HasText(text));
    CHECK_FALSE(outcome.message.ends_with('.'));
  }
  test::check_samples(impatient.measure(kernels.program({"right"})), test::kColdKernelMicroseconds);
}

}  // namespace
}  // namespace tw::runner

#include "tests/runner/cuda/on_gpu.h"

// Caches, conditions, the control kernel and rounds, on the stand-in GPU.
namespace tw::runner {
namespace {

using test::check_samples;
using test::kColdKernelMicroseconds;
using test::OnGpu;
using test::ScopedVariable;

constexpr double kControlMicroseconds = 8 * stand_in::kProcessors * stand_in::kBlockNanoseconds / 1e3;
constexpr double kGapMicroseconds = stand_in::kGapNanoseconds / 1e3;

/// In a new worker, which reads the environment anew.
Outcome measure_afresh(const OnGpu& gpu) {
  return Bench(*gpu.device, gpu.problem).measure(gpu.kernels.program({"right"}));
}

TEST_CASE("A warm cache is not flushed, and the method says so") {
  OnGpu gpu("cuda", Cache::Warm);
  CHECK(gpu.device->info().timing_method == "cupti, L2 warm");
  check_samples(measure_afresh(gpu), kColdKernelMicroseconds / 2);
  const DeviceList list = list_devices(test::with_cache(Cache::Cold));
  CHECK(list.devices.at(0).timing_method == "cupti, L2 flushed");
  CHECK(list.devices.at(1).timing_method == "steady clock, cold caches");
}

TEST_CASE("Events do not see the host's delays, unless launches block, which does not hang them") {
  const ScopedVariable cupti("STAND_IN_CUPTI", "held");
  OnGpu gpu("cuda", Cache::Warm);
  CHECK(gpu.device->info().timing_method == "events (another profiler holds CUPTI), L2 warm");
  check_samples(gpu.bench.measure(gpu.kernels.program({"idle", "right"})),
                kColdKernelMicroseconds + 2 * kGapMicroseconds);

  const ScopedVariable blocking("CUDA_LAUNCH_BLOCKING", "1");
  check_samples(measure_afresh(gpu), kColdKernelMicroseconds / 2 + kGapMicroseconds + stand_in::kHostNanoseconds / 1e3);
}

TEST_CASE("A timed outcome has the conditions of the GPU that it ran on, also under MIG") {
  const ScopedVariable gpus("STAND_IN_GPUS", "90 90 90");
  const ScopedVariable processes("STAND_IN_PROCESSES", "3");
  OnGpu gpu("cuda:2");
  const Readings expected = {{"sm_clock_mhz", stand_in::kSmMegahertz},
                             {"memory_clock_mhz", stand_in::kMemoryMegahertz},
                             {"temperature_c", stand_in::kCelsius + 2},
                             {"power_w", 312.5},
                             {"power_capped", 0},
                             {"other_processes", 2},
                             {"dropped_samples", 0},
                             {"slowed", 0},
                             {"control_us", kControlMicroseconds}};
  CHECK(measure_afresh(gpu).conditions == expected);
  CHECK(gpu.bench.round({{gpu.kernels.program({"right"})}}).at(0).conditions == expected);
  const ScopedVariable nvml("STAND_IN_NVML", "mig");
  CHECK(measure_afresh(gpu).conditions == expected);
}

TEST_CASE_METHOD(OnGpu, "What NVML cannot tell is left out, and the times are taken all the same") {
  for (const char* state : {"broken", "unsupported"}) {
    const ScopedVariable nvml("STAND_IN_NVML", state);
    const Outcome outcome = measure_afresh(*this);
    check_samples(outcome, kColdKernelMicroseconds);
    CHECK(outcome.conditions == Readings{{"control_us", kControlMicroseconds}});
  }
  const ScopedVariable hidden("STAND_IN_PROCESSES", "0");
  const Readings conditions = measure_afresh(*this).conditions;
  CHECK(conditions.contains("sm_clock_mhz"));
  CHECK_FALSE(conditions.contains("other_processes"));
}

TEST_CASE_METHOD(OnGpu, "Samples under each kind of slowdown are dropped and taken again") {
  for (const std::string reason : {"8", "32", "64", "128"}) {
    INFO(reason);
    const ScopedVariable slowdown("STAND_IN_CLOCKS", reason + " 45 75");
    const Outcome outcome = measure_afresh(*this);
    check_samples(outcome, kColdKernelMicroseconds);
    CHECK(outcome.samples_us.size() >= 60);
    CHECK(outcome.conditions.at("dropped_samples") >= 30);
    CHECK(outcome.conditions.at("slowed") == 0);
    CHECK(outcome.conditions.at("sm_clock_mhz") == stand_in::kSmMegahertz);
  }
}

TEST_CASE_METHOD(OnGpu, "Under a slowdown that lasts, the samples are kept and marked, and the control shows it") {
  const ScopedVariable slowdown("STAND_IN_CLOCKS", "64 0 1000000");
  for (const Outcome& outcome : {measure_afresh(*this), bench.round({{kernels.program({"right"})}}).at(0)}) {
    check_samples(outcome, stand_in::kSlowdownFactor * kColdKernelMicroseconds);
    CHECK(outcome.samples_us.size() <= 200);
    CHECK(outcome.conditions.at("slowed") == 1);
    CHECK(outcome.conditions.at("dropped_samples") == 0);
    CHECK(outcome.conditions.at("control_us") == stand_in::kSlowdownFactor * kControlMicroseconds);
  }
}

TEST_CASE_METHOD(OnGpu, "Power capping is recorded and drops nothing") {
  const ScopedVariable capped("STAND_IN_CLOCKS", "4 45 75");
  const Readings conditions = measure_afresh(*this).conditions;
  CHECK(conditions.at("power_capped") == 1);
  CHECK(conditions.at("dropped_samples") == 0);
}

TEST_CASE_METHOD(OnGpu, "A round gives each entrant its own samples, and takes slowed turns again") {
  const std::vector<Entrant> entrants = {{kernels.program({"right"}), {}, 1000},
                                         {kernels.program({"wild_write"}), {}, 1000},
                                         {kernels.program({"right", "idle"}), {}, 1500}};
  const std::vector<Outcome> calm = bench.round(entrants);
  const ScopedVariable slowdown("STAND_IN_CLOCKS", "8 40 46");
  const std::vector<Outcome> disturbed = bench.round(entrants);
  CHECK(disturbed.at(1).status == Status::Crashed);
  for (const size_t index : {0, 2}) {
    check_samples(disturbed.at(index), entrants[index].expected_us);
    CHECK(disturbed[index].samples_us.size() == calm[index].samples_us.size());
  }
  CHECK(disturbed[0].conditions.at("dropped_samples") + disturbed[2].conditions.at("dropped_samples") > 0);
}

}  // namespace
}  // namespace tw::runner

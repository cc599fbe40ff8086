#include <algorithm>
#include <numeric>
#include <random>

#include "compiler/source/error.h"
#include "runner/control_kernel.h"
#include "runner/session.h"
#include "tests/runner/hand_written.h"
#include "tests/support/catch.h"

// Rounds, the control kernel and cold caches, on the CPU.
namespace tw::runner {
namespace {

struct TimedOnCpu {
  explicit TimedOnCpu(std::optional<Cache> cache = {}) {
    DeviceOptions options = test::with_test_worker();
    options.cache = cache;
    device = open_device("cpu", options);
  }

  std::unique_ptr<Device> device;
  Problem problem = test::hand_written_problem();
};

/// A device whose kernels do nothing in 10 ms, and whose control does what a test says.
class ControlledDevice final : public Device {
 public:
  std::function<Outcome(int count)> control;

  const DeviceInfo& info() const override { return info_; }
  std::string toolchain_identity() const override { return {}; }
  CompiledKernel generate(const language::Kernel&, const language::Arguments&) const override { return {}; }
  Program build(const CompiledKernel&) const override { return {}; }
  std::unique_ptr<Session> start(const SharedTensors& initial) const override {
    return std::make_unique<Idle>(*this, initial);
  }

 private:
  struct Idle final : Session {
    Idle(const ControlledDevice& device, const SharedTensors& tensors) : device(device), tensors(tensors) {}
    Outcome run(const Program&, double) override { return {}; }
    const SharedTensors& results() const override { return tensors; }
    Outcome time(int count, double) override { return {.samples_us = std::vector<double>(count, 10e3)}; }
    bool has_control() override { return device.control != nullptr; }
    Outcome time_control(int count, double) override { return device.control(count); }

    const ControlledDevice& device;
    const SharedTensors& tensors;
  };

  DeviceInfo info_;
};

struct Controlled {
  Controlled() { problem.answer.outputs.clear(); }

  ControlledDevice device;
  Problem problem = test::hand_written_problem();
  Program program{.params = problem.params};
  Bench bench{device, problem};
};

TEST_CASE_METHOD(TimedOnCpu, "A round times the right entrants in a fresh worker, and a bad one costs only itself") {
  const test::HandWrittenKernels kernels(device->info().target, problem);
  Bench bench(*device, problem);
  const Outcome measured = bench.measure(kernels.program({"right"}));
  CHECK(measured.conditions.size() == 1);
  CHECK(measured.conditions.at("control_us") > 0);
  const std::vector<pid_t> first_worker = test::children_of();
  CHECK(bench.round({{kernels.program({"right"})}}).at(0).ok());
  CHECK(test::children_of().size() == 1);
  CHECK(test::children_of() != first_worker);

  const std::vector<Outcome> outcomes = bench.round({{kernels.program({"right"})},
                                                     {kernels.program({"skip_last"})},
                                                     {kernels.program({"idle", "right"})},
                                                     {kernels.program({"trap"})}});
  REQUIRE(outcomes.size() == 4);
  CHECK(outcomes[1].status == Status::Wrong);
  CHECK(outcomes[3].status == Status::Crashed);
  CHECK(outcomes[3].conditions.empty());
  CHECK(outcomes[0].samples_us.size() >= 8);
  CHECK(outcomes[2].samples_us.size() >= 8);
  CHECK(outcomes[0].conditions.at("control_us") == outcomes[2].conditions.at("control_us"));
  CHECK(bench.round({}).empty());
}

TEST_CASE_METHOD(TimedOnCpu, "Entrants whose scratch tensors differ are each timed on their own") {
  const test::HandWrittenKernels kernels(device->info().target, problem);
  Program with_scratch = kernels.program({"right"});
  with_scratch.params.push_back({{"W", ir::kFloat32, {7}}, tensors::Role::Output});
  for (const Outcome& outcome : Bench(*device, problem).round({{kernels.program({"right"})}, {with_scratch, {"W"}}})) {
    INFO(outcome.message);
    CHECK_FALSE(outcome.samples_us.empty());
    CHECK(outcome.conditions.contains("control_us"));
  }
}

TEST_CASE_METHOD(TimedOnCpu, "A CPU has no counters, and a wrong program is wrong there too") {
  const test::HandWrittenKernels kernels(device->info().target, problem);
  Bench bench(*device, problem);
  const Outcome outcome = bench.count(kernels.program({"right"}));
  CHECK(outcome.ok());
  CHECK(outcome.message == "only a GPU has them");
  CHECK(bench.count(kernels.program({"idle"})).status == Status::Wrong);
}

TEST_CASE("With cold caches, a chain of loads finds neither an input nor a tensor just restored in any cache") {
  constexpr int kLines = 256;
  constexpr int kStride = 1040;  // A page and a line, so that no prefetcher helps and all fit in the first cache.
  const tensors::Role role = GENERATE(tensors::Role::Input, tensors::Role::Updated);
  Problem problem{.params = {{{"next", ir::kInt32, {kLines * kStride}}, role}}};
  problem.memory = std::make_shared<SharedTensors>(problem.params);
  problem.initial = problem.memory->views();
  std::vector<int> order(kLines);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin() + 1, order.end(), std::mt19937(1));
  for (int step = 0; step < kLines; ++step) {
    tensors::set_element(problem.initial[0], order[step] * kStride, order[(step + 1) % kLines] * kStride);
  }
  const TimedOnCpu warm;
  const TimedOnCpu cold(Cache::Cold);
  CHECK(warm.device->info().timing_method == "steady clock, warm caches");
  CHECK(cold.device->info().timing_method == "steady clock, cold caches");

  Program chase{.recipe = {{{"chase", 1}}}, .params = problem.params};
  chase.binary = toolchain::open_toolchain(warm.device->info().target)->build(R"(
    extern "C" void chase(void* const* tensors, char*, int) {
      for (int at = 0; (at = static_cast<volatile int*>(tensors[0])[at]) != 0;) {}
    }
  )");
  // Memory is several times slower than any cache, and a busy machine cannot make the fastest sample faster.
  const auto fastest = [&](const Device& device) {
    const Outcome outcome = Bench(device, problem).measure(chase);
    REQUIRE(outcome.samples_us.size() >= 5);
    return std::ranges::min(outcome.samples_us);
  };
  CHECK(fastest(*cold.device) > 2 * fastest(*warm.device));
}

TEST_CASE_METHOD(Controlled, "With no control kernel, outcomes have no time for one") {
  CHECK(bench.measure(program).conditions.empty());
  CHECK(bench.round({{program}}).at(0).conditions.empty());
}

TEST_CASE_METHOD(Controlled, "The control is timed at first, in every round, and after fifty times its cost") {
  int timings = 0;
  std::chrono::milliseconds cost{200};
  device.control = [&](int count) {
    std::this_thread::sleep_for(cost);
    Outcome batch{.samples_us = std::vector<double>(count, 100 * ++timings)};
    batch.samples_us.front() = batch.samples_us.back() = 9999;
    return batch;
  };
  for (int trial = 0; trial < 20; ++trial) CHECK(bench.measure(program).conditions.at("control_us") == 100);
  cost = {};
  CHECK(bench.round({{program}}).at(0).conditions.at("control_us") == 200);
  CHECK(test::eventually([&] { return bench.measure(program).conditions.at("control_us") == 300; }));
}

TEST_CASE_METHOD(Controlled, "A control that fails is blamed on no candidate, and is soon given up") {
  const bool throws = GENERATE(false, true);
  int attempts = 0;
  device.control = [&](int) {
    ++attempts;
    if (throws) throw Error({}, "no worker");
    return Outcome{.status = Status::Timeout};
  };
  for (int round = 0; round < 5; ++round) {
    for (const Outcome& outcome : {bench.measure(program), bench.round({{program}}).at(0)}) {
      CHECK(outcome.ok());
      CHECK_FALSE(outcome.samples_us.empty());
      CHECK(outcome.conditions.empty());
    }
  }
  CHECK(attempts == 3);
}

TEST_CASE("The control kernel is built once, also if that fails") {
  struct Counting final : toolchain::Toolchain {
    std::string identity() const override { return {}; }
    toolchain::Binary build(const std::string&) const override {
      ++builds;
      if (fails) throw BuildFailure("refused");
      return {};
    }

    bool fails = false;
    mutable int builds = 0;
  } compiler;
  compiler.fails = GENERATE(false, true);
  const ControlKernel control(cpu_target(16), compiler);
  CHECK(compiler.builds == 0);
  for (int call = 0; call < 2; ++call) CHECK((control.program() == nullptr) == compiler.fails);
  CHECK(compiler.builds == 1);
}

}  // namespace
}  // namespace tw::runner

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "compiler/source/error.h"
#include "tests/runner/bench_contract.h"

namespace tw::runner {
namespace {

using test::children_of;

struct OnCpu {
  explicit OnCpu(const DeviceOptions& options = test::with_test_worker()) : device(open_device("cpu", options)) {}

  std::unique_ptr<Device> device;
  Problem problem = test::hand_written_problem();
  test::HandWrittenKernels kernels{device->info().target, problem};
  Bench bench{*device, problem};
};

TEST_CASE("On the CPU, every kind of bad kernel is caught and costs one candidate") {
  test::check_that_bad_kernels_are_caught(*open_device("cpu", test::with_test_worker()), 1.5);
  CHECK(children_of().empty());
}

TEST_CASE("A right kernel is timed, and finds its updated tensor restored on every run") {
  OnCpu cpu;
  const Outcome outcome = cpu.bench.measure(cpu.kernels.program({"right"}));
  INFO(outcome.message);
  REQUIRE(outcome.ok());
  REQUIRE(outcome.samples_us.size() >= 5);
  CHECK(std::ranges::min(outcome.samples_us) > 0);
  CHECK(cpu.bench.check(cpu.kernels.program({"right"})).samples_us.empty());
}

TEST_CASE("A sample is the time of all of a kernel's steps, in microseconds") {
  OnCpu cpu;
  Program program = cpu.kernels.program({});
  program.recipe = {{{"nap", 1}, {"nap", 1}}};
  program.binary = toolchain::open_toolchain(cpu.device->info().target)->build(R"(
    extern "C" int usleep(unsigned);
    extern "C" void nap(void* const*, char*, int) { usleep(5000); }
  )");
  cpu.problem.answer.outputs.clear();
  const Outcome outcome = cpu.bench.measure(program, 1.0);
  REQUIRE(outcome.samples_us.size() == 2);
  CHECK(std::ranges::min(outcome.samples_us) >= 10e3);
  CHECK(std::ranges::min(outcome.samples_us) < 1e6);
}

TEST_CASE("A program that is right only in its first run is wrong") {
  OnCpu cpu;
  Program program = cpu.kernels.program({});
  program.recipe = {{{"once", 1}}};
  program.binary = toolchain::open_toolchain(cpu.device->info().target)
                       ->build(fmt::format(R"(
    static int runs;
    extern "C" void once(void* const* tensors, char*, int) {{
      if (runs++ > 0) static_cast<char*>(tensors[{}])[-1] = 0;
    }})",
                                           cpu.problem.answer.outputs.at(0).param));
  cpu.problem.answer.outputs.clear();
  CHECK(cpu.bench.check(program).ok());
  const Outcome outcome = cpu.bench.round({{program}}).at(0);
  CHECK(outcome.status == Status::Wrong);
  CHECK(outcome.message.starts_with("in a second run: the kernel wrote outside"));
  CHECK(cpu.bench.measure(program).status == Status::Wrong);
}

TEST_CASE("A wrong output comes with its mismatch, and a tf32 candidate gets its own tolerance") {
  OnCpu cpu;
  Program program = cpu.kernels.program({"right", "spoil"});
  const Outcome outcome = cpu.bench.check(program);
  REQUIRE(outcome.mismatch);
  CHECK(outcome.mismatch->tensor == "Y");
  CHECK(outcome.mismatch->count == 1);
  program.uses_tf32 = true;
  CHECK(cpu.bench.check(program).ok());
}

TEST_CASE("A config with other tensors than the problem's is not run") {
  OnCpu cpu;
  Program program = cpu.kernels.program({"right"});
  program.params[1].spec.shape = {2, 128};
  CHECK(cpu.bench.check(program).message == "Y is float32[2, 128] in this config, and float32[128] in the answer's");
  program.params.pop_back();
  CHECK(cpu.bench.check(program).message == "this config has 2 tensors, and the answer's has 3");
  CHECK(children_of().empty());
}

TEST_CASE("One worker serves many candidates, and its death between two is blamed on neither") {
  OnCpu cpu;
  REQUIRE(cpu.bench.check(cpu.kernels.program({"right"})).ok());
  const std::vector<pid_t> workers = children_of();
  REQUIRE(workers.size() == 1);
  CHECK(cpu.bench.check(cpu.kernels.program({"skip_last"})).status == Status::Wrong);
  CHECK(cpu.bench.measure(cpu.kernels.program({"right"})).ok());
  CHECK(children_of() == workers);

  kill(workers[0], SIGKILL);
  CHECK(cpu.bench.check(cpu.kernels.program({"right"})).ok());
}

TEST_CASE("A worker outlives the thread that started it") {
  OnCpu cpu;
  std::thread([&] { cpu.bench.check(cpu.kernels.program({"right"})); }).join();
  const std::vector<pid_t> workers = children_of();
  CHECK(cpu.bench.check(cpu.kernels.program({"right"})).ok());
  CHECK(workers.size() == 1);
  CHECK(children_of() == workers);
}

TEST_CASE("A hung worker dies with the process that started it") {
  OnCpu cpu;
  const Program hang = cpu.kernels.program({"hang"});
  const pid_t tuner = fork();
  REQUIRE(tuner >= 0);
  if (tuner == 0) {
    cpu.bench.check(hang);
    _exit(0);
  }
  std::vector<pid_t> workers;
  CHECK(test::eventually([&] { return !(workers = children_of(tuner)).empty(); }));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  kill(tuner, SIGKILL);
  waitpid(tuner, nullptr, 0);
  CHECK(test::eventually([&] { return !test::parent_of(workers.at(0)); }));
}

TEST_CASE("An interruption ends a hung candidate long before its deadline, and leaves no worker") {
  std::atomic<bool> flag = false;
  DeviceOptions options = test::with_test_worker();
  options.interruption = {&flag};
  OnCpu cpu(options);
  REQUIRE(cpu.bench.check(cpu.kernels.program({"right"})).ok());

  const auto start = std::chrono::steady_clock::now();
  const std::jthread user([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    flag = true;
  });
  CHECK_THROWS_AS(cpu.bench.check(cpu.kernels.program({"hang"})), Interrupted);
  CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(3));
  CHECK(children_of().empty());
}

TEST_CASE("A worker that cannot start is an Error, not a crashed candidate") {
  OnCpu cpu({.worker_program = GENERATE("/no/such/program", "false")});
  CHECK_THROWS_AS(cpu.bench.check(cpu.kernels.program({"right"})), Error);
  CHECK_THROWS_WITH(cpu.bench.check(cpu.kernels.program({"right"})), HasText("cannot start"));
}

TEST_CASE("Running once changes the caller's tensors only if the run is sound") {
  OnCpu cpu;
  std::vector<tensors::Tensor> owned;
  for (const tensors::TensorView& tensor : cpu.problem.initial) owned.push_back(tensors::copy_of(tensor));
  const std::vector<tensors::TensorView> views = tensors::views_of(owned);

  CHECK(run_once(*cpu.device, cpu.kernels.program({"right", "overrun"}), views).status == Status::Wrong);
  CHECK(tensors::get_element(views[2], 9) == 20);
  CHECK(run_once(*cpu.device, cpu.kernels.program({"right"}), views).ok());
  CHECK(tensors::get_element(views[1], 9) == 11);
  CHECK(tensors::get_element(views[2], 9) == 30);
}

TEST_CASE("Tensors that cannot fit in memory are refused at once") {
  const tensors::Parameter huge{{"A", ir::kFloat32, {1 << 22, 1 << 22}}};
  CHECK_THROWS_WITH(SharedTensors({huge}), HasText("the tensors need 70368.7 GB"));
}

}  // namespace
}  // namespace tw::runner

#include <algorithm>
#include <atomic>
#include <thread>

#include "compiler/source/error.h"
#include "tests/compiler/lowering/hopper_cases.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/gpu/gpu.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

const std::string kUnfit = "unfit";

std::string compare_three_ways(const Case& which, unsigned seed) {
  Target target = gpu().info().target;
  target.processors = kFewProcessors;
  try {
    const CompiledKernel kernel = compile_verified(which.kernel, which.arguments, {target});
    KernelRun expected(kernel, seed);
    expected.interpret();
    const KernelRun actual(kernel, seed);
    const runner::Program program = gpu().build(kernel);
    const runner::Outcome outcome = run_once(gpu(), program, actual.tensors(), 20);
    if (!outcome.ok()) return outcome.message;
    if (std::string found = difference(actual, expected); found != kNoDifference) return found;

    const KernelRun emulated(kernel, seed);
    const runner::Outcome on_emulator = emulated.emulate(program);
    const std::string found = on_emulator.ok() ? difference(emulated, actual) : on_emulator.message;
    return found == kNoDifference ? found : "the emulator differs from the GPU: " + found;
  } catch (const Unfit&) {
    return kUnfit;
  } catch (const std::exception& error) {
    return error.what();
  }
}

/// Starting a worker takes most of a case's time, so several run at once. Returns how many did not fit the chip.
size_t check_all(const std::vector<Case>& cases) {
  gpu();
  std::vector<std::string> verdicts(cases.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t index = next++; index < cases.size(); index = next++) {
        verdicts[index] = compare_three_ways(cases[index], index);
      }
    });
  }
  threads.clear();
  for (size_t index = 0; index < cases.size(); ++index) {
    INFO(cases[index].kernel << " " << cases[index].arguments);
    if (verdicts[index] != kUnfit) CHECK(verdicts[index] == kNoDifference);
  }
  return std::ranges::count(verdicts, kUnfit);
}

TEST_CASE("Every kind of program agrees with the interpreter and the emulator") {
  std::vector<Case> cases;
  cases.reserve(kProgramNames.size());
  for (const char* name : kProgramNames)
    cases.push_back({std::string("tests/compiler/lowering/programs.py:") + name, ""});
  CHECK(check_all(cases) == 0);
}

TEST_CASE("The programs for Hopper agree with the interpreter and the emulator, across the knobs") {
  CHECK(check_all(hopper_programs_across_knobs()) == 0);
}

TEST_CASE("Random products with tiles for warpgroups agree with the interpreter and the emulator") {
  std::vector<Case> cases(rounds(120));
  for (size_t seed = 0; seed < cases.size(); ++seed) cases[seed] = random_hopper_product(seed);
  CHECK(check_all(cases) < cases.size() / 2);
}

}  // namespace
}  // namespace tw::test

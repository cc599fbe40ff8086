#pragma once

#include "tests/runner/hand_written.h"
#include "tests/support/catch.h"

namespace tw::test {

/// What holds on every device that runs binaries: each way of going wrong is told apart, and costs one candidate.
inline void check_that_bad_kernels_are_caught(const runner::Device& device, double timeout_seconds) {
  using runner::Status;
  const runner::Problem problem = hand_written_problem();
  const HandWrittenKernels kernels(device.info().target, problem);
  runner::Bench bench(device, problem, timeout_seconds);

  struct Case {
    std::vector<std::string> symbols;
    Status status;
    std::string text;
  };
  const bool cuda = device.info().target.is_cuda();
  const std::vector<Case> cases = {
      {{"skip_last"}, Status::Wrong, "Y"},
      {{"right", "spoil"}, Status::Wrong, "Y"},
      {{"idle"}, Status::Wrong, "Y"},
      {{"right", "overrun"}, Status::Wrong, "wrote outside Y, at byte 1 past its end"},
      {{"right", "underrun"}, Status::Wrong, "wrote outside S, at byte 8 before its start"},
      cuda ? Case{{"right", "change_input"}, Status::Wrong, "the kernel changed element 7 of its input X"}
           : Case{{"right", "change_input"}, Status::Crashed, "the worker ended with"},
      {{"wild_write"}, Status::Crashed, cuda ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "the worker ended with"},
      {{"trap"}, Status::Crashed, cuda ? "CUDA_ERROR_" : "the worker ended with signal"},
      {{"missing"}, Status::Crashed, "missing"},
      {{"hang"}, Status::Timeout, "no result after"},
  };
  REQUIRE(bench.check(kernels.program({"right"})).message.empty());
  for (const Case& bad : cases) {
    INFO(bad.symbols.back());
    const runner::Outcome outcome = bench.measure(kernels.program(bad.symbols));
    CHECK(outcome.status == bad.status);
    CHECK_THAT(outcome.message, HasText(bad.text));
    CHECK(outcome.samples_us.empty());

    const runner::Outcome next = bench.check(kernels.program({"right"}));
    INFO(next.message);
    CHECK(next.ok());
  }
}

}  // namespace tw::test

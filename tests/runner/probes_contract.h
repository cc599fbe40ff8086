#pragma once

#include <numeric>

#include "runner/bench.h"
#include "tests/support/captured_output.h"
#include "tests/support/catch.h"
#include "tests/support/probed_kernels.h"
#include "tests/support/tensor_values.h"

// What T.device_assert, T.print and debug info do on every device.
namespace tw::test {

/// Runs one of the ProbedKernels, and checks Y if it ran to its end.
inline runner::Outcome run_probed(const runner::Device& device, const language::Kernel& kernel,
                                  const language::Arguments& arguments = {}) {
  Numbers numbers(257);
  std::iota(numbers.begin(), numbers.end(), 0);
  const tensors::Tensor x = tensor_of("float32", {256}, numbers);
  const tensors::Tensor y = tensor_of("float32", {256}, numbers);
  runner::Outcome outcome =
      run_once(device, device.build(device.generate(kernel, arguments)), {x.view(), y.view()}, 60);
  if (outcome.ok()) CHECK(numbers_in(y.view()) == Numbers(numbers.begin() + 1, numbers.end()));
  return outcome;
}

/// `debug_info` is as the pass config of that name. No form of it changes a result or a report.
inline void check_asserts(const runner::Device& device, const std::string& debug_info) {
  const ProbedKernels kernels;
  const python::Literal::Dict configs = {{"tw.debug_info", {debug_info}}, {"tl.dump_ir_path", {kernels.root}}};
  const auto run = [&](int64_t limit, bool bare) {
    return run_probed(device, kernels.kernel("guarded"),
                      {{"limit", {limit}}, {"bare", {bare}}, {"pass_configs", {configs}}});
  };
  const runner::Outcome one_fails = run(255, false);
  CHECK(one_fails.status == runner::Status::Crashed);
  CHECK(one_fails.failed_assert);
  CHECK(one_fails.message == kernels.expected_report());
  CHECK(run(0, true).message == "Device assert failed: " + kAwkward);
  CHECK(run(256, false).ok());
}

inline void check_prints(const runner::Device& device) {
  const ProbedKernels kernels;
  runner::Outcome outcome;
  std::vector<std::string> lines =
      lines_written_to(STDERR_FILENO, [&] { outcome = run_probed(device, kernels.kernel("talkative")); });
  INFO(outcome.message);
  CHECK(outcome.ok());
  std::ranges::sort(lines);
  CHECK(lines == ProbedKernels::expected_lines(device.info().target.is_cuda()));
}

/// Neither making the answer nor timing prints, and a failed assert costs one candidate.
inline void check_probes_on_a_bench(const runner::Device& device, const runner::DeviceOptions& options) {
  const ProbedKernels kernels;
  const language::Kernel talkative = kernels.kernel("talkative");
  const language::Kernel guarded = kernels.kernel("guarded");
  runner::Outcome failed;
  runner::Outcome timed;
  const std::vector<std::string> lines = lines_written_to(STDERR_FILENO, [&] {
    const runner::Problem problem = runner::prepare_problem(talkative, {}, device.info().target, {}, options);
    runner::Bench bench(device, problem);
    failed = bench.measure(device.build(device.generate(guarded, {{"limit", {int64_t{-9}}}})));
    timed = bench.measure(device.build(device.generate(talkative, {})));
  });
  CHECK(failed.failed_assert);
  INFO(timed.message);
  CHECK(timed.samples_us.size() > 1);
  CHECK(lines.size() == ProbedKernels::expected_lines(device.info().target.is_cuda()).size());
}

}  // namespace tw::test

#include "runner/emulated_run.h"
#include "runner/session.h"
#include "tests/runner/hand_written.h"
#include "tests/support/catch.h"

#if TILEWRIGHT_CUDA
namespace tw::runner {
namespace {

struct Sampled {
  std::unique_ptr<Device> device = open_device("emulator:sm_80", test::with_test_worker());
  Problem problem = test::hand_written_problem();
  test::HandWrittenKernels kernels{device->info().target, problem};
  SharedTensors results{problem.params};
  std::map<size_t, tensors::TensorView> answer = {{1, problem.answer.outputs[0].values.view()},
                                                  {2, problem.answer.outputs[1].values.view()}};

  /// With a budget that two blocks spend.
  int64_t skipped_blocks(const std::vector<std::string>& steps, const std::vector<std::vector<size_t>>& written) {
    Program program = kernels.program(steps);
    program.written = written;
    return emulate(program, results.start_from(*problem.memory), {.budget = 1}, answer).skipped_blocks;
  }

  bool is_right(size_t param) const { return !check::compare(results.view(param), answer.at(param), {}); }
};

TEST_CASE_METHOD(Sampled, "the answer stands in for the blocks that a sample leaves out") {
  CHECK(skipped_blocks({"right"}, {{1, 2}}) == 2);
  CHECK((is_right(1) && is_right(2)));
}

TEST_CASE_METHOD(Sampled, "a launch that drops its stores runs whole, and is wrong") {
  CHECK(skipped_blocks({"idle"}, {{1, 2}}) == 0);
  CHECK_FALSE(is_right(1));
}

TEST_CASE_METHOD(Sampled, "a launch runs whole if a later one writes its tensor, or the answer lacks it") {
  CHECK(skipped_blocks({"right", "idle"}, {{1, 2}, {1}}) == 2);  // Both of the second launch.
  answer.erase(2);
  CHECK(skipped_blocks({"right"}, {{1, 2}}) == 0);
}

TEST_CASE_METHOD(Sampled, "an endless loop passes its deadline, or is interrupted") {
  CHECK(Bench(*device, problem, 0.2).check(kernels.program({"hang"})).status == Status::Timeout);

  const std::atomic<bool> requested = true;
  DeviceOptions options = test::with_test_worker();
  options.interruption = Interruption{&requested};
  CHECK_THROWS_AS(Bench(*open_device("emulator:sm_80", options), problem).check(kernels.program({"hang"})),
                  Interrupted);
}

}  // namespace
}  // namespace tw::runner
#endif

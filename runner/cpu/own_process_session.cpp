#include "runner/cpu/own_process_session.h"

#include <unistd.h>

#include <fstream>

#include "runner/cpu/cpu_executor.h"
#include "runner/kernel_output.h"
#include "runner/launch/failed_assert.h"

namespace tw::runner {
namespace {

class OwnProcessSession final : public Session {
 public:
  OwnProcessSession(int threads, const SharedTensors& initial, Cache cache)
      : initial_(initial),
        results_(initial.params()),
        executor_(make_cpu_executor(threads, initial, results_, cache)) {}

  Outcome run(const Program& program, double /*timeout_seconds*/) override {
    return attempt([&]() -> Outcome {
      const KernelOutput output(KernelOutput::To::Stderr);
      executor_->load(program.binary.image, program.recipe);
      executor_->run();
      const auto stray = initial_.find_stray_write(results_);
      return stray ? Outcome{.status = Status::Wrong, .message = *stray} : Outcome();
    });
  }

  const SharedTensors& results() const override { return results_; }

  Outcome time(int count, double /*timeout_seconds*/) override {
    return attempt([&]() -> Outcome {
      const KernelOutput output(KernelOutput::To::Nowhere);
      return {.samples_us = executor_->time(count), .untimed_us = executor_->untimed_us()};
    });
  }

 private:
  static Outcome attempt(const auto& action) {
    try {
      return action();
    } catch (const launch::FailedAssert& failure) {
      return {.status = Status::Crashed, .message = failure.what(), .failed_assert = true};
    } catch (const launch::Failure& failure) {
      return {.status = Status::Crashed, .message = failure.what()};
    }
  }

  const SharedTensors& initial_;
  SharedTensors results_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace

std::unique_ptr<Session> start_in_own_process(int threads, const SharedTensors& initial, Cache cache) {
  return std::make_unique<OwnProcessSession>(threads, initial, cache);
}

bool is_being_debugged() {
  std::ifstream status("/proc/self/status");
  pid_t tracer = 0;
  for (std::string word; status >> word;) {
    if (word == "TracerPid:") status >> tracer;
  }
  return tracer != 0;
}

}  // namespace tw::runner

#include "runner/cpu/cpu_executor.h"

#include <chrono>

#include "runner/launch/cpu_kernel.h"

namespace tw::runner {
namespace {

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(int threads, const SharedTensors& initial, const SharedTensors& results)
      : pool_(threads), initial_(initial), results_(results) {
    for (size_t param = 0; param < initial.params().size(); ++param) {
      const tensors::Role role = initial.params()[param].role;
      pointers_.push_back((role == tensors::Role::Input ? initial : results).view(param).data);
      if (role == tensors::Role::Updated) updated_.push_back(param);
    }
  }

  std::optional<std::string> run(const std::string& image, const launch::Recipe& recipe) override {
    load(image, recipe);
    results_.copy_written_from(initial_);
    kernel_->run(pool_, pointers_.data());
    return std::nullopt;
  }

  void load(const std::string& image, const launch::Recipe& recipe) override { kernel_.emplace(image, recipe); }

  std::vector<double> time(int count) override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> samples(count);
    for (double& sample : samples) {
      for (const size_t param : updated_) tensors::copy_contents(initial_.view(param), results_.view(param));
      const Clock::time_point start = Clock::now();
      kernel_->run(pool_, pointers_.data());
      sample = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    }
    return samples;
  }

 private:
  launch::ThreadPool pool_;
  const SharedTensors& initial_;
  const SharedTensors& results_;
  std::vector<void*> pointers_;
  std::vector<size_t> updated_;
  std::optional<launch::CpuKernel> kernel_;
};

}  // namespace

std::unique_ptr<Executor> make_cpu_executor(int threads, const SharedTensors& initial, const SharedTensors& results) {
  return std::make_unique<CpuExecutor>(threads, initial, results);
}

}  // namespace tw::runner

#include "runner/cpu/cpu_executor.h"

#include <chrono>

#include "runner/cpu/blas.h"
#include "runner/cpu/cache_flush.h"
#include "runner/launch/cpu_kernel.h"

namespace tw::runner {
namespace {

double microseconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(int threads, const SharedTensors& initial, const SharedTensors& results, Cache cache)
      : threads_(threads), pool_(threads), initial_(initial), results_(results) {
    std::vector<std::span<std::byte>> memory;
    for (size_t param = 0; param < initial.params().size(); ++param) {
      const tensors::Role role = initial.params()[param].role;
      pointers_.push_back((role == tensors::Role::Input ? initial : results).view(param).data);
      if (role == tensors::Role::Updated) updated_.push_back(param);
      memory.emplace_back(static_cast<std::byte*>(pointers_.back()), initial.params()[param].spec.bytes());
    }
    if (cache == Cache::Cold) flush_.emplace(memory);
  }

  std::optional<std::string> run() override {
    results_.copy_written_from(initial_);
    run_loaded();
    return std::nullopt;
  }

  void load(const std::string& image, const launch::Recipe& recipe) override {
    kernel_.emplace(image, recipe);
    pointers_.resize(initial_.params().size());
    for (const intptr_t size : recipe.sizes) pointers_.push_back(reinterpret_cast<void*>(size));
  }

  std::string load_library(const LibraryGemm& product) override {
    kernel_.reset();
    library_ = open_blas(product, results_.start_from(initial_), threads_);
    return library_.name;
  }

  std::vector<double> time(int count) override {
    untimed_us_ = 0;
    std::vector<double> samples(count);
    for (double& sample : samples) {
      untimed_us_ += microseconds_of([this] { prepare(); });
      sample = microseconds_of([this] { run_loaded(); });
    }
    return samples;
  }

  double untimed_us() const override { return untimed_us_; }

  std::vector<double> time_control(const std::string& image, const launch::Recipe& recipe, int count) override {
    if (!control_) control_.emplace(image, recipe);
    std::vector<double> samples(count);
    for (double& sample : samples) sample = microseconds_of([this] { control_->run(pool_, nullptr); });
    return samples;
  }

 private:
  void run_loaded() { kernel_ ? kernel_->run(pool_, pointers_.data()) : library_.run(); }

  void prepare() {
    for (const size_t param : updated_) tensors::copy_contents(initial_.view(param), results_.view(param));
    if (flush_) flush_->run(pool_);
  }

  int threads_;
  launch::ThreadPool pool_;
  const SharedTensors& initial_;
  const SharedTensors& results_;
  std::vector<void*> pointers_;
  std::vector<size_t> updated_;
  std::optional<launch::CpuKernel> kernel_;
  BlasCall library_;  ///< Runs where there is no `kernel_`.
  std::optional<launch::CpuKernel> control_;
  std::optional<CacheFlush> flush_;
  double untimed_us_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_cpu_executor(int threads, const SharedTensors& initial, const SharedTensors& results,
                                            Cache cache) {
  return std::make_unique<CpuExecutor>(threads, initial, results, cache);
}

}  // namespace tw::runner

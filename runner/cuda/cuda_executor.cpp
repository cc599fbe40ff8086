#include "runner/cuda/cuda_executor.h"

#include <map>

#include "compiler/source/error.h"
#include "runner/cuda/gpu_monitor.h"
#include "runner/cuda/kernel_timer.h"
#include "runner/cuda/range_profiler.h"
#include "runner/launch/cuda/cuda_kernel.h"

#if TILEWRIGHT_CUBLASLT
#include "runner/cuda/cublaslt_gemm.h"
#endif

namespace tw::runner {
namespace {

using tensors::Role;

/// What a library cannot do costs only the baseline, and is no fault of the machine.
auto as_library(const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw launch::Failure(error.cause());
  }
}

class CudaExecutor final : public Executor {
 public:
  CudaExecutor(int ordinal, std::string timing_method, const SharedTensors& initial, const SharedTensors& results,
               Cache cache, std::string uuid)
      : context_(driver_, ordinal),
        stream_(driver_),
        timing_method_(std::move(timing_method)),
        cache_(cache),
        uuid_(std::move(uuid)),
        initial_(initial),
        results_(results) {
    for (size_t param = 0; param < initial.params().size(); ++param) {
      const std::span<std::byte> region = initial.region(param);
      const launch::DeviceMemory& copy = regions_.emplace_back(driver_, region.size());
      addresses_.push_back(copy.address() + SharedTensors::kGuardBytes);
      // Once is enough for an input: a worker in which one has changed is not used again.
      if (role(param) == Role::Input) copy.upload(region.data());
      if (role(param) == Role::Updated) {
        originals_.try_emplace(param, driver_, region.size()).first->second.upload(region.data());
      }
    }
  }

  std::optional<std::string> run() override {
    for (size_t param = 0; param < regions_.size(); ++param) {
      if (role(param) != Role::Input) regions_[param].upload(initial_.region(param).data());
    }
    with_asserts([this] {
      run_loaded();
      stream_.synchronize();
    });

    for (size_t param = 0; param < regions_.size(); ++param) {
      if (role(param) != Role::Input) {
        regions_[param].download(results_.region(param).data());
        continue;
      }
      input_copy_.resize(initial_.region(param).size());
      regions_[param].download(input_copy_.data());
      if (auto stray = initial_.find_stray_write(param, input_copy_)) return stray;
    }
    return std::nullopt;
  }

  void load(const std::string& image, const launch::Recipe& recipe) override {
    kernel_.emplace(driver_, image, recipe);
  }

  std::string load_library([[maybe_unused]] const LibraryGemm& product) override {
    kernel_.reset();
    library_ = {};
    library_kernels_.reset();
#if TILEWRIGHT_CUBLASLT
    const auto type = [&](int param) { return to_string(initial_.params().at(param).spec.type); };
    const auto address = [&](int param) { return reinterpret_cast<void*>(addresses_.at(param)); };
    const auto gemm = as_library([&] {
      return std::make_shared<CublasLtGemm>(
          driver_, GpuProduct{product.m, product.n, product.k, type(product.a), type(product.c), address(product.a),
                              address(product.b), address(product.c), product.a_transposed, product.b_transposed,
                              product.accumulates, static_cast<int32_t>(product.batch)});
    });
    const auto algorithms = as_library([&] { return gemm->algorithms(); });
    if (product.variant >= std::ssize(algorithms)) throw launch::Failure(kNoSuchVariant);
    library_ = [this, gemm, algorithm = algorithms[product.variant]] {
      as_library([&] { gemm->launch(algorithm, stream_); });
    };
    return gemm->name();
#else
    throw launch::Failure("Tilewright was built without cuBLASLt's header");
#endif
  }

  std::vector<double> time(int count) override {
    if (!timer_) start_timer();
    if (!kernel_ && !library_kernels_) library_kernels_ = timer_->kernels_of(library_);
    if (!monitor_) monitor_.emplace(uuid_);
    std::vector<double> samples;
    monitor_->begin();
    with_asserts([&] { samples = timer_->samples_us(workload(), count); });
    conditions_ = monitor_->end();
    return samples;
  }

  Readings conditions() const override { return conditions_; }

  std::vector<double> time_control(const std::string& image, const launch::Recipe& recipe, int count) override {
    if (!timer_) start_timer();
    if (!control_) control_.emplace(driver_, image, recipe);
    return timer_->samples_us(
        {.launch = [this] { control_->launch(stream_, {}); }, .kernels = control_->launched_symbols()}, count);
  }

  Readings count() override {
    timer_.reset();
    return read_counters(context_, stream_, workload(), cache_);
  }

 private:
  void run_loaded() const { kernel_ ? kernel_->launch(stream_, addresses_) : library_(); }

  Workload workload() const {
    const auto restore = [this] {
      for (const auto& [param, original] : originals_) regions_[param].copy_from(original, stream_);
    };
    return {.launch = [this] { run_loaded(); },
            .kernels = kernel_ ? kernel_->launched_symbols() : library_kernels_.value(),
            .restore = restore};
  }

  Role role(size_t param) const { return initial_.params()[param].role; }

  /// To the driver, an assert's trap is a fault like any other.
  void with_asserts(const std::function<void()>& work) const {
    try {
      work();
    } catch (const launch::Failure&) {
      if (kernel_) kernel_->throw_if_assert_failed();
      throw;
    }
  }

  void start_timer() {
    try {
      timer_.emplace(context_, stream_, cache_);
    } catch (const launch::Failure& failure) {
      throw Error({}, std::string("cannot time kernels: ") + failure.what());
    }
    if (timer_->method() != timing_method_) {
      throw Error({}, "the timing method changed from '" + timing_method_ + "' to '" + timer_->method() + "'");
    }
  }

  launch::Driver driver_;
  launch::Context context_;
  launch::Stream stream_;
  std::string timing_method_;
  Cache cache_;
  std::string uuid_;
  const SharedTensors& initial_;
  const SharedTensors& results_;
  std::vector<launch::DeviceMemory> regions_;
  std::vector<CUdeviceptr> addresses_;
  std::map<size_t, launch::DeviceMemory> originals_;  ///< Of the params that are both read and written.
  std::vector<std::byte> input_copy_;
  std::optional<launch::CudaKernel> kernel_;
  std::function<void()> library_;  ///< Runs where there is no `kernel_`.
  std::optional<std::vector<std::string>> library_kernels_;
  std::optional<launch::CudaKernel> control_;
  std::optional<KernelTimer> timer_;
  std::optional<GpuMonitor> monitor_;
  Readings conditions_;
};

}  // namespace

std::unique_ptr<Executor> make_cuda_executor(int ordinal, std::string timing_method, const SharedTensors& initial,
                                             const SharedTensors& results, Cache cache, std::string uuid) {
  return std::make_unique<CudaExecutor>(ordinal, std::move(timing_method), initial, results, cache, std::move(uuid));
}

}  // namespace tw::runner

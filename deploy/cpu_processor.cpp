#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "deploy/processor.h"
#include "deploy/refusal.h"
#include "runner/launch/cpu_kernel.h"
#include "runner/launch/host_cpu.h"

namespace tw::deploy {
namespace {

/// Launches that overlap get a pool each, so that none waits for another.
class Pools {
  struct Held {
    explicit Held(int count) : threads(count), pool(count) {}
    int threads;
    launch::ThreadPool pool;
  };

 public:
  class Loan {
   public:
    Loan(Pools& pools, int threads) : pools_(pools) {
      std::unique_lock lock(pools.mutex_);
      const auto idle = std::ranges::find(pools.idle_, threads, &Held::threads);
      if (idle != pools.idle_.end()) held_.splice(held_.end(), pools.idle_, idle);
      lock.unlock();
      if (held_.empty()) held_.emplace_back(threads);
    }
    ~Loan() {
      const std::lock_guard lock(pools_.mutex_);
      pools_.idle_.splice(pools_.idle_.begin(), held_);
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    launch::ThreadPool& pool() { return held_.front().pool; }

   private:
    Pools& pools_;
    std::list<Held> held_;
  };

 private:
  std::mutex mutex_;
  std::list<Held> idle_;
};

class CpuRunnable final : public Runnable {
 public:
  CpuRunnable(const std::string& image, const launch::Recipe& recipe, Pools& pools)
      : kernel_(image, recipe), has_asserts_(!recipe.assertions.empty()), pools_(pools) {}

  void run(const Call& call) const override {
    std::array<void*, TW_MOST_TENSORS + kMostColumns> params;
    void** next = params.data();
    for (const DLTensor* tensor : call.tensors) *next++ = data_of(*tensor);
    for (const int64_t size : call.sizes) *next++ = reinterpret_cast<void*>(size);
    std::unique_lock alone(asserting_, std::defer_lock);
    if (has_asserts_) alone.lock();
    Pools::Loan loan(pools_, call.threads);
    for (size_t step = 0; step < call.blocks.size(); ++step)
      kernel_.run_step(step, call.blocks[step], loan.pool(), params.data());
  }

 private:
  launch::CpuKernel kernel_;
  bool has_asserts_;
  Pools& pools_;
  mutable std::mutex asserting_;
};

class CpuProcessor final : public Processor {
 public:
  std::string name() const override { return "cpu"; }
  // The store adds the width of the vectors that were used.
  bool is_model(const std::string& other) const override { return other.starts_with(model() + ", "); }
  std::string model() const override { return launch::host_cpu().model; }
  bool holds(const DLDevice& memory) const override {
    return memory.device_type == kDLCPU || memory.device_type == kDLCUDAHost;
  }

  std::unique_ptr<Runnable> load(const Program& program, const launch::Recipe& recipe, void* /*stream*/) override {
    const launch::HostCpu& cpu = launch::host_cpu();
    if (program.machine != cpu.machine) {
      throw Refusal(TW_UNSUPPORTED, fmt::format("the binary is for {}, and this is {}", program.machine, cpu.machine));
    }
    for (const std::string& feature : program.features) {
      if (cpu.features.contains(feature)) continue;
      throw Refusal(TW_UNSUPPORTED, fmt::format("the binary needs {}, which this CPU lacks", feature));
    }
    return std::make_unique<CpuRunnable>(program.image, recipe, pools_);
  }

 private:
  Pools pools_;
};

}  // namespace

std::unique_ptr<Processor> open_cpu() { return std::make_unique<CpuProcessor>(); }

#if !TILEWRIGHT_CUDA
std::unique_ptr<Processor> open_gpu(int /*ordinal*/) {
  throw Refusal(TW_UNSUPPORTED, "this libtilewright was built without CUDA");
}
#endif

}  // namespace tw::deploy

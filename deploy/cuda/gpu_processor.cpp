#include <fmt/core.h>

#include <cstdlib>

#include "deploy/processor.h"
#include "deploy/refusal.h"
#include "runner/launch/cuda/cuda_kernel.h"
#include "runner/launch/cuda/tensor_map.h"

namespace tw::deploy {
namespace {

/// Gives the calling thread its own context back at the end.
class Borrowing {
 public:
  /// `wanted` is made current meanwhile, unless it is null.
  Borrowing(const launch::Driver& driver, CUcontext wanted) : driver_(driver) {
    driver.require(driver.cuCtxGetCurrent(&own_), "asking for the current context");
    is_changed_ = wanted == nullptr || wanted != own_;
    if (wanted != nullptr && is_changed_) driver.require(driver.cuCtxSetCurrent(wanted), "choosing the GPU");
  }
  ~Borrowing() {
    if (is_changed_) driver_.cuCtxSetCurrent(own_);
  }
  Borrowing(const Borrowing&) = delete;
  Borrowing& operator=(const Borrowing&) = delete;

 private:
  const launch::Driver& driver_;
  CUcontext own_ = nullptr;
  bool is_changed_ = false;
};

/// Loading is no part of a graph, so it may go on while one is being captured.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const launch::Driver& driver) : driver_(driver) {
    driver.require(driver.cuThreadExchangeStreamCaptureMode(&mode_), "relaxing the rules of stream capture");
  }
  ~RelaxedCapture() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  const launch::Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

class GpuRunnable final : public Runnable {
 public:
  /// The context is current.
  GpuRunnable(const launch::Context& context, const std::string& image, const launch::Recipe& recipe)
      : driver_(context.driver()),
        context_(context.get()),
        steps_(recipe.steps),
        kernel_(std::in_place, driver_, image, recipe) {}

  ~GpuRunnable() override {
    try {
      const Borrowing borrowing(driver_, context_);
      kernel_.reset();
    } catch (const std::exception&) {  // The driver has shut down, and the module is gone with it.
    }
  }

  void run(const Call& call) const override {
    std::array<void*, TW_MOST_TENSORS> addresses;
    std::array<int32_t, kMostColumns> sizes;
    std::array<CUtensorMap, TW_MOST_TENSORS> maps;
    std::array<void*, 2 * size_t{TW_MOST_TENSORS} + kMostColumns> params;
    void** next = params.data();
    for (size_t n = 0; n < call.tensors.size(); ++n) *next++ = &(addresses[n] = data_of(*call.tensors[n]));
    for (size_t n = 0; n < call.sizes.size(); ++n) *next++ = &(sizes[n] = static_cast<int32_t>(call.sizes[n]));
    const Borrowing borrowing(driver_, context_);
    try {
      for (size_t step = 0; step < steps_.size(); ++step) {
        for (size_t n = 0; n < steps_[step].tensor_maps.size(); ++n) {
          const launch::TensorMap& map = steps_[step].tensor_maps[n];
          const DLTensor& tensor = *call.tensors[map.param];
          maps[n] = encode(driver_, map, {tensor.shape, static_cast<size_t>(tensor.ndim)},
                           reinterpret_cast<CUdeviceptr>(addresses[map.param]));
          next[n] = &maps[n];
        }
        kernel_->launch_step(step, call.blocks[step], static_cast<CUstream>(call.stream), params.data());
      }
    } catch (const launch::Failure&) {
      kernel_->throw_if_assert_failed();
      throw;
    }
  }

 private:
  const launch::Driver& driver_;
  CUcontext context_;
  std::vector<launch::Step> steps_;
  std::optional<launch::CudaKernel> kernel_;
};

class GpuProcessor final : public Processor {
 public:
  explicit GpuProcessor(int ordinal) : ordinal_(ordinal) {
    CUdevice device = 0;
    driver_.require(driver_.cuDeviceGet(&device, ordinal), "finding " + name());
    std::array<char, 256> model{};
    driver_.require(driver_.cuDeviceGetName(model.data(), model.size() - 1, device), "reading the GPU's name");
    capability_ = 10 * driver_.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                  driver_.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    model_ = fmt::format("{}, sm_{}", model.data(), capability_);
  }

  std::string name() const override { return fmt::format("cuda:{}", ordinal_); }
  bool is_model(const std::string& other) const override { return other == model_ || other == model_ + "a"; }
  std::string model() const override { return model_; }
  bool holds(const DLDevice& memory) const override {
    return (memory.device_type == kDLCUDA && memory.device_id == ordinal_) || memory.device_type == kDLCUDAManaged;
  }

  std::unique_ptr<Runnable> load(const Program& program, const launch::Recipe& recipe, void* stream) override {
    require_architecture(program.machine);
    const RelaxedCapture relaxed(driver_);
    const Borrowing borrowing(driver_, nullptr);
    if (!context_) context_.emplace(driver_, ordinal_);  // Lookups need none, and it takes much memory.
    driver_.require(driver_.cuCtxSetCurrent(context_->get()), "choosing the GPU");
    if (!recipe.assertions.empty()) require_no_capture(static_cast<CUstream>(stream));
    return std::make_unique<GpuRunnable>(*context_, program.image, recipe);
  }

 private:
  /// A cubin runs on later chips of its generation, unless its architecture ends in "a".
  void require_architecture(const std::string& machine) const {
    const int built = machine.starts_with("sm_") ? std::atoi(machine.substr(3, 4).c_str()) : 0;
    if (machine.ends_with('a') ? built == capability_ : built / 10 == capability_ / 10 && built <= capability_) return;
    throw Refusal(TW_UNSUPPORTED, fmt::format("the binary is for {}, and {} is sm_{}", machine, name(), capability_));
  }

  /// Its asserts take a copy on the default stream, which would spoil the capture.
  void require_no_capture(CUstream stream) const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    driver_.require(driver_.cuStreamIsCapturing(stream, &status), "asking whether the stream is being captured");
    if (status == CU_STREAM_CAPTURE_STATUS_NONE) return;
    throw Refusal(TW_FAILED, "a kernel with asserts cannot be loaded while a graph is captured; call tw_prepare first");
  }

  launch::Driver driver_;
  int ordinal_;
  int capability_ = 0;
  std::string model_;
  std::optional<launch::Context> context_;
};

}  // namespace

std::unique_ptr<Processor> open_gpu(int ordinal) {
  try {
    return std::make_unique<GpuProcessor>(ordinal);
  } catch (const launch::Failure& failure) {
    throw Refusal(TW_UNSUPPORTED, failure.what());
  }
}

}  // namespace tw::deploy

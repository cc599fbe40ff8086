#include "runner/cuda/gpu_monitor.h"

#include "runner/launch/recipe.h"
#include "runner/launch/shared_library.h"

namespace tw::runner {
namespace {

// From nvml.h, which not every toolkit has.
constexpr int kNvmlSuccess = 0;
constexpr int kNvmlInsufficientSize = 7;
constexpr int kNvmlSmClock = 1;
constexpr int kNvmlMemoryClock = 2;
constexpr int kNvmlDieSensor = 0;
constexpr uint64_t kNvmlPowerCap = 0x4;
constexpr uint64_t kNvmlSlowdowns = 0x8 | 0x20 | 0x40 | 0x80;  // Hardware, both thermal ones, and the power brake.

}  // namespace

struct GpuMonitor::Nvml {
  using Handle = void*;

  /// Throws launch::Failure.
  explicit Nvml(const std::string& uuid) {
    if (call("nvmlInit_v2") != kNvmlSuccess) throw launch::Failure("NVML does not start");
    const auto find = [this](const std::string& name) {
      return call("nvmlDeviceGetHandleByUUID", name.c_str(), &instance) == kNvmlSuccess;
    };
    if (find(uuid)) {
      card = instance;
    } else if (find("MIG" + uuid.substr(uuid.find('-')))) {
      call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", instance, &card);
    } else {
      instance = nullptr;
    }
  }
  ~Nvml() { call("nvmlShutdown"); }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  /// Nothing if this NVML has no such function.
  template <typename... Arguments>
  std::optional<int> call(const char* name, Arguments... arguments) const {
    try {
      return library.function<int (*)(Arguments...)>(name)(arguments...);
    } catch (const launch::Failure&) {
      return std::nullopt;
    }
  }

  template <typename Value = unsigned>
  std::optional<Value> read(const char* name, auto... arguments) const {
    Value value = 0;
    if (card == nullptr || call(name, card, arguments..., &value) != kNvmlSuccess) return std::nullopt;
    return value;
  }

  std::optional<uint64_t> clock_reasons() const {
    return read<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons");
  }

  /// NVML's process ids may be of another namespace than ours, so we only count: one of the processes is this one.
  /// A list that lacks even that is hidden from us.
  std::optional<unsigned> count_other_processes() const {
    unsigned count = 0;
    void* const no_list = nullptr;
    if (instance == nullptr ||
        call("nvmlDeviceGetComputeRunningProcesses_v3", instance, &count, no_list) != kNvmlInsufficientSize) {
      return std::nullopt;
    }
    return count > 0 ? std::optional(count - 1) : std::nullopt;
  }

  launch::SharedLibrary library{"libnvidia-ml.so.1", launch::SharedLibrary::Lifetime::Process};
  Handle instance = nullptr;  ///< The card, or under MIG our part of it.
  Handle card = nullptr;
};

GpuMonitor::GpuMonitor(const std::string& uuid) {
  try {
    if (uuid.starts_with("GPU-")) nvml_ = std::make_unique<Nvml>(uuid);
  } catch (const launch::Failure&) {
  }
}

GpuMonitor::~GpuMonitor() = default;

void GpuMonitor::begin() {
  if (nvml_) reasons_at_start_ = nvml_->clock_reasons().value_or(0);
}

Readings GpuMonitor::end() {
  Readings readings;
  if (!nvml_) return readings;
  const auto note = [&](const char* name, std::optional<unsigned> value, double divisor = 1) {
    if (value) readings[name] = *value / divisor;
  };
  if (const std::optional<uint64_t> reasons = nvml_->clock_reasons()) {
    note("slowed", ((*reasons | reasons_at_start_) & kNvmlSlowdowns) != 0);
    note("power_capped", ((*reasons | reasons_at_start_) & kNvmlPowerCap) != 0);
  }
  note("sm_clock_mhz", nvml_->read("nvmlDeviceGetClockInfo", kNvmlSmClock));
  note("memory_clock_mhz", nvml_->read("nvmlDeviceGetClockInfo", kNvmlMemoryClock));
  note("temperature_c", nvml_->read("nvmlDeviceGetTemperature", kNvmlDieSensor));
  note("power_w", nvml_->read("nvmlDeviceGetPowerUsage"), 1000);

  // The GPU idles while we ask, and processes come and go slowly.
  if (const auto now = std::chrono::steady_clock::now(); now >= next_census_) {
    other_processes_ = nvml_->count_other_processes();
    next_census_ = now + std::chrono::seconds(1);
  }
  note("other_processes", other_processes_);
  return readings;
}

}  // namespace tw::runner

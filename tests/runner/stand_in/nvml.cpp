// NVML, with the numbers of nvml.h, which not every toolkit has. It has no function that sets anything.
#include <array>
#include <cstring>
#include <string_view>

#include "tests/runner/stand_in/gpu.h"

namespace tw::stand_in {
namespace {

enum NvmlResult { Success, Uninitialized, InvalidArgument, NotSupported, NotFound = 6, InsufficientSize, NoDriver = 9 };

struct Handle {
  int ordinal = 0;
  bool is_mig_instance = false;
};

int initialisations = 0;
std::array<std::array<Handle, 2>, 16> handles;

Handle* handle_of(int ordinal, bool is_mig_instance) {
  return &(handles.at(ordinal)[is_mig_instance ? 1 : 0] = {ordinal, is_mig_instance});
}

/// A MIG instance has no sensors of its own.
template <typename Value>
NvmlResult sense(const Handle* device, bool valid, Value* reading, uint64_t value) {
  if (initialisations == 0) return Uninitialized;
  if (device == nullptr || device->is_mig_instance || reading == nullptr || !valid) return InvalidArgument;
  if (setting("STAND_IN_NVML") == "unsupported") return NotSupported;
  *reading = static_cast<Value>(value);
  return Success;
}

}  // namespace

extern "C" {

NvmlResult nvmlInit_v2() {
  if (setting("STAND_IN_NVML") == "broken") return NoDriver;
  ++initialisations;
  return Success;
}

NvmlResult nvmlShutdown() {
  if (initialisations == 0) return Uninitialized;
  --initialisations;
  return Success;
}

NvmlResult nvmlDeviceGetHandleByUUID(const char* uuid, Handle** device) {
  if (initialisations == 0) return Uninitialized;
  if (uuid == nullptr || device == nullptr) return InvalidArgument;
  const bool mig = setting("STAND_IN_NVML") == "mig";
  const std::string start = (mig ? "MIG" : "GPU") + std::string(kUuidStart + 3);
  if (!std::string_view(uuid).starts_with(start) || std::strlen(uuid) != start.size() + 2) return NotFound;
  *device = handle_of(std::stoi(uuid + start.size(), nullptr, 16), mig);
  return Success;
}

NvmlResult nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const Handle* instance, Handle** device) {
  if (initialisations == 0) return Uninitialized;
  if (instance == nullptr || !instance->is_mig_instance || device == nullptr) return InvalidArgument;
  *device = handle_of(instance->ordinal, false);
  return Success;
}

NvmlResult nvmlDeviceGetClockInfo(const Handle* device, int domain, unsigned* megahertz) {
  return sense(device, domain == 1 || domain == 2, megahertz,
               domain == 1 ? kSmMegahertz / slowdown_factor() : kMemoryMegahertz);
}

NvmlResult nvmlDeviceGetTemperature(const Handle* device, int sensor, unsigned* celsius) {
  return sense(device, sensor == 0, celsius, kCelsius + (device != nullptr ? device->ordinal : 0));
}

NvmlResult nvmlDeviceGetPowerUsage(const Handle* device, unsigned* milliwatts) {
  return sense(device, true, milliwatts, kMilliwatts);
}

NvmlResult nvmlDeviceGetCurrentClocksEventReasons(const Handle* device, unsigned long long* reasons) {
  return sense(device, true, reasons, clock_reasons());
}

NvmlResult nvmlDeviceGetComputeRunningProcesses_v3(const Handle* device, unsigned* count, void* processes) {
  if (initialisations == 0) return Uninitialized;
  // It only counts them.
  if (device == nullptr || count == nullptr || *count != 0 || processes != nullptr) return InvalidArgument;
  if (setting("STAND_IN_NVML") == "unsupported") return NotSupported;
  *count = std::stoi(setting("STAND_IN_PROCESSES", "1"));
  return *count == 0 ? Success : InsufficientSize;
}

}  // extern "C"

}  // namespace tw::stand_in

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>

#include "runner/launch/cuda/driver.h"

// Owners of what the driver hands out. Their constructors and methods throw Failure.
namespace tw::launch {

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

/// A GPU's primary context, which cuBLASLt and PyTorch use too, made current on the calling thread.
class Context {
 public:
  Context(const Driver& driver, int ordinal);

  const Driver& driver() const { return driver_; }
  CUdevice device() const { return device_; }
  CUcontext get() const { return handle_.get(); }

 private:
  const Driver& driver_;
  CUdevice device_ = 0;
  Owned<CUcontext> handle_;
};

/// A blocking stream: its work is ordered with DeviceMemory's uploads and downloads.
class Stream {
 public:
  explicit Stream(const Driver& driver);

  CUstream get() const { return handle_.get(); }
  /// A kernel's fault shows here, and not at its launch.
  void synchronize() const;

 private:
  const Driver& driver_;
  Owned<CUstream> handle_;
};

class Event {
 public:
  explicit Event(const Driver& driver);

  void record(const Stream& stream) const;
  /// Both events have been reached.
  double microseconds_since(const Event& earlier) const;

 private:
  const Driver& driver_;
  Owned<CUevent> handle_;
};

/// Global memory, aligned to 256.
class DeviceMemory {
 public:
  /// `bytes` is not 0.
  DeviceMemory(const Driver& driver, size_t bytes);

  CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(handle_.get()); }

  /// Each moves all of this memory; the other side is as long. The last two only queue the work.
  void upload(const void* from) const;
  void download(void* to) const;
  void copy_from(const DeviceMemory& other, const Stream& stream) const;
  void clear(const Stream& stream) const;

 private:
  const Driver& driver_;
  size_t bytes_;
  Owned<void*> handle_;
};

}  // namespace tw::launch

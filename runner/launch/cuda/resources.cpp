#include "runner/launch/cuda/resources.h"

#include <string>

namespace tw::launch {

Context::Context(const Driver& driver, int ordinal) : driver_(driver) {
  driver.require(driver.cuDeviceGet(&device_, ordinal), "finding the GPU");
  CUcontext context = nullptr;
  driver.require(driver.cuDevicePrimaryCtxRetain(&context, device_), "opening the GPU");
  handle_ = {context, [&driver, device = device_](CUcontext) { driver.cuDevicePrimaryCtxRelease(device); }};
  driver.require(driver.cuCtxSetCurrent(context), "opening the GPU");
}

Stream::Stream(const Driver& driver) : driver_(driver) {
  CUstream stream = nullptr;
  driver.require(driver.cuStreamCreate(&stream, CU_STREAM_DEFAULT), "making a stream");
  handle_ = {stream, driver.cuStreamDestroy};
}

void Stream::synchronize() const { driver_.require(driver_.cuStreamSynchronize(get()), "running on the GPU"); }

Event::Event(const Driver& driver) : driver_(driver) {
  CUevent event = nullptr;
  driver.require(driver.cuEventCreate(&event, CU_EVENT_DEFAULT), "making an event");
  handle_ = {event, driver.cuEventDestroy};
}

void Event::record(const Stream& stream) const {
  driver_.require(driver_.cuEventRecord(handle_.get(), stream.get()), "recording an event");
}

double Event::microseconds_since(const Event& earlier) const {
  float milliseconds = 0;
  driver_.require(driver_.cuEventElapsedTime(&milliseconds, earlier.handle_.get(), handle_.get()), "reading an event");
  return milliseconds * 1e3;
}

DeviceMemory::DeviceMemory(const Driver& driver, size_t bytes) : driver_(driver), bytes_(bytes) {
  CUdeviceptr address = 0;
  driver.require(driver.cuMemAlloc(&address, bytes), "allocating " + std::to_string(bytes) + " bytes on the GPU");
  handle_ = {reinterpret_cast<void*>(address),
             [&driver](void* memory) { driver.cuMemFree(reinterpret_cast<CUdeviceptr>(memory)); }};
}

void DeviceMemory::upload(const void* from) const {
  driver_.require(driver_.cuMemcpyHtoD(address(), from, bytes_), "copying to the GPU");
}

void DeviceMemory::download(void* to) const {
  driver_.require(driver_.cuMemcpyDtoH(to, address(), bytes_), "copying from the GPU");
}

void DeviceMemory::copy_from(const DeviceMemory& other, const Stream& stream) const {
  driver_.require(driver_.cuMemcpyDtoDAsync(address(), other.address(), bytes_, stream.get()), "copying on the GPU");
}

void DeviceMemory::clear(const Stream& stream) const {
  driver_.require(driver_.cuMemsetD8Async(address(), 0, bytes_, stream.get()), "clearing memory on the GPU");
}

}  // namespace tw::launch

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runner/cuda/gpus.h"
#include "runner/device.h"
#include "runner/outcome.h"

// What passes between a worker and the process that started it. Both are one build, so the encoding is private.
namespace tw::runner {

// The descriptors that a worker starts with.
inline constexpr int kChannelDescriptor = 3;  ///< A socket, on which each Request gets one Reply.
inline constexpr int kInitialDescriptor = 4;  ///< The SharedTensors that every run starts from.
inline constexpr int kResultsDescriptor = 5;  ///< The SharedTensors that a run's results go to.

struct Request {
  enum class Kind : uint8_t { ListGpus, Build, Open, Run, RunAgain, Load, Time, Control, Count };

  Kind kind = Kind::ListGpus;
  // ListGpus and Open
  Cache cache = Cache::Cold;
  // Build and Open
  DeviceInfo device;
  // Build
  std::string source;
  // Open
  int ordinal = 0;  ///< Of a GPU.
  std::vector<tensors::Parameter> params;
  // Run, Load and Control
  std::string image;
  launch::Recipe recipe;
  LibraryGemm library;
  // Time and Control
  int count = 0;
};

struct Reply {
  /// After any but Done the worker is of no more use.
  enum class Kind : uint8_t { Done, StrayWrite, FailedAssert, KernelFault, MachineFault };

  Kind kind = Kind::Done;
  std::string message;
  std::string hint;
  std::vector<double> samples_us;
  double untimed_us = 0;
  Readings conditions;
  Readings counters;
  std::vector<Gpu> gpus;
  toolchain::Binary binary;
};

/// Each returns false or nothing if the other end is gone or garbled. A `receive` blocks until the message is whole.
bool send(int channel, const Request& request);
bool send(int channel, const Reply& reply);
std::optional<Request> receive_request(int channel);
std::optional<Reply> receive_reply(int channel);

/// These never block. They call `wait` whenever the channel is not ready, and give up if it returns false.
bool send(int channel, const Request& request, const std::function<bool()>& wait);
std::optional<Reply> receive_reply(int channel, const std::function<bool()>& wait);

}  // namespace tw::runner

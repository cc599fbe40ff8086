#pragma once

#include <memory>

#include "runner/device.h"

namespace tw::tuner {

/// A device that only generates code for a target, and so needs neither the machine nor its toolchain.
std::unique_ptr<runner::Device> make_offline_device(const Target& target);

}  // namespace tw::tuner

#pragma once

#include <cstdio>
#include <cstdlib>

#include "tests/runner/hand_written.h"

namespace tw::test {

/// The first GPU. With none, the program ends with the status that ctest reports as skipped.
inline const runner::Device& gpu() {
  static const std::unique_ptr<runner::Device> device = [] {
    const runner::DeviceList list = runner::list_devices(with_test_worker());
    if (!list.devices.front().target.is_cuda()) {
      std::printf("skipped: %s\n", list.gpu_note.c_str());
      std::exit(77);
    }
    return runner::open_device("cuda", with_test_worker());
  }();
  return *device;
}

}  // namespace tw::test

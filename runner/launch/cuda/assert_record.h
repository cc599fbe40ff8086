#pragma once

#include "runner/launch/cuda/resources.h"
#include "runner/launch/failed_assert.h"

namespace tw::launch {

/// Where a kernel leaves the number of a failed assert. Its trap kills the context and all of the GPU's memory with it,
/// so this is a word of the host's, to which the module's variable `tw_assert_record` points.
class AssertRecord {
 public:
  /// Throws Failure.
  AssertRecord(const Driver& driver, CUmodule module, std::vector<std::string> reports);

  void throw_if_failed() const {
    launch::throw_if_failed(*static_cast<const volatile unsigned*>(word_.get()), reports_);
  }

 private:
  std::vector<std::string> reports_;
  Owned<void*> word_;
};

}  // namespace tw::launch

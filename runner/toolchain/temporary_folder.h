#pragma once

#include <string>

#include "runner/toolchain/child_process.h"

namespace tw::toolchain {

/// A private folder under $TMPDIR. It is removed with this object, or else as soon as this process is killed.
class TemporaryFolder {
 public:
  /// Throws Error.
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  ChildProcess sweeper_;
};

}  // namespace tw::toolchain

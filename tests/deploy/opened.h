#pragma once

#include "tests/deploy/made_up.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {

/// A bundle's bytes as an open file.
struct Opened {
  explicit Opened(const std::string& bytes) : catalog(folder.write("kernels.twb", bytes)) {}

  /// As `tune export` does, and then reloads.
  void replace(const std::string& bytes) const {
    std::filesystem::rename(folder.write("draft", bytes), folder.path() / "kernels.twb");
    catalog.reload();
  }

  ScratchFolder folder;
  tilewright::Catalog catalog;
};

inline int64_t block_of(const tilewright::Answer& answer) {
  return answer.find("block") != nullptr ? answer.find("block")->integer : -1;
}

inline tw_status status_of_launch(const tilewright::Kernel& kernel, tilewright::Tensors tensors) {
  return tw_launch(kernel.get(), tensors.begin(), tensors.size(), nullptr, 0, nullptr);
}

}  // namespace tw::test

#pragma once

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "runner/tensors/elements.h"
#include "runner/tensors/npy.h"
#include "tests/support/scratch_folder.h"
#include "tests/tuner/values.h"

namespace tw::tuner {

using Json = nlohmann::json;

inline constexpr const char* kProduct = "product.py --set M=40 --set N=24 --set K=35";

struct Finished {
  int status = 0;
  std::string out;
  std::string err;

  Json json() const { return Json::parse(out); }
  Json result() const { return json().at("results").at(0); }
};

/// Runs the built `tune` in a folder that holds the test kernels.
struct Program {
  test::ScratchFolder folder;

  Program() { std::filesystem::copy("tests/tuner/kernels", folder.path()); }

  /// In `script`, "$TUNE" is the program.
  Finished shell(const std::string& script) const {
    const std::string command = fmt::format("cd '{}' && TUNE='{}' && unset TILEWRIGHT_DB && {{ {}\n}} >out 2>err",
                                            folder.path().string(), TILEWRIGHT_TUNE_PROGRAM, script);
    const int status = std::system(command.c_str());
    REQUIRE(WIFEXITED(status));
    return {WEXITSTATUS(status), file_text(folder.path() / "out"), file_text(folder.path() / "err")};
  }

  Finished tune(const std::string& arguments, int expected_status = 0) const {
    Finished finished = shell("\"$TUNE\" " + arguments);
    INFO(arguments << "\n" << finished.out << finished.err);
    REQUIRE(finished.status == expected_status);
    return finished;
  }

  bool exists(const std::string& name) const { return std::filesystem::exists(folder.path() / name); }

  /// Element n is n % 7 - 3, so that sums of products are exact.
  void save(const std::string& name, const std::vector<int64_t>& shape) const {
    const tensors::Tensor tensor({name, ir::kFloat32, shape});
    for (int64_t n = 0; n < tensor.spec().element_count(); ++n) tensors::set_element(tensor.view(), n, n % 7 - 3);
    tensors::write_npy(folder.path() / name, tensor.view());
  }
};

}  // namespace tw::tuner

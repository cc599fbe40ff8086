#pragma once

#include <string>

#include "tests/support/catch.h"
#include "tests/support/files.h"
#include "tuner/json.h"

namespace tw::tuner {

using test::file_text;

/// Arguments from JSON.
inline Arguments args(const std::string& json) { return arguments_from_json(json, "test"); }

inline std::string json_of(const Arguments& arguments) { return to_json(to_literal(arguments)); }

/// The text of a kernel file of these tests, with the first `from` replaced by `to`.
inline std::string kernel_text(const std::string& name, const std::string& from = "", const std::string& to = "") {
  std::string text = file_text("tests/tuner/kernels/" + name);
  REQUIRE(text.find(from) != std::string::npos);
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace tw::tuner

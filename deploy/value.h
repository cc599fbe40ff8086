#pragma once

#include <tilewright/tilewright.h>

#include <span>
#include <string>
#include <vector>

namespace tw::deploy {

/// An argument that owns its texts.
struct Value {
  /// `json` is the value's text. Throws Refusal.
  static Value parse(const std::string& name, const std::string& json);

  tw_argument view() const { return {name.c_str(), kind, integer, real, text.c_str()}; }
  /// As Python's `==`. A TW_JSON argument must have been through `parse`.
  bool equals(const tw_argument& other) const;

  std::string name;
  tw_kind kind = TW_INT;
  int64_t integer = 0;
  double real = 0;
  std::string text;
};

/// A config as the C API hands it out.
struct Config {
  /// Throws Refusal.
  explicit Config(const std::string& json);
  Config(const Config&) = delete;
  Config& operator=(const Config&) = delete;

  std::string text;
  std::vector<Value> values;
  std::vector<tw_argument> views;
};

/// As Python writes it.
std::string python_text(const tw_argument& argument);
/// "M=64 dtype=\"float16\"".
std::string describe(std::span<const tw_argument> problem);

}  // namespace tw::deploy

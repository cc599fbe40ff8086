#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tw::deploy {

/// A config that was timed on a problem. Its formulas are of the problem's sizes; see runner/launch/formula.h.
struct Option {
  std::string config;  ///< A JSON object.
  double time_us = 0;
  std::string condition = "0";  ///< For which other sizes it may be used.
  std::string work = "1";       ///< What its time is expected to grow with, padding included.
  double us_per_work = 0;
  int32_t program = -1;    ///< In a bundle.
  bool is_ranged = false;  ///< Whether it stands for a binary with run-time sizes, and so serves launches only.
};

/// What a problem's trials say of its neighbours.
struct Advice {
  std::vector<std::string> sizes;  ///< The integer arguments that shape its tensors.
  std::string defaults = "{}";     ///< A JSON object: those of the arguments that were not searched.
  std::vector<Option> options;     ///< The winner first.
};

/// As the store keeps it.
std::string to_text(const Advice& advice);
/// Throws Refusal.
Advice parse_advice(const std::string& text);

}  // namespace tw::deploy

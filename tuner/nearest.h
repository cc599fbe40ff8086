#pragma once

#include "tuner/lookup.h"

namespace tw::tuner {

struct Nearest {
  std::optional<Arguments> config;
  double time_us = 0;  ///< On the neighbour that it was measured on.
  std::string compiler;
  std::string miss;  ///< Why there is no config.
};

/// What libtilewright answers from that store for a problem that has no winner, if the kernel compiles with it.
Nearest look_near(const std::string& store, const Query& query, const runner::Device& device);

}  // namespace tw::tuner

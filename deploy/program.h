#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "deploy/table.h"
#include "runner/launch/recipe.h"

namespace tw::deploy {

/// A binary with all that it takes to launch it. Its formulas are of the sizes that it takes at run time.
struct Program {
  /// A launch::TensorMap, which takes its shape from its tensor.
  struct Map {
    int tensor = 0;
    int element_bytes = 0;
    std::vector<int64_t> box;
  };

  struct Step {
    std::string symbol;
    std::string blocks;
    int64_t threads = 1;
    int64_t memory_bytes = 0;
    std::vector<Map> tensor_maps;

    /// Its maps have no shapes.
    launch::Step with_blocks(int64_t count) const;
  };

  std::string machine;                ///< "x86_64", or a GPU's architecture such as "sm_90a".
  std::vector<std::string> features;  ///< Of a CPU, as /proc/cpuinfo spells them.
  std::vector<TensorForm> tensors;
  std::vector<std::string> sizes;
  std::vector<Step> steps;
  std::vector<std::string> assertions;
  std::string image;

  /// For these values of its sizes. Throws Refusal.
  launch::Recipe recipe_for(const std::vector<int64_t>& values) const;
};

/// As a bundle holds it.
std::string to_bytes(const Program& program);
/// Throws Refusal.
Program parse_program(std::string_view bytes);

}  // namespace tw::deploy

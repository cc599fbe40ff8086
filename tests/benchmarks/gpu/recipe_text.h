#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include "runner/launch/recipe.h"

// The steps of a recipe, on their way from bench_build_winner to the arena. Both are one build, so the text is private.
namespace tw::benchmarks {

/// The bindings make a new member of a Step or a TensorMap an error here, so that it cannot be lost.
inline std::string steps_to_text(const std::vector<launch::Step>& steps) {
  std::string text;
  for (const auto& [symbol, blocks, threads, memory_bytes, maps] : steps) {
    text += fmt::format("{} {} {} {} {} ", symbol, blocks, threads, memory_bytes, maps.size());
    for (const auto& [param, bytes, shape, box] : maps)
      text += fmt::format("{} {} {} {} {} ", param, bytes, shape.size(), fmt::join(shape, " "), fmt::join(box, " "));
  }
  return text;
}

inline std::vector<launch::Step> steps_from_text(const std::string& text) {
  std::istringstream words(text);
  std::vector<launch::Step> steps;
  size_t count = 0;
  for (launch::Step step; words >> step.symbol >> step.blocks >> step.threads >> step.memory_bytes >> count;) {
    step.tensor_maps.assign(count, {});
    for (launch::TensorMap& map : step.tensor_maps) {
      words >> map.param >> map.element_bytes >> count;
      for (std::vector<int64_t>* sizes : {&map.shape, &map.box}) {
        sizes->resize(count);
        for (int64_t& size : *sizes) words >> size;
      }
    }
    steps.push_back(step);
  }
  return steps;
}

}  // namespace tw::benchmarks

#pragma once

#include <cstdint>
#include <memory>

#include "tuner/strategy.h"

namespace tw::tuner {

/// The strategy "model", which docs/search.md describes.
std::unique_ptr<Strategy> make_model_strategy(const Space& space, uint64_t seed, const Guidance& guidance);

}  // namespace tw::tuner

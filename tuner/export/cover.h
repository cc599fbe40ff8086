#pragma once

#include <list>
#include <vector>

#include "tuner/export/holding.h"

namespace tw::tuner {

/// By problem and config; infinite where a config cannot serve.
using Slowdowns = std::vector<std::vector<double>>;

/// Up to `most` configs that leave the fewest problems unserved, and then give the least product of slowdowns.
/// It is the best set where there are few to try, and else one that no exchange of a single config improves.
std::vector<size_t> choose_cover(const Slowdowns& slowdowns, size_t most);

/// Gives each problem one of at most `most` configs, and times that beside its own winner. Throws Error if so few
/// cannot serve them all.
void cover(std::list<Holding>& holdings, size_t most, const runner::Device& device,
           const runner::DeviceOptions& options, Listener& listener);

}  // namespace tw::tuner

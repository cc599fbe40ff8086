#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "compiler/python/literal.h"

// What a strategy is told.
namespace tw::tuner {

using python::Arguments;
using python::Literal;

/// Of more, a search uses the closest.
inline constexpr size_t kMostPriors = 8;

/// What became of a config.
struct Observation {
  enum class Kind {
    Timed,
    Rough,     ///< A loser whose timing was cut short.
    Failed,    ///< It cost a trial and gave no time.
    Rejected,  ///< It was ruled out for free, as by pruning.
  };

  Kind kind = Kind::Timed;
  double time = 0;  ///< Positive, in any one unit; for Timed and Rough.
};

/// The trials of an earlier task: the kernel on another problem or device, or from before an edit.
struct Prior {
  struct Trial {
    Arguments config;            ///< May lie outside the space, lack some of its names, or have others.
    std::optional<double> time;  ///< In any one unit; none for a failure.
  };

  std::vector<Trial> trials;
  double closeness = 0.5;  ///< From 0 to 1: how alike the tasks are thought to be. The search learns the rest.
};

/// What the caller knows besides the space. All of it is optional. A strategy calls the functions only from `propose`.
struct Guidance {
  /// How many rules a config breaks; only a config that breaks none is proposed. It must take microseconds. The count
  /// leads the model to legal configs where they are rare.
  std::function<int(const Arguments&)> broken_rules;
  /// Numbers that may explain a config's time, the same kinds in the same order for all; nothing for an illegal config,
  /// which is then not proposed. Asked at most once a config, for a few configs a proposal. Best given as logarithms.
  std::function<std::optional<std::vector<double>>(const Arguments&)> features;
  std::vector<Prior> priors;
  /// The trials that the caller means to spend. It shapes the search and does not end it.
  std::optional<uint64_t> budget;
  /// Polled while looking for a legal config. Once it holds, `propose` may return nothing.
  std::function<bool()> stop;
};

}  // namespace tw::tuner

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/language/kernel.h"
#include "runner/device.h"
#include "tuner/space.h"
#include "tuner/workload.h"

// Which of a kernel's parameters only divide or schedule its work. That is read off traces with other values for them,
// and never off their names.
namespace tw::tuner {

/// What is compared between two traces.
struct Probe {
  std::vector<tensors::TensorSpec> tensors;  ///< Those that the caller passes.
  bool has_scratch = false;
  Workload workload;
  ir::Module module;
};

/// Traces one problem of a kernel.
struct Prober {
  const language::Kernel& kernel;
  const Target& target;
  Arguments fixed;
  runner::Interruption interruption;

  /// Nothing if the kernel cannot be read with that config. Throws Interrupted.
  std::optional<Probe> operator()(const Arguments& config) const;
};

enum class Use : uint8_t {
  GemmTile,   ///< M or N of a gemm, and perhaps K of another.
  GemmDepth,  ///< K alone.
  RowTile,    ///< The last axis of another tile.
  OuterTile,  ///< Any other axis, or the trips of an inner loop.
  Split,      ///< More blocks, each with less to do.
  Threads,
  Stages,
  Unroll,
  Panel,        ///< The breadth of the panels in which blocks start.
  PanelSwitch,  ///< Whether they start in panels.
  Pinned,       ///< It needs a value, and there is nothing to search.
};

/// How many tiles or steps cover the extent that a parameter divides.
struct Count {
  size_t launch = 0;
  Site site;

  std::optional<double> in(const Workload& workload) const;
};

struct Tunable {
  std::string name;
  Use use = Use::Pinned;
  int64_t scale = 1;  ///< The tile's extent, or the block's threads, for each 1 of the parameter.
  std::optional<Count> count;
};

struct Tunables {
  std::vector<Tunable> all;  ///< In the order of the parameters.
  Arguments start;           ///< Each one's default if that suits the problem, or else a likely value that does.
  Probe at_start;
};

/// The start with one value changed; nothing if the kernel refuses that, or has other tensors then.
std::optional<Probe> probe_with(const Tunable& tunable, int64_t value, const Tunables& tunables, const Prober& prober);

/// The least that the extent can be which the tunable divides, from the count of its smallest tiles; else 0.
double least_extent(const Tunable& tunable, const Tunables& tunables, const Prober& prober);

/// What the tiles of that value cover, as a share of the extent. Under 1, the kernel leaves a rest undone.
double padding_of(const Tunable& tunable, int64_t value, const Probe& probe, double extent);

/// Those that `prober.fixed` leaves open. `suggested` gives values for parameters with no default.
/// Nothing if a parameter that is no tunable lacks a value, or if the kernel cannot be read.
std::optional<Tunables> find_tunables(const Prober& prober, const Arguments& suggested);

}  // namespace tw::tuner

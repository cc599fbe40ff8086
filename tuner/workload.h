#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "compiler/ir/stmt.h"
#include "compiler/target/target.h"

// The sizes and counts of a traced kernel, each under a key that it keeps when the config changes.
namespace tw::tuner {

enum class Measure : uint8_t {
  GridExtent,
  Trips,         ///< The most of a loop.
  CarriedTrips,  ///< The same again, for a loop that writes a tile which is also used outside it.
  Reach,         ///< The share of a buffer's axis that a block's or a loop's own variable indexes.
  Threads,
  Stages,
  UnrollFactor,
  Panel,  ///< Of the order in which blocks start.

  TileExtent,    ///< Of any axis of a tile, a copy or a parallel loop.
  RowLength,     ///< The same again, for the last axis of a tile or loop that has several.
  RowCount,      ///< And for its other axes.
  GemmExtent,    ///< M or N.
  GemmDepth,     ///< K.
  OperandBytes,  ///< Of one element of a gemm's operands.
  FoldedExtent,  ///< Of an axis that a gemm, a reduction or a scan combines.

  // For one block.
  SharedBytes,    ///< Of a buffer, as declared.
  SlotBytes,      ///< Of a buffer that a pipeline fills ahead.
  RingBytes,      ///< What that buffer's further slots add.
  FragmentBytes,  ///< Of a buffer that the threads' registers hold between them.
  Operations,
  TrafficBytes,  ///< From and to tensors.
};

struct Site {
  Measure measure;
  int line = 0;
  int column = 0;
  int nth = 0;  ///< Among those of this measure and place.

  auto operator<=>(const Site&) const = default;
};

struct LaunchWorkload {
  std::map<Site, double> sites;
  bool has_atomics = false;
  bool is_guessed = false;  ///< Whether the length of some loop depends on a tensor's contents.
  double arithmetic = 0;    ///< A block's operations on floats, and those of its gemms. A call counts as one.

  std::vector<double> all(Measure measure) const;
  double sum(Measure measure) const;
  double most(Measure measure) const;  ///< 0 if there is none.
  double blocks() const;
};

/// One for each launch, in order.
using Workload = std::vector<LaunchWorkload>;

/// Counts that differ among blocks are taken at the first, the middle and the last. Those that depend on a tensor's
/// contents are guessed, in the same way for every config. Both arms of a branch count.
Workload workload_of(const ir::Module& traced, const Target& target);

/// The index of the launch with the most operations. `workload` is not empty.
size_t busiest_launch(const Workload& workload);

}  // namespace tw::tuner

#pragma once

#include <optional>

#include "compiler/cuda/bulk_copies.h"
#include "compiler/cuda/producer_loops.h"

namespace tw::cuda {

/// The largest box that cuts a tile's panels into a multiple of `loaders` pieces, if there is one.
std::optional<Box> box_for(const ir::Buffer& tile, int loaders);

/// Neighbours along an axis of the grid, which load a tile together if they all need the same.
struct Cluster {
  int size = 1;
  size_t axis = 0;

  bool shares(const ProducerLoop& loop, size_t producer) const;
};

/// The largest cluster, of at most `most` blocks, that shares something, along the axis on which it shares most.
Cluster choose_cluster(const ir::Launch& launch, const std::vector<ProducerLoop>& loops, int most);

/// Makes the cluster's axis the first, and keeps the order in which the blocks start.
void form_clusters(ir::Launch& launch, const Cluster& cluster);

}  // namespace tw::cuda

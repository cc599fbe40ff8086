#include "compiler/cuda/clusters.h"

#include <algorithm>

#include "compiler/cuda/shared_tiles.h"
#include "compiler/ir/sizes.h"

namespace tw::cuda {
namespace {

/// In one iteration of each loop. The blocks wait for each other, so they must all run the same iterations.
int64_t shared_bytes(const Cluster& cluster, const std::vector<ProducerLoop>& loops) {
  int64_t bytes = 0;
  for (const ProducerLoop& loop : loops) {
    if (Dependence::varies_along(loop.control, cluster.axis)) return 0;
    for (size_t producer = 0; producer < loop.sources.size(); ++producer) {
      if (cluster.shares(loop, producer)) bytes += byte_size(passes::tile_of(loop.schedule.producers[producer]));
    }
  }
  return bytes;
}

}  // namespace

std::optional<Box> box_for(const ir::Buffer& tile, int loaders) {
  const std::vector<int64_t> shape = static_shape(tile);
  const int64_t height = shape.end()[-2];
  const int64_t columns = panel_bytes(tile) / tile->type.bytes();
  for (int64_t rows = std::min(height, kMostBoxExtent); rows > 0; rows -= kSwizzleRows) {
    if (height % rows == 0 && height / rows * (shape.back() / columns) % loaders == 0) return Box{rows, columns};
  }
  return std::nullopt;
}

bool Cluster::shares(const ProducerLoop& loop, size_t producer) const {
  return size > 1 && !Dependence::varies_along(loop.sources[producer], axis) &&
         box_for(passes::tile_of(loop.schedule.producers[producer]), size);
}

Cluster choose_cluster(const ir::Launch& launch, const std::vector<ProducerLoop>& loops, int most) {
  Cluster best;
  for (int size = most; size > 1 && best.size == 1; --size) {
    for (size_t axis = 0; axis < std::min<size_t>(launch.grid.size(), 2); ++axis) {
      const Cluster cluster{size, axis};
      const bool divides = known_multiple(launch.grid[axis]) % size == 0;
      if (divides && shared_bytes(cluster, loops) > shared_bytes(best, loops)) best = cluster;
    }
  }
  return best;
}

void form_clusters(ir::Launch& launch, const Cluster& cluster) {
  launch.cluster = cluster.size;
  if (cluster.axis == 0) return;
  std::swap(launch.block_vars[0], launch.block_vars[1]);
  std::swap(launch.grid[0], launch.grid[1]);
  launch.raster =
      launch.raster.panel > 0 ? ir::Raster{launch.raster.panel, !launch.raster.by_column} : ir::Raster{1, true};
}

}  // namespace tw::cuda

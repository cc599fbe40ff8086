#pragma once

#include "compiler/cuda/clusters.h"
#include "compiler/cuda/feed.h"

namespace tw::cuda {

/// Code whose tiles come by TMA, and the feeds that bring them.
struct FedCode {
  ir::Stmt code;
  std::vector<Feed> feeds;
};

/// What takes the place of `loop`. It is still pipelined if it has copies that are left to cp.async.
FedCode feed_loop(const ProducerLoop& loop, const ir::Launch& launch, const Cluster& cluster, bool has_producer,
                  const passes::Context& context);

}  // namespace tw::cuda

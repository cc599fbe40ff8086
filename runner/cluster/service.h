#pragma once

#include <atomic>

#include "runner/cluster/protocol.h"

namespace tw::runner {

enum class Parting : uint8_t {
  Ended,      ///< Rank 0 is done, and so are all.
  Abandoned,  ///< It is done, but it was interrupted or has lost a rank.
  Orphaned,   ///< It no longer answers.
  Interrupted,
};

/// Carries out rank 0's calls on this node, several at once, until they part. It then sets `stop`, which the node's
/// devices must watch.
Parting serve_calls(Post& post, Node node, const Interruption& interruption, std::atomic<bool>& stop);

}  // namespace tw::runner

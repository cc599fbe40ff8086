#pragma once

#include <cstdint>

#include "results/database.h"

namespace tw::results {

struct Merged {
  int64_t trials = 0;   ///< In the source.
  int64_t added = 0;    ///< Of those, the ones whose config, code, answer and timing method were new to their problem.
  int64_t updated = 0;  ///< Outcomes that both had, of which the source's was kept.

  bool operator==(const Merged&) const = default;
};

/// Where both hold one outcome or one trial, which is kept depends only on the two, so that neither the order of merges
/// nor a repeat matters. docs/store.md gives the rules. It needs a transaction on `into`, and throws StoreInterrupted
/// once `waiting` is stopped.
Merged merge_rows(const Database& into, const Database& from, const Waiting& waiting);

}  // namespace tw::results

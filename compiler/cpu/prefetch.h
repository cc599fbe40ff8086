#pragma once

#include "compiler/tile/operations.h"

namespace tw::cpu {

/// Of a cache.
constexpr int kLineBytes = 64;

/// For each Prefetch statement, share number `step` of `steps` equal shares of its region's cache lines.
ir::Stmt prefetch_shares(const std::vector<ir::Stmt>& prefetches, const ir::Expr& step, int64_t steps);

}  // namespace tw::cpu

#pragma once

#include "compiler/tile/operations.h"

namespace tw::cpu {

/// Prefetches share number `step` of `steps` equal shares of a region's cache lines.
ir::Stmt prefetch_share(const tile::Prefetch& prefetch, const ir::Expr& step, int64_t steps, const Span& span);

}  // namespace tw::cpu

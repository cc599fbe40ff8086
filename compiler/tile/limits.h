#pragma once

#include <cstddef>

// Limits that the language checks as it traces, and `verify_kernel` on finished IR.
namespace tw::tile {

inline constexpr size_t kMaxAxes = 16;  ///< Of a buffer.
inline constexpr int kMaxStages = 64;

/// The extents that one loop of a kernel's text may name.
inline constexpr size_t kMaxWrittenLoopAxes = 16;
/// The axes of a Parallel, into which directly nested loops are merged.
inline constexpr size_t kMaxMergedLoopAxes = 64;

}  // namespace tw::tile

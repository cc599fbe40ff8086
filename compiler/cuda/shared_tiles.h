#pragma once

#include "compiler/target/target.h"
#include "compiler/tile/operations.h"

namespace tw::cuda {

/// A swizzle repeats after this many rows. TMA and wgmma find their way in a tile that starts at such a repeat.
inline constexpr int64_t kSwizzleRows = 8;
/// The narrowest panel that is swizzled.
inline constexpr int64_t kLeastPanelBytes = 32;

/// A shared matrix is stored as a row of panels, each this many bytes wide and all rows high.
int64_t panel_bytes(int64_t row_bytes);
int64_t panel_bytes(const ir::Buffer& matrix);

/// Whether the last two axes of a buffer lie in shared memory as TMA and wgmma expect.
bool has_hardware_swizzle(const ir::Buffer& buffer);

/// The most shared memory that `stmt` can need, which is when no two of the buffers that it touches share any.
int64_t unshared_bytes(const ir::Stmt& stmt);

/// The most that the rings of its pipelined loops can add to that.
int64_t ring_bytes(const ir::Stmt& stmt);

/// How many blocks of that much shared memory an SM has room for.
int64_t blocks_that_fit(int64_t bytes, const Target& target);

}  // namespace tw::cuda

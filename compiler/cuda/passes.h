#pragma once

#include "compiler/passes/pass.h"

// The passes of CUDA alone. Each is in the file of its name.
namespace tw::cuda {

using passes::Context;

inline constexpr int kWarpSize = 32;
/// The widest load, store and asynchronous copy, and a row of an ldmatrix.
inline constexpr int kVectorBytes = 16;

/// Whether other threads can see the buffer.
inline bool is_in_memory(const ir::Buffer& buffer) {
  return buffer->scope == ir::Scope::Global || buffer->scope == ir::Scope::Shared;
}

/// Marks copies into shared memory that a later wait completes.
inline constexpr std::string_view kAsyncMark = "async";
/// Marks such copies that fill a slot for a later iteration. The pipeline's own barrier orders them.
inline constexpr std::string_view kAheadMark = "async_ahead";

/// Moves to shared memory the fragments whose elements are used outside Parallel loops, where every thread needs them.
ir::Launch share_scattered_fragments(ir::Launch launch, const Context& context);

/// Leaves each gemm with `a` and `b` in shared memory and `c` a whole fragment that is laid out for the tensor cores,
/// through copies where it must. A gemm that no instruction fits becomes plain loops.
ir::Launch prepare_gemms(ir::Launch launch, const Context& context);

/// Runs each pipelined loop's producers ahead, into a ring of `stages` slots, with one cp.async group an iteration.
ir::Launch pipeline_loops(ir::Launch launch, const Context& context);

/// Gives every fragment and Parallel loop a layout, spreading out from the accumulators'. A loop that needs elements
/// which other threads hold gets them through shared memory.
ir::Launch infer_layouts(ir::Launch launch, const Context& context);

/// Throws Unfit if the block's threads or one of its fragments' registers are more than the chip has.
ir::Launch check_limits(ir::Launch launch, const Context& context);

/// Lays shared matrices out so that neither a row nor a column of 16-byte chunks has a bank conflict.
ir::Launch swizzle_shared_tiles(ir::Launch launch, const Context& context);

/// Puts a barrier between accesses of different threads to one place, of which one is a write.
ir::Launch place_barriers(ir::Launch launch, const Context& context);

/// Splits each gemm among the warps, and into ldmatrix and mma.sync instructions.
ir::Launch tensorize_gemms(ir::Launch launch, const Context& context);

/// Leaves the code of one thread: its iterations of each Parallel loop, and for the first thread the other stores to
/// memory.
ir::Launch partition_among_threads(ir::Launch launch, const Context& context);

ir::Launch vectorize_loops(ir::Launch launch, const Context& context);

/// Turns the marked moves of 4, 8 or 16 bytes into cp.async, and drops the marks. Other moves stay as they are.
ir::Launch lower_async_copies(ir::Launch launch, const Context& context);

}  // namespace tw::cuda

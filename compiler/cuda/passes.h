#pragma once

#include "compiler/cuda/marks.h"
#include "compiler/passes/pass.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/operations.h"

// The passes of CUDA alone. Each is in the file of its name.
namespace tw::cuda {

using passes::Context;

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpgroupSize = 4 * kWarpSize;
/// The widest load, store and asynchronous copy, and a row of an ldmatrix.
inline constexpr int kVectorBytes = 16;

/// Whether other threads can see the buffer.
inline bool is_in_memory(const ir::Buffer& buffer) {
  return buffer->scope == ir::Scope::Global || buffer->scope == ir::Scope::Shared;
}

inline ir::Expr address_of_first(const ir::Buffer& buffer, const Span& span) {
  return address(buffer, std::vector(buffer->shape.size(), ir::index_constant(0, span)), span);
}

/// Whether the statement only says what a buffer is like.
inline bool is_declaration(const ir::Stmt& stmt) {
  return stmt.as<ir::Allocate>() || stmt.as<tile::SetLayout>() || stmt.as<tile::AlignStorage>();
}

/// Moves to shared memory the fragments whose elements are used outside Parallel loops, where every thread needs them.
ir::Launch share_scattered_fragments(ir::Launch launch, const Context& context);

/// Leaves each Reduce with a fragment as its source, and as its destination a fragment of its own, of the same rank and
/// the accumulator's type.
ir::Launch prepare_reductions(ir::Launch launch, const Context& context);

/// Leaves each gemm with `b` in shared memory, `a` there or in a fragment of its own, and `c` a whole fragment. The
/// fragments are laid out for the tensor cores. A gemm that no instruction fits becomes plain loops.
ir::Launch prepare_gemms(ir::Launch launch, const Context& context);

/// Gives outermost pipelined loops tiles of their own where they only take turns at one, so that its loads can run
/// ahead.
ir::Launch separate_tiles(ir::Launch launch, const Context& context);

/// Leaves the clearing of an accumulator to the gemm that follows if that is a warpgroup's, and else to a Fill.
ir::Launch fold_clears(ir::Launch launch, const Context& context);

/// On sm_90a, gives the loads that `producer_loops.h` finds to TMA and rings of mbarriers, and marks them as the
/// producer's if there is to be one. Forms clusters, along the grid's first axis, where blocks need the same tiles.
ir::Launch specialize_pipelines(ir::Launch launch, const Context& context);

/// Runs each other pipelined loop's producers ahead, into a ring of `stages` slots, with one cp.async group an
/// iteration.
ir::Launch pipeline_loops(ir::Launch launch, const Context& context);

/// On sm_90a, sends a fragment shaped like a warpgroup's accumulator to a tensor of 16-bit floats through stmatrix and
/// TMA, where the copy is an outermost statement and the launch's only use of that tensor.
ir::Launch stage_stores(ir::Launch launch, const Context& context);

/// Makes a Parallel loop over a moving window of one fragment run over all of it, under a condition, so that the
/// elements need not leave their registers.
ir::Launch widen_windows(ir::Launch launch, const Context& context);

/// Gives every fragment and Parallel loop a layout, spreading out from the accumulators'. A loop that needs elements
/// which other threads hold gets them through shared memory.
ir::Launch infer_layouts(ir::Launch launch, const Context& context);

/// Combines each thread's own elements, then those of a warp by shuffles, then the rest through shared memory.
ir::Launch lower_reductions(ir::Launch launch, const Context& context);

/// Throws Unfit if the block's threads or one of its fragments' registers are more than the chip has.
ir::Launch check_limits(ir::Launch launch, const Context& context);

/// Marks the work of a launch that has a producer, and more blocks than the chip has SMs, to be repeated for each tile.
ir::Launch keep_blocks_resident(ir::Launch launch, const Context& context);

/// Decides how many blocks of a launch that has a producer share an SM's registers.
ir::Launch count_resident_blocks(ir::Launch launch, const Context& context);

/// Lays shared matrices out and aligns them so that neither a row nor a column of 16-byte chunks has a bank conflict.
ir::Launch swizzle_shared_tiles(ir::Launch launch, const Context& context);

/// Puts a barrier between accesses of different threads to one place, of which one is a write.
ir::Launch place_barriers(ir::Launch launch, const Context& context);

/// Puts a proxy fence before each barrier that stands between a thread's write of a tile and a wgmma's read of it.
ir::Launch fence_proxies(ir::Launch launch, const Context& context);

/// Where an iteration starts its gemms together and then does other work, makes the warpgroups start theirs in turn, so
/// that one's work runs beside the others' gemms.
ir::Launch take_turns(ir::Launch launch, const Context& context);

/// Puts the wait for each warpgroup gemm before the first statement that needs its end.
ir::Launch await_gemms(ir::Launch launch, const Context& context);

/// Splits each gemm among the warps into ldmatrix and mma.sync instructions, or among the warpgroups into wgmmas.
ir::Launch tensorize_gemms(ir::Launch launch, const Context& context);

/// Works out the descriptor of each wgmma operand from the layout of its tile.
ir::Launch describe_operands(ir::Launch launch, const Context& context);

/// Leaves the code of one thread: its iterations of each Parallel loop, and for the first thread the other stores to
/// memory.
ir::Launch partition_among_threads(ir::Launch launch, const Context& context);

ir::Launch lower_atomics(ir::Launch launch, const Context& context);

/// Where the kernel asks for fast math, uses the chip's approximate float32 division and powers of two.
ir::Launch approximate_math(ir::Launch launch, const Context& context);

ir::Launch vectorize_loops(ir::Launch launch, const Context& context);

/// Turns the marked moves of 4, 8 or 16 bytes into cp.async, and drops their marks. Other moves stay as they are.
ir::Launch lower_async_copies(ir::Launch launch, const Context& context);

/// Makes the grid one-dimensional, with a cluster's blocks side by side. Persistent blocks get their loop over tiles.
ir::Launch schedule_blocks(ir::Launch launch, const Context& context);

/// Adds a warpgroup whose first thread runs the producer's code and gives its registers to the rest. Drops all marks.
ir::Launch specialize_warps(ir::Launch launch, const Context& context);

}  // namespace tw::cuda

#pragma once

#include "compiler/passes/pass.h"

// The passes that serve every target. Each is in the file of its name.
namespace tw::passes {

/// Simplifies with what is known of the ranges of all variables.
ir::Launch simplify(ir::Launch launch, const Context& context);

/// Writes out the iterations of loops whose mode is Expanded.
ir::Launch expand_loops(ir::Launch launch, const Context& context);

/// Moves the allocations of shared buffers and fragments, and their layouts, to the start of the launch.
ir::Launch hoist_allocations(ir::Launch launch, const Context& context);

/// Turns each Copy and Fill, and the clearing of a Gemm's accumulator, into a Parallel loop.
ir::Launch lower_copies(ir::Launch launch, const Context& context);

/// Turns each Scan into Parallel loops on shared buffers.
ir::Launch lower_scans(ir::Launch launch, const Context& context);

/// Computes the operations of narrower floats in float32, and rounds. Such values are then only moved, chosen between,
/// and cast to and from float32.
ir::Launch promote_narrow_floats(ir::Launch launch, const Context& context);

/// Replaces each block by its body, and each matched buffer by the region that it stands for.
ir::Launch lower_blocks(ir::Launch launch, const Context& context);

/// Makes a tensor's load give 0, and drops its store, where an index is not provably in bounds.
/// It takes the word of a statement that is marked `kInBoundsMark`, and drops the mark.
ir::Launch guard_tensor_accesses(ir::Launch launch, const Context& context);
inline constexpr std::string_view kInBoundsMark = "in bounds";

/// Computes int64 counters and indices in int32 wherever their range allows. No block may be left.
ir::Launch normalize_index_types(ir::Launch launch, const Context& context);

/// Applies the layouts: every access gets one offset, and a fragment becomes the array that one thread holds.
/// Leaves the core dialect, if no tile operation, tile loop or annotation is left.
ir::Launch flatten_buffers(ir::Launch launch, const Context& context);

/// Gives each shared buffer an offset in the block's memory. Buffers whose lives do not overlap share it.
/// An offset is a multiple of 128 and of what `tile::AlignStorage` asks; those annotations are then dropped.
/// Throws Unfit if they need more than the target has.
ir::Launch plan_memory(ir::Launch launch, const Context& context);

/// Starts each printed line with its block and thread, and leaves a tile's lines to one thread. A plain lowering drops
/// prints and traps instead, since an answer is made without them.
ir::Launch lower_probes(ir::Launch launch, const Context& context);

/// Makes the grid one-dimensional, in the order of the launch's raster.
ir::Launch linearize_grid(ir::Launch launch, const Context& context);

/// Spells floor division and its remainder with shifts, masks and C's division.
ir::Launch lower_floor_division(ir::Launch launch, const Context& context);

}  // namespace tw::passes

#pragma once

#include "compiler/passes/pass.h"

// The CPU's own passes. Each is in the file of its name. One thread runs a whole block, and tiles are its scratch
// memory.
namespace tw::cpu {

using passes::Context;

/// The lanes of a float32 vector.
inline int lanes_of(const Target& target) { return target.vector_bytes / 4; }

/// Whether an instruction converts a whole vector of float32 from float16 and back.
inline bool converts_float16(const Target& target) { return target.vector_bytes >= 32; }

/// Turns each pipelined loop into a plain one that prefetches what it will copy `stages - 1` iterations later.
ir::Launch prefetch_pipelines(ir::Launch launch, const Context& context);

/// Copies a gemm's `b` to a buffer of its own where other uses keep its buffer from being packed for this gemm.
ir::Launch isolate_packed_operands(ir::Launch launch, const Context& context);

/// Puts notes before each gemm on where its operands were copied from, for `tensorize_gemms`. See operands.h.
ir::Launch note_operands(ir::Launch launch, const Context& context);

/// Turns each Reduce into vector loops.
ir::Launch lower_reductions(ir::Launch launch, const Context& context);

/// Makes plain updates of the atomics on tiles, and loops of compare-and-exchange of those on tensors.
ir::Launch lower_atomics(ir::Launch launch, const Context& context);

/// Keeps tiles of narrower floats as float32, so that an element is converted once and not at every use.
/// The values stay those of the narrow type.
ir::Launch widen_tiles(ir::Launch launch, const Context& context);

/// Covers each gemm with micro-kernels, lays its operands out for them, and spreads the prefetches among them.
/// A tile is dropped if they all read its tensor in its place.
ir::Launch tensorize_gemms(ir::Launch launch, const Context& context);

/// Turns each Parallel loop into a nest whose innermost loop is one vector long.
ir::Launch lower_parallel_loops(ir::Launch launch, const Context& context);

ir::Launch vectorize_loops(ir::Launch launch, const Context& context);

/// Unrolls outer loops that have a factor, since C++ compilers heed their pragma on innermost loops only.
ir::Launch unroll_outer_loops(ir::Launch launch, const Context& context);

}  // namespace tw::cpu

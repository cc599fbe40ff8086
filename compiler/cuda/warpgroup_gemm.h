#pragma once

#include "compiler/passes/layouts.h"
#include "compiler/tile/intrinsic.h"

// PTX ISA, "Asynchronous warpgroup level matrix multiply-accumulate instructions".
namespace tw::cuda {

/// Whether the chip has wgmma, TMA, clusters and setmaxnreg.
inline bool has_warpgroups(const Target& target) { return target.name == "sm_90a"; }

inline constexpr int64_t kWidestWgmma = 256;

/// In the code of a warpgroup intrinsic, a call of this on the address of a shared operand's first element.
inline constexpr std::string_view kOperandDescriptor = "operand_descriptor";

/// There, a call of this says whether the product adds to the sums, or replaces them.
inline constexpr std::string_view kAddsToSums = "adds_to_sums";

/// Waits until at most that many of this warpgroup's gemms are still running.
ir::Stmt wait_for_gemms(size_t running, const Span& span);

/// Keeps the C++ compiler from moving other uses of an accumulator past this point, into a running gemm.
ir::Stmt pin_accumulator(const tile::SetLayout& accumulator, const Span& span);

/// The same for all of a gemm's operands that are in registers.
ir::Stmt pin_registers(const tile::Gemm& gemm, const passes::Layouts& layouts, const Span& span);

/// Whether a gemm cannot start while another runs. Only instructions of one shape may follow each other on one
/// accumulator, and how the operands lie decides the shape.
bool must_wait(const tile::Gemm& next, const tile::Gemm& running);

/// Orders this thread's plain accesses to shared memory before those that wgmma and TMA make after the next barrier.
ir::Stmt proxy_fence(const Span& span);

}  // namespace tw::cuda

#pragma once

#include "compiler/cuda/gemm_plan.h"

// wgmma reads 8-bit and 32-bit operands from shared memory only along their depth. These are the ways round that.
namespace tw::cuda {

/// A gemm on new operands that wgmma may be able to read: a fragment, or a transposed tile for `b`.
struct Detour {
  tile::Gemm gemm;
  int64_t shared_bytes = 0;  ///< Of that tile.
};

/// The cheapest first; none if the operands lie as wgmma needs. `keeps_rows` rules out a transposed accumulator.
std::vector<Detour> detours_for(const tile::Gemm& gemm, bool keeps_rows, const Span& span);

/// The code that declares and fills the detour's operands. Adds the fragment's layout, which `plan` decides.
ir::Stmt take_detour(const tile::Gemm& gemm, const Detour& detour, const GemmPlan& plan, int64_t threads,
                     passes::Layouts& layouts, const Span& span);

}  // namespace tw::cuda

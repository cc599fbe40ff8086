#pragma once

#include <array>
#include <string>
#include <string_view>

#include "compiler/ir/type.h"

namespace tw::cuda {

/// A form of mma.sync with a 16 x 8 accumulator and 32 bytes of depth.
/// PTX ISA, "Warp-level matrix multiply-accumulate instructions".
struct MmaForm {
  std::string_view function;  ///< In the prelude.
  std::string_view types;     ///< As the instruction spells them: d, a, b, c.
  ir::Type input;
  ir::Type accumulator;
  int capability = 80;  ///< Of the first chip that has it.

  constexpr int depth() const { return 32 / input.bytes(); }
};

inline constexpr std::array kMmaForms = {
    MmaForm{"tw_mma_float16", "f32.f16.f16.f32", ir::kFloat16, ir::kFloat32},
    MmaForm{"tw_mma_bfloat16", "f32.bf16.bf16.f32", ir::kBFloat16, ir::kFloat32},
    MmaForm{"tw_mma_float16_narrow", "f16.f16.f16.f16", ir::kFloat16, ir::kFloat16},
    MmaForm{"tw_mma_tf32", "f32.tf32.tf32.f32", ir::kFloat32, ir::kFloat32},
    MmaForm{"tw_mma_int8", "s32.s8.s8.s32", {ir::Type::Code::Int, 8}, ir::kInt32},
    MmaForm{"tw_mma_e4m3", "f32.e4m3.e4m3.f32", ir::kFloat8E4M3, ir::kFloat32, 89},
    MmaForm{"tw_mma_e5m2", "f32.e5m2.e5m2.f32", ir::kFloat8E5M2, ir::kFloat32, 89},
};

/// The name in the prelude of the wgmma on the same types, with a 64 x `width` accumulator. Only sm_90a has it.
std::string wgmma_function(const MmaForm& form, int64_t width);

/// Ends the name of the wgmma that takes `a` from registers.
inline constexpr std::string_view kFromRegisters = "_registers";

}  // namespace tw::cuda

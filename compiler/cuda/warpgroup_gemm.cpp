#include "compiler/cuda/warpgroup_gemm.h"

#include <fmt/core.h>

#include "compiler/cuda/passes.h"

namespace tw::cuda {

ir::Stmt wait_for_gemms(size_t running, const Span& span) {
  return ir::call_statement(fmt::format("tw_wgmma_wait<{}>", running), {}, span);
}

ir::Stmt pin_accumulator(const tile::SetLayout& accumulator, const Span& span) {
  const ir::Type type = accumulator.buffer->type;
  const int64_t registers = accumulator.fragment.value().register_count() * type.bytes() / 4;
  return ir::call_statement(fmt::format("tw_pin_{}<{}>", type == ir::kFloat32 ? "floats" : "words", registers),
                            {address_of_first(accumulator.buffer, span)}, span);
}

ir::Stmt proxy_fence(const Span& span) { return ir::call_statement("tw_fence_proxy", {}, span); }

}  // namespace tw::cuda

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

ir::Stmt pin_registers(const tile::Gemm& gemm, const passes::Layouts& layouts, const Span& span) {
  std::vector<ir::Stmt> pins;
  for (const ir::Buffer& buffer : {gemm.c.buffer, gemm.a.buffer, gemm.b.buffer}) {
    if (!is_in_memory(buffer)) pins.push_back(pin_accumulator(layouts.at(buffer), span));
  }
  return ir::seq(pins);
}

bool must_wait(const tile::Gemm& next, const tile::Gemm& running) {
  const auto feeds = [](const tile::Gemm& from, const tile::Gemm& to) {
    return from.c.buffer == to.a.buffer || from.c.buffer == to.b.buffer;
  };
  const bool has_other_shape = next.transpose_b != running.transpose_b || next.a.type() != running.a.type();
  return feeds(next, running) || feeds(running, next) || (next.c.buffer == running.c.buffer && has_other_shape);
}

ir::Stmt proxy_fence(const Span& span) { return ir::call_statement("tw_fence_proxy", {}, span); }

}  // namespace tw::cuda

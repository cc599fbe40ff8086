#include "compiler/tile/ssa.h"

#include "compiler/tile/operations.h"

namespace tw::tile {

ir::Stmt SsaConverter::mutate(const ir::Stmt& stmt) {
  const auto* layout = stmt.as<SetLayout>();
  if (layout == nullptr || !layout->memory) return ir::SsaConverter::mutate(stmt);
  const Lifetime lifetime(*this);
  SetLayout converted = *layout;
  converted.buffer = mutate_buffer(layout->buffer);
  for (ir::Expr& axis : converted.memory->axes) axis = define(axis);
  converted.memory->offset = mutate(layout->memory->offset);
  return {std::move(converted), stmt.span()};
}

ir::Stmt to_ssa(const ir::Stmt& stmt) { return SsaConverter().mutate(stmt); }

}  // namespace tw::tile

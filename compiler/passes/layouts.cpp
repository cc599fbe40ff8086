#include "compiler/passes/layouts.h"

#include "compiler/ir/sizes.h"
#include "compiler/ir/traverse.h"

namespace tw::passes {

Layouts layouts_in(const ir::Stmt& stmt) {
  Layouts layouts;
  for_each_stmt(stmt, [&](const ir::Stmt& part) {
    if (const auto* layout = part.as<tile::SetLayout>()) layouts[layout->buffer] = *layout;
  });
  return layouts;
}

ir::Stmt with_layouts(const ir::Stmt& stmt, const Layouts& layouts) {
  return rewrite_stmts(stmt, [&](const ir::Stmt& part) {
    if (part.as<tile::SetLayout>()) return ir::Stmt();
    const auto* allocate = part.as<ir::Allocate>();
    const auto found = allocate ? layouts.find(allocate->buffer) : layouts.end();
    return found == layouts.end() ? part : ir::seq({part, {found->second, part.span()}});
  });
}

ir::Expr offset_in(const Layouts& layouts, const ir::Buffer& buffer, const std::vector<ir::Expr>& indices) {
  const auto found = layouts.find(buffer);
  if (std::ranges::any_of(buffer->shape, ir::follows_sizes)) return tile::tensor_offset(buffer, indices);
  if (found == layouts.end()) return tile::row_major_layout(buffer).offset_of(indices);
  const tile::SetLayout& layout = found->second;
  return layout.fragment ? layout.fragment->register_of(indices) : layout.memory.value().offset_of(indices);
}

}  // namespace tw::passes

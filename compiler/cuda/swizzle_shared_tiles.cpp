#include <numeric>

#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"

namespace tw::cuda {
namespace {

/// All 32 banks.
constexpr int64_t kBankBytes = 128;

/// Each matrix is a row of panels, `width` bytes wide and all rows high. Within a panel's row, the number of each
/// 16-byte chunk is XORed with the number of the 128-byte line. This is the order of PTX ISA, "Swizzling Modes".
tile::MemoryLayout swizzled(const ir::Buffer& buffer, int64_t width) {
  const std::vector<int64_t> shape = static_shape(buffer);
  const size_t rank = shape.size();
  const int64_t panel = width / buffer->type.bytes();
  const int64_t chunk = kVectorBytes / buffer->type.bytes();
  tile::MemoryLayout layout{tile::axis_variables(buffer), ir::index_constant(0, buffer->span), element_count(buffer)};
  const ir::Expr& row = layout.axes[rank - 2];
  const ir::Expr& column = layout.axes[rank - 1];
  for (size_t axis = 0; axis + 2 < rank; ++axis) layout.offset = layout.offset * shape[axis] + layout.axes[axis];
  layout.offset = (layout.offset * (shape[rank - 1] / panel) + column / panel) * shape[rank - 2] + row;
  const ir::Expr place = binary(ir::Op::BitXor, column % panel / chunk, row / (kBankBytes / width) % (panel / chunk));
  layout.offset = layout.offset * panel + place * chunk + column % chunk;
  return layout;
}

}  // namespace

ir::Launch swizzle_shared_tiles(ir::Launch launch, const Context& /*context*/) {
  passes::Layouts layouts = passes::layouts_in(launch.body);
  for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
    const auto* allocate = stmt.as<ir::Allocate>();
    if (allocate == nullptr || allocate->buffer->scope != ir::Scope::Shared || allocate->buffer->shape.size() < 2)
      return;
    const ir::Buffer& buffer = allocate->buffer;
    const int64_t width = std::gcd(static_shape(buffer).back() * buffer->type.bytes(), kBankBytes);
    if (width > kVectorBytes) layouts[buffer] = {buffer, swizzled(buffer, width)};
  });
  launch.body = passes::with_layouts(launch.body, layouts);
  return launch;
}

}  // namespace tw::cuda

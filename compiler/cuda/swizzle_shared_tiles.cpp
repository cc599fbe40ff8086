#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/passes/layouts.h"
#include "compiler/tile/effects.h"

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

ir::Launch swizzle_shared_tiles(ir::Launch launch, const Context& context) {
  passes::Layouts layouts = passes::layouts_in(launch.body);
  tile::Alignments alignments;
  for (const ir::Buffer& buffer : tile::effects_of(launch.body).touched()) {
    if (buffer->scope != ir::Scope::Shared || buffer->shape.size() < 2) continue;
    const int64_t width = panel_bytes(buffer);
    if (width < kLeastPanelBytes) continue;
    layouts[buffer] = {buffer, swizzled(buffer, width)};
    // TMA and wgmma swizzle addresses, not offsets.
    if (has_warpgroups(context.target)) alignments[buffer] = kSwizzleRows * width;
  }
  launch.body = tile::with_alignments(passes::with_layouts(launch.body, layouts), alignments);
  return launch;
}

}  // namespace tw::cuda

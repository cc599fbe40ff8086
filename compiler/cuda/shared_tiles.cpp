#include "compiler/cuda/shared_tiles.h"

#include <numeric>

#include <algorithm>
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/operations.h"

namespace tw::cuda {
namespace {

/// All 32 banks.
constexpr int64_t kWidestPanelBytes = 128;
/// What the driver keeps for itself in each block's shared memory.
constexpr int64_t kReservedBytes = 1024;

}  // namespace

int64_t panel_bytes(int64_t row_bytes) { return std::gcd(row_bytes, kWidestPanelBytes); }

int64_t panel_bytes(const ir::Buffer& matrix) {
  return panel_bytes(static_shape(matrix).back() * matrix->type.bytes());
}

bool has_hardware_swizzle(const ir::Buffer& buffer) {
  return buffer->scope == ir::Scope::Shared && buffer->shape.size() >= 2 && panel_bytes(buffer) >= kLeastPanelBytes &&
         static_shape(buffer).end()[-2] % kSwizzleRows == 0;
}

int64_t unshared_bytes(const ir::Stmt& stmt) {
  int64_t bytes = 0;
  for (const ir::Buffer& buffer : tile::effects_of(stmt).touched()) {
    if (buffer->scope == ir::Scope::Shared) bytes += ir::round_up(byte_size(buffer), kSwizzleRows * kWidestPanelBytes);
  }
  return bytes;
}

int64_t ring_bytes(const ir::Stmt& stmt) {
  int64_t bytes = 0;
  for_each_stmt(stmt, [&](const ir::Stmt& part) {
    const auto* loop = part.as<tile::Pipelined>();
    if (loop == nullptr) return;
    for (const ir::Buffer& buffer : tile::effects_of(loop->body).written) {
      if (buffer->scope == ir::Scope::Shared) bytes += byte_size(buffer) * std::max(loop->stages - 1, 0);
    }
  });
  return bytes;
}

int64_t blocks_that_fit(int64_t bytes, const Target& target) {
  return (target.max_shared_bytes + kReservedBytes) / (bytes + kReservedBytes);
}

}  // namespace tw::cuda

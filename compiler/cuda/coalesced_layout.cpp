#include "compiler/cuda/coalesced_layout.h"

#include <algorithm>
#include <numeric>

#include "compiler/cuda/passes.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/sizes.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {

tile::FragmentLayout coalesced_layout(const std::vector<int64_t>& extents, int64_t threads, int64_t run) {
  constexpr int64_t kLeastNeighbours = 4;
  const int rank = static_cast<int>(extents.size());
  tile::FragmentLayout layout{rank};
  layout.repeat_in_registers(rank - 1, run);
  const auto left = [&](int axis) { return ir::ceil_div(extents[axis], layout.covered(axis)); };
  for (int axis = rank - 1; axis >= 0; --axis) {
    // A common divisor needs no padding and leaves no thread idle, but too small a one wastes memory sectors.
    const int64_t common = std::gcd(left(axis), threads);
    const int64_t count = axis > 0 && common >= kLeastNeighbours ? common : std::min(left(axis), threads);
    layout.repeat_in_threads(axis, count);
    threads /= count;
  }
  for (int axis = rank - 1; axis >= 0; --axis) layout.repeat_in_registers(axis, left(axis));
  return layout;
}

tile::FragmentLayout coalesced_layout(const tile::Parallel& loop, int64_t threads, const ir::Analyzer& analyzer) {
  const ir::Expr& var = loop.vars.back();
  int64_t run = 0;
  for_each_access(loop.body, [&](const ir::Access& access, bool /*stores*/) {
    const ir::Buffer& buffer = access.buffer;
    if (!is_in_memory(buffer) || access.indices.empty() || analyzer.stride(access.indices.back(), var) != 1) return;
    const int64_t start = analyzer.linear(access.indices.back() - var).divisor();
    for (const int64_t multiple :
         {int64_t{kVectorBytes} / buffer->type.bytes(), start, known_multiple(buffer->shape.back())}) {
      run = std::gcd(run, multiple);
    }
  });
  run = run == 0 ? 1 : std::gcd(run, loop.extents.back());
  while (run > 2 && ir::product(loop.extents) / run < threads) run /= 2;
  return coalesced_layout(loop.extents, threads, run);
}

}  // namespace tw::cuda

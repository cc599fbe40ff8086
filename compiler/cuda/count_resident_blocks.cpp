#include <algorithm>

#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {

ir::Launch count_resident_blocks(ir::Launch launch, const Context& context) {
  if (!holds_mark(launch.body, kProducerMark)) return launch;
  int64_t bytes = 0;
  for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
    const auto* allocate = stmt.as<ir::Allocate>();
    if (allocate && allocate->offset) bytes = std::max(bytes, *allocate->offset + byte_size(allocate->buffer));
  });
  // With a second block, one's epilogue overlaps the other's gemms. A third would only take registers from both.
  const bool two_fit = blocks_that_fit(bytes, context.target) >= 2 && fits_beside_producers(launch, 2, context.target);
  launch.resident = two_fit ? 2 : 1;
  return launch;
}

}  // namespace tw::cuda

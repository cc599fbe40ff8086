#include "compiler/passes/passes.h"
#include "compiler/tile/index_types.h"

namespace tw::passes {

ir::Launch normalize_index_types(ir::Launch launch, const Context& /*context*/) {
  launch.body = tile::normalize_index_types(launch);
  return launch;
}

}  // namespace tw::passes

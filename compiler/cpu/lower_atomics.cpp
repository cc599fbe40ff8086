#include "compiler/cpu/passes.h"
#include "compiler/passes/atomics.h"

namespace tw::cpu {

ir::Launch lower_atomics(ir::Launch launch, const Context& /*context*/) {
  launch.body = passes::lower_atomics(launch.body, {.is_alone = true});
  return launch;
}

}  // namespace tw::cpu

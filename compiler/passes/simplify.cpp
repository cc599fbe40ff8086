#include "compiler/passes/passes.h"
#include "compiler/tile/analyzer.h"
#include "compiler/tile/simplifier.h"

namespace tw::passes {

ir::Launch simplify(ir::Launch launch, const Context& /*context*/) {
  tile::Analyzer analyzer(launch);
  launch.body = tile::Simplifier(analyzer).mutate(launch.body);
  return launch;
}

}  // namespace tw::passes

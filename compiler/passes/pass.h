#pragma once

#include <string_view>
#include <vector>

#include "compiler/ir/stmt.h"
#include "compiler/target/target.h"

namespace tw::tile {
class IntrinRegistry;
}

namespace tw::passes {

/// The compiler's own choices, which a space searches as `compiler.<name>`.
struct Knobs {
  int unroll = 1;  ///< How many iterations of each pipelined loop make one turn of the generated loop.
};

/// What every pass may read.
struct Context {
  const Target& target;
  const tile::IntrinRegistry& intrinsics;
  Knobs knobs;
  bool plain = false;  ///< Whether to leave out every optimisation that can be left out.
};

/// A step of lowering. It is applied to each launch of a module.
struct Pass {
  std::string_view name;
  ir::Launch (*run)(ir::Launch launch, const Context& context);
  /// Set in place of `run` by a step that works across functions.
  ir::Module (*run_on_module)(ir::Module module) = nullptr;
};

/// Watches the passes of one compilation.
class Instrument {
 public:
  virtual ~Instrument() = default;
  virtual void before_passes(const ir::Module& /*module*/) {}
  virtual void after_pass(std::string_view /*name*/, const ir::Module& /*module*/) {}
};

ir::Module run_passes(ir::Module module, const std::vector<Pass>& passes, const Context& context,
                      const std::vector<Instrument*>& instruments = {});

}  // namespace tw::passes

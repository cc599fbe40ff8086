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
  int raster = 0;  ///< The breadth of the panels in which blocks start; 0 leaves it to the kernel.

  // On a CPU. Each is a wish, as below.
  int micro_rows = 0;     ///< Of a gemm's micro-kernel; 0 leaves it to the compiler.
  int micro_vectors = 0;  ///< In each of its rows; likewise.
  int micro_unroll = 4;   ///< How many steps of its depth make one turn of its loop.
  int prefetch = 0;       ///< How many steps ahead it prefetches `b`.
  int in_place = 1;       ///< From 1, it reads operands from their tensors. With 2 it avoids packing `b`; 3 insists.
  int dot = 2;            ///< From 1, bfloat16 and int8 use dot-product instructions; with 2, AMX too.

  // On sm_90a. Each is a wish, which a kernel that cannot have it goes without.
  int wgmma = 1;            ///< Whether warpgroups multiply from shared memory.
  int tma = 1;              ///< Whether tiles move by tensor maps.
  int persistent = 1;       ///< Whether as many blocks as fit on the chip take turns at the grid.
  int cluster = 2;          ///< How many blocks may share the loads of a tile that all of them need.
  int warp_specialize = 1;  ///< Whether a warpgroup of its own issues the loads by TMA.
  int overlap = 2;  ///< From 1, other work runs beside a gemm of its warpgroup; with 2, warpgroups also take turns.
};

/// What every pass may read.
struct Context {
  const Target& target;
  const tile::IntrinRegistry& intrinsics;
  Knobs knobs;
  bool plain = false;          ///< Whether to leave out every optimisation that can be left out.
  bool fast_math = false;      ///< Whether the kernel allows approximate division and functions.
  bool allows_spills = false;  ///< Whether an accumulator may need up to twice the registers that a thread has.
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
  virtual void before_pass(std::string_view /*name*/) {}
  virtual void after_pass(std::string_view /*name*/, const ir::Module& /*module*/) {}
};

ir::Module run_passes(ir::Module module, const std::vector<Pass>& passes, const Context& context,
                      const std::vector<Instrument*>& instruments = {});

}  // namespace tw::passes

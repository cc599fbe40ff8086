#include "compiler/cpu/backend.h"
#include "compiler/cpu/passes.h"
#include "compiler/ir/inliner.h"
#include "compiler/passes/passes.h"

namespace tw::cpu {

const std::vector<passes::Pass>& pass_list() {
  static const std::vector<passes::Pass> list = {
      {"inline_private_functions", nullptr, ir::inline_private_functions},
      {"expand_loops", passes::expand_loops},
      {"simplify", passes::simplify},
      {"lower_scans", passes::lower_scans},
      {"lower_reductions", lower_reductions},
      {"lower_atomics", lower_atomics},
      {"isolate_packed_operands", isolate_packed_operands},
      {"hoist_allocations", passes::hoist_allocations},
      {"prefetch_pipelines", prefetch_pipelines},
      {"note_operands", note_operands},
      {"lower_copies", passes::lower_copies},
      {"promote_narrow_floats", passes::promote_narrow_floats},
      {"widen_tiles", widen_tiles},
      {"simplify", passes::simplify},
      {"tensorize_gemms", tensorize_gemms},
      {"lower_blocks", passes::lower_blocks},
      {"lower_parallel_loops", lower_parallel_loops},
      {"guard_tensor_accesses", passes::guard_tensor_accesses},
      {"normalize_index_types", passes::normalize_index_types},
      {"flatten_buffers", passes::flatten_buffers},
      {"simplify", passes::simplify},
      {"vectorize_loops", vectorize_loops},
      {"simplify", passes::simplify},
      {"plan_memory", passes::plan_memory},
      {"lower_probes", passes::lower_probes},
      {"linearize_grid", passes::linearize_grid},
      {"lower_floor_division", passes::lower_floor_division},
      {"unroll_outer_loops", unroll_outer_loops},
      {"inline_private_functions", nullptr, ir::inline_private_functions},
  };
  return list;
}

}  // namespace tw::cpu

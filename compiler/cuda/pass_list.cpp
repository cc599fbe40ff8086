#include "compiler/cuda/backend.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/inliner.h"
#include "compiler/passes/passes.h"

namespace tw::cuda {

const std::vector<passes::Pass>& pass_list() {
  static const std::vector<passes::Pass> list = {
      {"inline_private_functions", nullptr, ir::inline_private_functions},
      {"expand_loops", passes::expand_loops},
      {"simplify", passes::simplify},
      {"share_scattered_fragments", share_scattered_fragments},
      {"lower_scans", passes::lower_scans},
      {"prepare_reductions", prepare_reductions},
      {"prepare_gemms", prepare_gemms},
      {"hoist_allocations", passes::hoist_allocations},
      {"separate_tiles", separate_tiles},
      {"fold_clears", fold_clears},
      {"specialize_pipelines", specialize_pipelines},
      {"pipeline_loops", pipeline_loops},
      {"stage_stores", stage_stores},
      {"lower_copies", passes::lower_copies},
      {"simplify", passes::simplify},
      {"widen_windows", widen_windows},
      {"infer_layouts", infer_layouts},
      {"lower_reductions", lower_reductions},
      {"check_limits", check_limits},
      {"keep_blocks_resident", keep_blocks_resident},
      {"swizzle_shared_tiles", swizzle_shared_tiles},
      {"plan_memory", passes::plan_memory},
      {"count_resident_blocks", count_resident_blocks},
      {"place_barriers", place_barriers},
      {"fence_proxies", fence_proxies},
      {"take_turns", take_turns},
      {"await_gemms", await_gemms},
      {"tensorize_gemms", tensorize_gemms},
      {"lower_blocks", passes::lower_blocks},
      {"describe_operands", describe_operands},
      {"partition_among_threads", partition_among_threads},
      {"lower_atomics", lower_atomics},
      {"promote_narrow_floats", passes::promote_narrow_floats},
      {"approximate_math", approximate_math},
      {"guard_tensor_accesses", passes::guard_tensor_accesses},
      {"normalize_index_types", passes::normalize_index_types},
      {"flatten_buffers", passes::flatten_buffers},
      {"simplify", passes::simplify},
      {"vectorize_loops", vectorize_loops},
      {"lower_async_copies", lower_async_copies},
      {"simplify", passes::simplify},
      {"lower_probes", passes::lower_probes},
      {"schedule_blocks", schedule_blocks},
      {"specialize_warps", specialize_warps},
      {"lower_floor_division", passes::lower_floor_division},
      {"inline_private_functions", nullptr, ir::inline_private_functions},
  };
  return list;
}

}  // namespace tw::cuda

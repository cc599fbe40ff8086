#include <fmt/core.h>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/source/error.h"

namespace tw::cuda {
namespace {

/// What a gemm's loop needs at the very least beside its accumulator, for operands and addresses.
constexpr int64_t kWorkingRegisters = 24;
/// Any other array may spill, but one of this many registers only stalls the assembler.
constexpr int64_t kMostSpillingRegisters = 1024;

}  // namespace

ir::Launch check_limits(ir::Launch launch, const Context& context) {
  const Target& target = context.target;
  if (launch.threads > target.max_threads) {
    throw Unfit(
        launch.thread_var->span, "threads",
        fmt::format("a block has {} threads, and {} allows {}", launch.threads, target.name, target.max_threads));
  }
  const passes::Layouts layouts = passes::layouts_in(launch.body);
  const auto check = [&](const ir::Buffer& buffer, int64_t most) {
    const int64_t count =
        buffer->scope == ir::Scope::Local ? element_count(buffer) : layouts.at(buffer).fragment->register_count();
    const int64_t registers = ir::ceil_div(count * buffer->type.bytes(), 4);
    if (registers <= most) return;
    throw Unfit(buffer->span, "registers",
                fmt::format("'{}' needs {} registers in each of {} threads, and {} leaves it {}", buffer->name,
                            registers, launch.threads, target.name, most),
                "use a smaller tile or more threads");
  };
  for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
    if (const auto* gemm = stmt.as<tile::Gemm>()) {
      const int64_t most = registers_for_each_thread(launch.threads, 1, target);
      // The sums of one wgmma cannot spill.
      const GemmPlan plan = plan_prepared_gemm(*gemm, launch.threads, context, layouts);
      const bool may_spill =
          context.allows_spills && plan.width * gemm->c.type().bytes() / 8 + kWorkingRegisters <= most;
      check(gemm->c.buffer, most * (may_spill ? 2 : 1) - kWorkingRegisters);
    }
  });
  for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
    const auto* allocate = stmt.as<ir::Allocate>();
    if (allocate && allocate->buffer->scope != ir::Scope::Shared) check(allocate->buffer, kMostSpillingRegisters);
  });
  return launch;
}

}  // namespace tw::cuda

#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"

namespace tw::cuda {
namespace {

/// PTX ISA, "Matrix Descriptor Format". Its fields count in 16 bytes.
ir::Expr descriptor(const ir::Expr& element, const passes::Layouts& layouts) {
  const ir::Buffer& tile = element->buffer;
  const Span& span = element->span;
  const int64_t width = panel_bytes(tile);
  // Only an operand whose depth runs down the rows spans several panels in one instruction.
  const int64_t next_panel = static_shape(tile).end()[-2] * width / kVectorBytes;
  const int64_t next_rows = kSwizzleRows * width / kVectorBytes;
  const int64_t swizzle = width == 128 ? 1 : width == 64 ? 2 : 3;
  const ir::Expr start = passes::offset_in(layouts, tile, element->args) / (kVectorBytes / tile->type.bytes());
  return call(ir::kInt64, "tw_descriptor",
              {address_of_first(tile, span), cast(ir::kInt32, start) + (next_panel << 16),
               ir::int_constant(next_rows | swizzle << 30, {ir::Type::Code::UInt, 32}, span)},
              span);
}

}  // namespace

ir::Launch describe_operands(ir::Launch launch, const Context& context) {
  if (!has_warpgroups(context.target)) return launch;
  const passes::Layouts layouts = passes::layouts_in(launch.body);
  const ir::Expr& thread = launch.thread_var;
  const ir::Expr warp = ir::variable("warp", ir::kInt32, thread->span);
  // The assembler keeps a descriptor in uniform registers only if it can see that all lanes agree on it.
  const ir::Stmt body = rewrite_exprs(launch.body, [&](const ir::Expr& expr) {
    if (expr->op != ir::Op::Call || expr->name != kOperandDescriptor) return expr;
    return descriptor(substitute(expr->args[0], {{thread.get(), warp * kWarpSize}}), layouts);
  });
  if (body == launch.body) return launch;
  const ir::Expr agreed = call(ir::kInt32, "tw_uniform", {thread / kWarpSize}, thread->span);
  launch.body = ir::seq({{ir::Let{warp, agreed}, thread->span}, body});
  return launch;
}

}  // namespace tw::cuda

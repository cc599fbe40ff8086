#include <unordered_map>

#include "compiler/cpu/passes.h"
#include "compiler/ir/calls.h"
#include "compiler/tile/elementwise.h"

namespace tw::cpu {
namespace {

bool is_narrow_tile(const ir::Buffer& buffer) {
  return buffer->type.is_narrow_float() && buffer->scope != ir::Scope::Global;
}

bool is_widened_element(const ir::Expr& expr) {
  return expr->op == ir::Op::Load && is_narrow_tile(expr->buffer) && expr->type.bits == 16;
}

class Widener : public ir::Mutator {
 public:
  ir::Buffer mutate_buffer(const ir::Buffer& buffer) override {
    if (!is_narrow_tile(buffer)) return buffer;
    ir::Buffer& wide = wide_[buffer];
    if (!wide) wide = ir::make_buffer(buffer->name, ir::kFloat32, static_shape(buffer), buffer->scope, buffer->span);
    return wide;
  }

  ir::Expr mutate(const ir::Expr& expr) override {
    if (expr->op == ir::Op::Cast && expr->args[0]->type.is_narrow_float()) return as_float32(expr->args[0]);
    if (is_call(expr, ir::kReinterpret) && is_widened_element(expr->args[0])) {
      // A view of the tile may keep any bits there, those of a NaN too.
      const ir::Expr& element = expr->args[0];
      const ir::Expr bits =
          call(ir::kUInt16, "tw_bits_of_" + to_string(element->type), {Mutator::mutate(element)}, expr->span);
      return reinterpret(expr->type, bits, expr->span);
    }
    return cast(expr->type, Mutator::mutate(expr));
  }

  ir::Stmt mutate(const ir::Stmt& stmt) override {
    const Span span = stmt ? stmt.span() : Span();
    if (const auto* store = stmt.as<ir::Store>(); store && is_narrow_tile(store->buffer)) {
      return {ir::Store{mutate_buffer(store->buffer), mutate_all(store->indices), as_float32(store->value)}, span};
    }
    ir::Stmt result = Mutator::mutate(stmt);
    const auto* gemm = stmt.as<tile::Gemm>();
    if (gemm == nullptr || !is_narrow_tile(gemm->c.buffer)) return result;
    const tile::Region& sums = result.as<tile::Gemm>()->c;
    return ir::seq({result, tile::store_loop(sums, span, [&](const std::vector<ir::Expr>& offsets) {
                      const ir::Expr sum = load(sums.buffer, element_at(sums, long_axes(sums), offsets), span);
                      return cast(ir::kFloat32, cast(gemm->c.buffer->type, sum));
                    })});
  }

 private:
  /// A narrow value as float32. What was read from a widened tile needs no rounding.
  ir::Expr as_float32(const ir::Expr& value) {
    if (is_call(value, ir::kReinterpret) && value->type.bits == 16) {
      return call(ir::kFloat32, "tw_" + to_string(value->type) + "_to_float32", {mutate(value->args[0])}, value->span);
    }
    if (value->op != ir::Op::Select) return cast(ir::kFloat32, Mutator::mutate(value));
    return select(mutate(value->args[0]), as_float32(value->args[1]), as_float32(value->args[2]), value->span);
  }

  std::unordered_map<ir::Buffer, ir::Buffer> wide_;
};

}  // namespace

ir::Launch widen_tiles(ir::Launch launch, const Context& /*context*/) {
  launch.body = Widener().mutate(launch.body);
  return launch;
}

}  // namespace tw::cpu

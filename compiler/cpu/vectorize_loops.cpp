#include "compiler/cpu/passes.h"
#include "compiler/cpu/vector_math.h"
#include "compiler/ir/calls.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/vectorize.h"

namespace tw::cpu {
namespace {

using ir::Op;

/// What the vector extensions of GCC and Clang can do, with the conversions of our prelude.
class CpuVectors : public passes::VectorUnit {
 public:
  explicit CpuVectors(const Target& target) : target_(target) {}

  bool computes(const ir::Expr& scalar, int lanes) const override {
    const ir::Type type = scalar->type;
    switch (scalar->op) {
      case Op::Neg:
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::Min:
      case Op::Max:
      case Op::BitNot:
      case Op::BitAnd:
      case Op::BitOr:
      case Op::BitXor: return true;
      case Op::Shl:
      case Op::Shr: return type.bits >= 32;
      case Op::Div: return type.is_float();
      case Op::Call:
        if (is_call(scalar, ir::kReinterpret)) return true;
        return type == ir::kFloat32 && has_vector_form(scalar->name);
      case Op::Select: {
        const ir::Type compared = scalar->args[0]->args[0]->type;
        return !compared.is_bool() && compared.bits == type.bits;
      }
      case Op::Cast: {
        const ir::Type from = scalar->args[0]->type;
        const bool has_f16c = converts_float16(target_) && lanes == lanes_of(target_);
        return !from.is_bool() && (has_f16c || (from != ir::kFloat16 && type != ir::kFloat16));
      }
      default: return false;
    }
  }

  bool moves(const ir::Buffer& /*buffer*/, int /*lanes*/, bool /*aligned*/) const override { return true; }
  bool specializes_interior() const override { return true; }
  ir::LoopMode scalar_mode() const override { return ir::LoopMode::Serial; }

 private:
  const Target& target_;
};

/// GCC converts lane by lane where one step would change a width more than twofold, so bytes go by way of 16 and 32
/// bits.
ir::Expr in_small_steps(const ir::Expr& expr) {
  if (expr->op != Op::Cast || !expr->type.is_vector()) return expr;
  const ir::Expr& value = expr->args[0];
  const auto with_bits = [](ir::Type type, uint8_t bits) {
    type.bits = bits;
    return type;
  };
  const ir::Type word = ir::kInt32.with_lanes(expr->type.lanes);
  if (value->type.is_integer() && value->type.bits == 8 && expr->type.bits >= 32) {
    return cast(expr->type, cast(word, cast(with_bits(value->type, 16), value)));
  }
  if (expr->type.is_integer() && expr->type.bits == 8 && value->type.bits >= 32) {
    return cast(expr->type, cast(with_bits(expr->type, 16), cast(word, value)));
  }
  return expr;
}

}  // namespace

ir::Launch vectorize_loops(ir::Launch launch, const Context& context) {
  launch = passes::vectorize(std::move(launch), CpuVectors(context.target));
  launch.body = rewrite_exprs(launch.body, in_small_steps);
  return launch;
}

}  // namespace tw::cpu

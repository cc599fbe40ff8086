#include "compiler/cuda/passes.h"
#include "compiler/passes/vectorize.h"

namespace tw::cuda {
namespace {

/// A thread moves aligned vectors to and from memory, and rounds two floats at once. All else is scalar.
class ThreadVectors : public passes::VectorUnit {
 public:
  bool computes(const ir::Expr& scalar, int /*lanes*/) const override {
    return scalar->op == ir::Op::Cast && scalar->type.is_narrow_float() && scalar->type.bits == 16;
  }
  bool moves(const ir::Buffer& buffer, int lanes, bool aligned) const override {
    return is_in_memory(buffer) && aligned && lanes * buffer->type.bytes() <= kVectorBytes;
  }
  bool specializes_interior() const override { return false; }
  ir::LoopMode scalar_mode() const override { return ir::LoopMode::Unrolled; }
};

}  // namespace

ir::Launch vectorize_loops(ir::Launch launch, const Context& /*context*/) {
  return passes::vectorize(std::move(launch), ThreadVectors());
}

}  // namespace tw::cuda

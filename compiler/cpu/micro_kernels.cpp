#include <fmt/core.h>

#include <algorithm>

#include "compiler/cpu/backend.h"
#include "compiler/tile/intrinsic.h"

namespace tw::cpu {
namespace {

/// A block of sums that stays in registers while the whole depth is added up.
struct Shape {
  int rows;
  int vectors;  ///< In a row.
  int lanes;

  /// The sums, a row of `b`, and an element of `a` in every lane.
  int registers() const { return rows * vectors + vectors + 1; }

  /// Multiply-adds a cycle on a core with two FMA units of latency 4. Loads run beside them, but are not quite free.
  double speed() const {
    return rows * vectors * lanes / (std::max(rows * vectors / 2.0, 4.0) + 0.15 * (rows + vectors));
  }
};

ir::Stmt micro_kernel(Shape shape, const std::vector<ir::Buffer>& operands, const Span& span) {
  const ir::Buffer& a = operands[0];
  const ir::Buffer& b = operands[1];
  const ir::Buffer& c = operands[2];
  const int lanes = shape.lanes;
  const ir::Buffer sums =
      ir::make_buffer("sums", c->type.with_lanes(lanes), {shape.rows, shape.vectors}, ir::Scope::Local, span);
  const auto for_each_sum = [&](const auto& make_body) {
    const ir::Expr row = ir::variable("row", ir::kInt32, span);
    const ir::Expr part = ir::variable("part", ir::kInt32, span);
    const ir::Stmt body = make_body(row, part, load(sums, {row, part}, span));
    return loop(row, shape.rows, loop(part, shape.vectors, body, ir::LoopMode::Unrolled), ir::LoopMode::Unrolled);
  };

  // The sums start from zero, so that they need not wait for `c`, which arrives in the meantime.
  const ir::Stmt start = for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
    return ir::seq({{ir::Store{sums, {row, part}, constant(0, sum->type, span)}, span},
                    ir::call_statement("tw_prefetch", {address(c, {row, part * lanes}, span)}, span)});
  });
  const ir::Expr k = ir::variable("depth", ir::kInt32, span);
  const ir::Stmt add = for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
    const ir::Expr product = broadcast(load(a, {row, k}, span), lanes) * load(b, {k, part * lanes}, span, lanes);
    return ir::Stmt(ir::Store{sums, {row, part}, sum + product}, span);
  });
  const ir::Stmt finish = for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
    return ir::Stmt(ir::Store{c, {row, part * lanes}, load(c, {row, part * lanes}, span, lanes) + sum}, span);
  });
  return ir::seq({{ir::Allocate{sums}, span}, start, {ir::For{k, a->shape[1], add}, span}, finish});
}

}  // namespace

void register_intrinsics(tile::IntrinRegistry& registry) {
  constexpr int kMostRegisters = 32;
  constexpr int kMostRows = 14;
  for (const int lanes : {16, 8, 4}) {
    for (const int vectors : {4, 2, 1}) {
      for (Shape shape{1, vectors, lanes}; shape.rows <= kMostRows && shape.registers() <= kMostRegisters;
           ++shape.rows) {
        tile::TensorIntrin intrinsic = tile::describe_gemm(shape.rows, int64_t{vectors} * lanes,
                                                           tile::TensorIntrin::kAnyExtent, ir::kFloat32, ir::kFloat32);
        intrinsic.name = fmt::format("fma_{}x{}_float32x{}", shape.rows, vectors, lanes);
        intrinsic.speed = shape.speed();
        // Vectors narrower than the target's serve only the last few columns.
        intrinsic.runs_on = [shape](const Target& target) {
          const int bytes = shape.lanes * 4;
          if (target.is_cuda() || bytes > target.vector_bytes) return false;
          return shape.registers() <= target.vector_registers && (bytes == target.vector_bytes || shape.vectors == 1);
        };
        intrinsic.implement = [shape](const auto& operands, const Span& span) {
          return micro_kernel(shape, operands, span);
        };
        registry.add(std::move(intrinsic));
      }
    }
  }
}

}  // namespace tw::cpu

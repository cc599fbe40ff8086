#include "compiler/tile/reduction.h"

#include <cmath>

namespace tw::tile {

using ir::Op;

std::string_view name_of(Op op) {
  switch (op) {
    case Op::Add: return "sum";
    case Op::Min: return "min";
    case Op::Max: return "max";
    case Op::BitAnd: return "bitand";
    case Op::BitOr: return "bitor";
    case Op::BitXor: return "bitxor";
    default: return {};
  }
}

ir::Expr identity_of(Op op, ir::Type type, const Span& span) {
  if (op != Op::Min && op != Op::Max) return ir::constant(op == Op::BitAnd ? -1 : 0, type, span);
  if (type.is_float()) return ir::float_constant(op == Op::Min ? HUGE_VAL : -HUGE_VAL, type, span);
  const int64_t lowest = type.code == ir::Type::Code::Int ? INT64_MIN >> (64 - type.bits) : 0;
  return ir::int_constant(op == Op::Min ? ~lowest : lowest, type, span);
}

ir::Type accumulator_type(ir::Type type) {
  return type.bits >= 32 ? type : type.is_float() ? ir::kFloat32 : ir::kInt32;
}

bool is_reduced_shape(std::vector<int64_t> shape, int axis, const std::vector<int64_t>& result) {
  shape.at(axis) = 1;
  if (result.size() < shape.size()) shape.erase(shape.begin() + axis);
  return result == shape;
}

ir::Expr reduced_term(const Reduce& reduce, const std::vector<ir::Expr>& indices, const Span& span) {
  const ir::Type type = reduce.destination->type;
  ir::Expr term = cast(accumulator_type(type), cast(type, load(reduce.source, indices, span)));
  if (!reduce.of_magnitudes || type.code == ir::Type::Code::UInt) return term;
  return type.is_float() ? call(term->type, "fabs", {term}, span) : binary(Op::Max, term, unary(Op::Neg, term));
}

ir::Stmt store_total(const Reduce& reduce, std::vector<ir::Expr> indices, ir::Expr total, const Span& span) {
  const ir::Buffer& destination = reduce.destination;
  indices[reduce.axis] = ir::index_constant(0, span);
  if (destination->shape.size() < indices.size()) indices.erase(indices.begin() + reduce.axis);
  if (!reduce.clear) total = binary(reduce.op, cast(total->type, load(destination, indices, span)), total);
  return {ir::Store{destination, indices, cast(destination->type, total)}, span};
}

}  // namespace tw::tile

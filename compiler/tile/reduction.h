#pragma once

#include "compiler/tile/operations.h"

// What every lowering of a Reduce or a Scan needs.
namespace tw::tile {

/// "sum", "min", "max", "bitand", "bitor" or "bitxor"; empty for an operation that cannot reduce.
std::string_view name_of(ir::Op op);

/// The value that `op` leaves any other unchanged with.
ir::Expr identity_of(ir::Op op, ir::Type type, const Span& span);

/// The type in which elements of `type` are combined: one of at least 32 bits.
ir::Type accumulator_type(ir::Type type);

/// Whether `result` is a shape that a reduction of `shape` along `axis` may have.
bool is_reduced_shape(std::vector<int64_t> shape, int axis, const std::vector<int64_t>& result);

/// The source's element at `indices`, as it enters the accumulator.
ir::Expr reduced_term(const Reduce& reduce, const std::vector<ir::Expr>& indices, const Span& span);

/// The store of `total`, an accumulator's value, as the result for the source's elements in line with `indices`.
ir::Stmt store_total(const Reduce& reduce, std::vector<ir::Expr> indices, ir::Expr total, const Span& span);

}  // namespace tw::tile

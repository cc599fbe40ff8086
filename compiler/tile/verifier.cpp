#include "compiler/tile/verifier.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/traverse.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/reduction.h"

namespace tw::tile {
namespace {

bool is_index(const ir::Expr& expr) { return expr->type.is_index(); }

bool is_positive(int64_t extent) { return extent >= 1; }

std::vector<int64_t> long_extents(const Region& region) {
  std::vector<int64_t> extents = region.extents;
  std::erase(extents, 1);
  return extents;
}

/// The rows and columns of a region's last two axes.
std::pair<int64_t, int64_t> matrix_shape(const Region& region, bool transposed) {
  const int64_t rows = region.extents.end()[-2];
  return transposed ? std::pair(region.extents.back(), rows) : std::pair(rows, region.extents.back());
}

}  // namespace

void Verifier::check_region(const Region& region) {
  move_to(region.span);
  const std::string& name = region.buffer->name;
  const size_t rank = region.buffer->shape.size();
  require(region.starts.size() == rank && region.extents.size() == rank, "wrong rank", name);
  require(std::ranges::all_of(region.starts, is_index), "a region's start is no index", name);
  require(std::ranges::all_of(region.extents, is_positive), "empty region", name);
}

void Verifier::check_copy(const Copy& copy) {
  check_region(copy.source);
  check_region(copy.destination);
  require(long_extents(copy.source) == long_extents(copy.destination), "the shapes of a copy do not match",
          copy.destination.buffer->name);
}

void Verifier::check_gemm(const Gemm& gemm) {
  for (const Region* operand : {&gemm.a, &gemm.b, &gemm.c}) {
    check_region(*operand);
    const std::vector<int64_t>& extents = operand->extents;
    require(extents.size() >= 2 && std::count(extents.begin(), extents.end() - 2, 1) == std::ssize(extents) - 2,
            "a gemm's operand is no matrix", operand->buffer->name);
  }
  const std::string& name = gemm.c.buffer->name;
  require(matrix_shape(gemm.a, gemm.transpose_a) == std::pair(gemm.m(), gemm.k()) &&
              matrix_shape(gemm.b, gemm.transpose_b) == std::pair(gemm.k(), gemm.n()),
          "the shapes of a gemm do not match", name);
  require(gemm.a.type() == gemm.b.type() && gemm.clear->type == ir::kBool, "wrong type", name);
  require(gemm.c.buffer != gemm.a.buffer && gemm.c.buffer != gemm.b.buffer, "a gemm's accumulator is an operand", name);
}

void Verifier::check_combination(const ir::Buffer& source, const ir::Buffer& result, int axis, ir::Op op) {
  const auto is_tile = [](const ir::Buffer& buffer) {
    return buffer->scope == ir::Scope::Shared || buffer->scope == ir::Scope::Fragment;
  };
  require(is_tile(source) && is_tile(result), "an operand has the wrong scope", result->name);
  require(axis >= 0 && axis < std::ssize(source->shape), "no such axis", source->name);
  const bool is_arithmetic = op == ir::Op::Add || op == ir::Op::Min || op == ir::Op::Max;
  require(is_arithmetic || (!name_of(op).empty() && !result->type.is_float()), "wrong operation", result->name);
}

void Verifier::check_parallel(const Parallel& parallel) {
  require(!parallel.vars.empty() && parallel.vars.size() == parallel.extents.size(), "wrong rank", Parallel::kind);
  require(std::ranges::all_of(parallel.vars, [](const ir::Expr& var) { return var->type == ir::kInt32; }), "wrong type",
          Parallel::kind);
  require(std::ranges::all_of(parallel.extents, is_positive), "empty loop", Parallel::kind);
  require(!jumps_out(parallel.body), "a break or continue leaves", Parallel::kind);
  for_each_stmt(parallel.body, [&](const ir::Stmt& stmt) {
    if (is_collective(stmt) || stmt.as<Pipelined>()) {
      move_to(stmt.span());
      require(false, "this cannot stand inside a parallel loop", stmt.kind());
    }
  });
}

void Verifier::check_block(const BlockRealize& realize) {
  const Block& block = realize.block;
  require(realize.values.size() == block.axes.size(), "wrong rank", block.name);
  require(std::ranges::all_of(realize.values, is_index) && std::ranges::all_of(block.axes, is_index, &BlockAxis::var),
          "wrong type", block.name);
  for (const MatchBufferRegion& match : block.matches) {
    check_region(match.source);
    const auto is_axis = [&](int axis) { return axis >= 0 && axis < std::ssize(match.source.extents); };
    require(match.axes.size() == match.buffer->shape.size() && std::ranges::all_of(match.axes, is_axis), "wrong rank",
            match.buffer->name);
    require(match.buffer->type == match.source.type(), "wrong type", match.buffer->name);
  }
  for (const Region& region : block.reads) check_region(region);
  for (const Region& region : block.writes) check_region(region);
}

void Verifier::check(const ir::Stmt& stmt) {
  if (const auto* copy = stmt.as<Copy>()) {
    check_copy(*copy);
  } else if (const auto* fill = stmt.as<Fill>()) {
    check_region(fill->destination);
    require(fill->value->type == fill->destination.type(), "wrong type", fill->destination.buffer->name);
  } else if (const auto* gemm = stmt.as<Gemm>()) {
    check_gemm(*gemm);
  } else if (const auto* reduce = stmt.as<Reduce>()) {
    check_combination(reduce->source, reduce->destination, reduce->axis, reduce->op);
    require(reduce->source != reduce->destination &&
                is_reduced_shape(static_shape(reduce->source), reduce->axis, static_shape(reduce->destination)),
            "the shapes of a reduction do not match", reduce->destination->name);
  } else if (const auto* scan = stmt.as<Scan>()) {
    check_combination(scan->buffer, scan->buffer, scan->axis, scan->op);
    require(scan->op == ir::Op::Add || scan->op == ir::Op::Max, "wrong operation", scan->buffer->name);
  } else if (const auto* parallel = stmt.as<Parallel>()) {
    check_parallel(*parallel);
  } else if (const auto* loop = stmt.as<Pipelined>()) {
    require(is_index(loop->var) && loop->extent->type == loop->var->type, "wrong type", loop->var->name);
  } else if (const auto* prefetch = stmt.as<Prefetch>()) {
    check_region(prefetch->source);
    require(prefetch->condition->type == ir::kBool, "wrong type", "condition");
  } else if (const auto* realize = stmt.as<BlockRealize>()) {
    check_block(*realize);
  } else if (const auto* layout = stmt.as<SetLayout>(); layout && layout->memory) {
    // A layout is closed: it binds its axes, and uses nothing else.
    Verifier closed;
    closed.move_to(stmt.span());
    for (const ir::Expr& axis : layout->memory->axes) closed.define(axis);
    closed.visit(layout->memory->offset);
  } else if (const auto* align = stmt.as<AlignStorage>()) {
    require(align->bytes > 0 && align->bytes <= AlignStorage::kMostBytes && std::has_single_bit<uint64_t>(align->bytes),
            "an alignment must be a power of two, up to 1024", align->buffer->name);
    require(align->buffer->scope == ir::Scope::Shared, "only a shared buffer can be aligned", align->buffer->name);
  } else {
    ir::Verifier::check(stmt);
  }
}

void verify(const ir::Module& module) { ir::verify(module, Verifier()); }

}  // namespace tw::tile

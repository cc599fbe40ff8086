#include "compiler/cpu/micro_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "compiler/cpu/backend.h"
#include "compiler/tile/elementwise.h"

namespace tw::cpu {
namespace {

constexpr ir::Type kWord{ir::Type::Code::UInt, 32};
constexpr int kShallowDepth = 32;

struct FactorFacts {
  std::string_view name;
  int per_word;
  ir::Type sum;
};

const FactorFacts& facts_of(Factors factors) {
  static constexpr std::array kFacts = {FactorFacts{"float32", 1, ir::kFloat32},
                                        FactorFacts{"bfloat16", 2, ir::kFloat32}, FactorFacts{"int16", 2, ir::kInt32},
                                        FactorFacts{"int8", 4, ir::kInt32}};
  return kFacts.at(static_cast<size_t>(factors));
}

/// The sums, the shorter side's factors, one of the other side's, and for int16 a product.
int registers_of(const MicroKernel& kernel) {
  return kernel.rows * kernel.vectors + std::min(kernel.rows, kernel.vectors) + 1 +
         int{kernel.factors == Factors::Int16Pairs};
}

/// Multiply-adds a cycle on a core with two units of latency 4. Under two loads a cycle run beside them, and are not
/// quite free, least of all those of `b`, which come from the second-level cache. A product of AMX tiles takes 16
/// cycles.
double speed_of(const MicroKernel& kernel) {
  const double sums = kernel.rows * kernel.vectors;
  const double work = sums * kernel.lanes * facts_of(kernel.factors).per_word;
  if (kernel.is_amx) return work / (sums / 16 + 0.5 * (kernel.rows / 16.0 + kernel.vectors));
  const double loads = kernel.rows + kernel.vectors;
  return work / (std::max({sums / 2, 4.0, 0.6 * loads}) + 0.1 * kernel.rows + 0.25 * kernel.vectors);
}

bool runs_on(const MicroKernel& kernel, const Target& target) {
  const int bytes = kernel.lanes * 4;
  if (target.is_cuda() || bytes > target.vector_bytes) return false;
  if (kernel.is_amx) return target.has_amx;
  if (registers_of(kernel) > target.vector_registers) return false;
  // Vectors narrower than the target's serve only the last few columns.
  if (bytes < target.vector_bytes) return kernel.factors == Factors::Float32 && kernel.vectors == 1;
  return kernel.factors == Factors::Bfloat16Pairs ? target.has_bfloat16_dot
                                                  : kernel.factors != Factors::Int8Quads || target.has_int8_dot;
}

const std::map<std::string, MicroKernel>& micro_kernels() {
  static const auto kernels = [] {
    constexpr int kMostRegisters = 32;
    constexpr int kMostRows = 14;
    std::map<std::string, MicroKernel> all;
    for (const Factors factors : {Factors::Float32, Factors::Bfloat16Pairs, Factors::Int16Pairs, Factors::Int8Quads}) {
      const auto add = [&](std::string_view family, MicroKernel kernel) {
        all.emplace(
            fmt::format("{}_{}x{}_{}x{}", family, kernel.rows, kernel.vectors, facts_of(factors).name, kernel.lanes),
            kernel);
      };
      for (const int lanes : {16, 8, 4}) {
        if (factors != Factors::Float32 && lanes < (factors == Factors::Bfloat16Pairs ? 16 : 8)) continue;
        for (const int vectors : {8, 6, 4, 3, 2, 1}) {
          for (MicroKernel kernel{factors, 1, vectors, lanes};
               kernel.rows <= kMostRows && registers_of(kernel) <= kMostRegisters; ++kernel.rows) {
            add(factors == Factors::Float32 ? "fma" : "dot", kernel);
          }
        }
      }
      if (factors != Factors::Bfloat16Pairs && factors != Factors::Int8Quads) continue;
      for (const int rows : {32, 16}) {
        for (const int vectors : {2, 1}) add("amx", {factors, rows, vectors, 16, true});
      }
    }
    return all;
  }();
  return kernels;
}

ir::Stmt amx_code(const MicroKernel& kernel, const std::vector<ir::Buffer>& operands, const MicroKernel::Call& call,
                  const ir::Expr& depth, const Span& span) {
  const ir::Expr zero = ir::index_constant(0, span);
  std::vector<ir::Expr> arguments = {depth};
  for (const ir::Buffer& operand : operands) {
    for (const int row : {0, 1}) arguments.push_back(address(operand, {zero + row, zero}, span));
  }
  const ir::Buffer& c = operands[2];
  const tile::Region sums = tile::whole(c, span);
  std::vector<ir::Stmt> body;
  if (call.is_first) body.push_back(guarded(call.is_first, tile::fill_loop(sums, constant(0, c->type, span), span)));
  if (call.offsets) {
    body.push_back(
        tile::store_loop(sums, span, [&](const auto& at) { return load(c, at, span) + call.offsets(at[1], 1); }));
  }
  body.push_back(ir::call_statement(
      fmt::format("tw_amx_{}_{}x{}", facts_of(kernel.factors).name, kernel.rows / 16, kernel.vectors), arguments,
      span));
  if (call.is_last)
    body.push_back(guarded(call.is_last, tile::copy_loop({sums, tile::whole(call.complete, span)}, span)));
  return ir::seq(body);
}

}  // namespace

tile::Block dot_block(Factors factors, const tile::Gemm& gemm, const Span& span) {
  tile::Block block = gemm_block(gemm, span);
  const auto value = [&](size_t operand) {
    return load(block.reads[operand].buffer, block.reads[operand].starts, span);
  };
  const FactorFacts& facts = facts_of(factors);
  const ir::Expr product = call(facts.sum, fmt::format("dot_{}", facts.name), {value(0), value(1)}, span);
  block.body = {ir::Store{gemm.c.buffer, block.reads[2].starts, value(2) + product}, span};
  return block;
}

ir::Stmt MicroKernel::code(const std::vector<ir::Buffer>& operands, const Call& call, const Span& span) const {
  const ir::Buffer& a = operands[0];
  const ir::Buffer& b = operands[1];
  const ir::Buffer& c = operands[2];
  const ir::Expr depth = call.depth ? call.depth : a->shape[1];
  if (is_amx) return amx_code(*this, operands, call, depth, span);

  const ir::Buffer sums = ir::make_buffer("sums", c->type.with_lanes(lanes), {rows, vectors}, ir::Scope::Local, span);
  // The shorter side is the inner loop, so its factors are those that stay in registers.
  const auto for_each_sum = [&](const auto& make_body) {
    const ir::Expr row = ir::variable("row", ir::kInt32, span);
    const ir::Expr part = ir::variable("part", ir::kInt32, span);
    const ir::Stmt body = make_body(row, part, load(sums, {row, part}, span));
    constexpr ir::LoopMode kWholly = ir::LoopMode::Unrolled;
    return rows < vectors ? loop(part, vectors, loop(row, rows, body, kWholly), kWholly)
                          : loop(row, rows, loop(part, vectors, body, kWholly), kWholly);
  };
  const auto prefetch = [&](const ir::Buffer& buffer, const ir::Expr& row, const ir::Expr& column) {
    return ir::call_statement(buffer == b ? "tw_prefetch_near" : "tw_prefetch", {address(buffer, {row, column}, span)},
                              span);
  };

  const bool uses_c = !call.is_last || !is_int(call.is_last, 1);
  // The sums start from zero, so that they need not wait for `c`, which arrives in the meantime.
  const ir::Stmt start = for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
    const bool has_time = uses_c && as_int(a->shape[1]) > kShallowDepth;
    return ir::seq(
        {{ir::Store{sums, {row, part}, call.offsets ? call.offsets(part * lanes, lanes) : constant(0, sum->type, span)},
          span},
         has_time ? guarded(equals(part * lanes % kLineWords, 0), prefetch(c, row, part * lanes)) : ir::Stmt()});
  });
  const ir::Expr k = ir::variable("depth", ir::kInt32, span);
  std::vector<ir::Stmt> step;
  for (int column = 0; column < vectors * lanes && call.prefetch > 0 && !call.b; column += kLineWords) {
    step.push_back(prefetch(b, k + call.prefetch, ir::index_constant(column, span)));
  }
  step.push_back(for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
    const ir::Expr left =
        broadcast(load(a, {call.rows ? binary(ir::Op::Min, row, call.rows - 1) : row, k}, span), lanes);
    const ir::Expr right = call.b ? call.b(k, part * lanes, lanes) : load(b, {k, part * lanes}, span, lanes);
    const ir::Expr next =
        factors == Factors::Float32
            ? sum + left * right
            : ir::call(sum->type, fmt::format("tw_dot_{}x{}", facts_of(factors).name, lanes), {sum, left, right}, span);
    return ir::Stmt(ir::Store{sums, {row, part}, next}, span);
  }));
  if (call.after_step) step.push_back(call.after_step(k));
  const ir::Stmt add = for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
    return ir::Stmt(ir::Store{sums, {row, part}, load(c, {row, part * lanes}, span, lanes) + sum}, span);
  });
  ir::Stmt finish = for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
    const ir::Stmt store(ir::Store{c, {row, part * lanes}, sum}, span);
    return call.rows ? guarded(less(row, call.rows), store) : store;
  });
  if (call.is_last) {
    const ir::Stmt complete = for_each_sum([&](const auto& row, const auto& part, const auto& sum) {
      return ir::Stmt(ir::Store{call.complete, {row, part * lanes}, sum}, span);
    });
    finish = {ir::If{call.is_last, complete, finish}, span};
  }
  const ir::Stmt steps(ir::For{k, depth, ir::seq(step), ir::LoopMode::Unrolled, call.unroll}, span);
  return ir::seq({{ir::Allocate{sums}, span},
                  start,
                  steps,
                  call.is_first ? guarded(unary(ir::Op::Not, call.is_first), add) : add,
                  finish});
}

const MicroKernel* micro_kernel_of(const tile::TensorIntrin& intrinsic) {
  const auto found = micro_kernels().find(intrinsic.name);
  return found == micro_kernels().end() ? nullptr : &found->second;
}

void register_intrinsics(tile::IntrinRegistry& registry) {
  for (const auto& [name, entry] : micro_kernels()) {
    const MicroKernel& kernel = entry;
    const bool is_float32 = kernel.factors == Factors::Float32;
    tile::TensorIntrin intrinsic =
        tile::describe_gemm(kernel.rows, int64_t{kernel.vectors} * kernel.lanes, tile::TensorIntrin::kAnyExtent,
                            is_float32 ? ir::kFloat32 : kWord, facts_of(kernel.factors).sum);
    if (!is_float32) {
      const auto operand = [&](size_t number) { return tile::whole(intrinsic.operands[number].buffer, {}); };
      intrinsic.description = dot_block(kernel.factors, {operand(0), operand(1), operand(2)}, {});
    }
    intrinsic.name = name;
    intrinsic.speed = speed_of(kernel);
    intrinsic.runs_on = [&kernel](const Target& target) { return runs_on(kernel, target); };
    intrinsic.implement = [&kernel](const auto& operands, const Span& span) { return kernel.code(operands, {}, span); };
    registry.add(std::move(intrinsic));
  }
}

}  // namespace tw::cpu

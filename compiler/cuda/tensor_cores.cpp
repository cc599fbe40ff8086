#include "compiler/cuda/tensor_cores.h"

#include <fmt/core.h>

#include "compiler/cuda/backend.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/tile/intrinsic.h"

namespace tw::cuda {
namespace {

using tile::FragmentLayout;

constexpr int kRows = 0;
constexpr int kColumns = 1;

bool on_any_gpu(const Target& target) { return target.is_cuda(); }

// PTX ISA, "Matrix fragments for mma.m16n8k16" and its neighbours. Every operand is made of pieces of 8 lines: four
// lanes share a line, and each holds `run` elements that lie side by side on it.
FragmentLayout piece(int along, int64_t run) {
  FragmentLayout layout{2};
  layout.repeat_in_registers(along, run);
  layout.repeat_in_threads(along, 4);
  layout.repeat_in_threads(1 - along, 8);
  return layout;
}

FragmentLayout layout_of_a(ir::Type type) {
  FragmentLayout layout = piece(kColumns, 4 / type.bytes());
  layout.repeat_in_registers(kRows, 2);
  layout.repeat_in_registers(kColumns, 2);
  return layout;
}

FragmentLayout layout_of_b(ir::Type type) {
  FragmentLayout layout = piece(kRows, 4 / type.bytes());
  layout.repeat_in_registers(kRows, 2);
  return layout;
}

FragmentLayout layout_of_c() {
  FragmentLayout layout = piece(kColumns, 2);
  layout.repeat_in_registers(kRows, 2);
  return layout;
}

tile::TensorIntrin mma(const MmaForm& form) {
  tile::TensorIntrin intrinsic = tile::describe_gemm(16, 8, form.depth(), form.input, form.accumulator);
  intrinsic.name = fmt::format("mma_m16n8k{}.{}", form.depth(), form.types);
  intrinsic.runs_on = [form](const Target& target) { return target.is_cuda() && target.capability >= form.capability; };
  intrinsic.speed = 16.0 * form.depth();
  intrinsic.operands[0].layout = layout_of_a(form.input);
  intrinsic.operands[1].layout = layout_of_b(form.input);
  intrinsic.operands[2].layout = layout_of_c();
  intrinsic.implement = [form](const std::vector<ir::Buffer>& operands, const Span& span) {
    const auto first = [&](size_t operand) { return address_of_first(operands[operand], span); };
    return ir::call_statement(std::string(form.function), {first(2), first(0), first(1)}, span);
  };
  return intrinsic;
}

ir::Expr descriptor_of(const ir::Buffer& operand, const Span& span) {
  return call(ir::kInt64, std::string(kOperandDescriptor), {address_of_first(operand, span)}, span);
}

ir::Expr adds_to_sums(const Span& span) { return call(ir::kBool, std::string(kAddsToSums), {}, span); }

/// PTX ISA, "Register fragments and shared memory matrix layouts" of wgmma. Its four warps each hold 16 rows as
/// mma.sync does. Only 16-bit operands may be stored with their depth down the rows.
tile::TensorIntrin wgmma(const MmaForm& form, bool a_runs_down, bool b_runs_down) {
  tile::TensorIntrin intrinsic = tile::describe_gemm(64, 8, form.depth(), form.input, form.accumulator);
  intrinsic.description.axes[1].extent = tile::TensorIntrin::kAnyExtent;
  const std::string orders = fmt::format("<{:d}, {:d}>", a_runs_down, b_runs_down);
  intrinsic.name = fmt::format("wgmma_m64k{}.{}{}", form.depth(), form.types, orders);
  intrinsic.runs_on = has_warpgroups;
  intrinsic.speed = 64.0 * form.depth();
  intrinsic.operands[0].contiguous_axis = a_runs_down ? kRows : kColumns;
  intrinsic.operands[1].contiguous_axis = b_runs_down ? kColumns : kRows;
  intrinsic.operands[2].layout = layout_of_c();
  intrinsic.operands[2].layout->repeat_in_threads(kRows, 4);
  intrinsic.implement = [form, orders](const std::vector<ir::Buffer>& operands, const Span& span) {
    return ir::call_statement(wgmma_function(form, static_shape(operands[2])[1]) + orders,
                              {address_of_first(operands[2], span), descriptor_of(operands[0], span),
                               descriptor_of(operands[1], span), adds_to_sums(span)},
                              span);
  };
  return intrinsic;
}

/// Each of its warps holds 16 rows of `a` as mma.sync does.
tile::TensorIntrin wgmma_from_registers(const MmaForm& form, bool b_runs_down) {
  tile::TensorIntrin intrinsic = wgmma(form, false, b_runs_down);
  intrinsic.name += kFromRegisters;
  intrinsic.operands[0].contiguous_axis = -1;
  intrinsic.operands[0].layout = layout_of_a(form.input);
  intrinsic.operands[0].layout->repeat_in_threads(kRows, 4);
  intrinsic.implement = [form, b_runs_down](const std::vector<ir::Buffer>& operands, const Span& span) {
    const auto first = [&](size_t operand) { return address_of_first(operands[operand], span); };
    return ir::call_statement(
        fmt::format("{}{}<{:d}>", wgmma_function(form, static_shape(operands[2])[1]), kFromRegisters, b_runs_down),
        {first(2), first(0), descriptor_of(operands[1], span), adds_to_sums(span)}, span);
  };
  return intrinsic;
}

/// The same instruction on the transposes, so that `b` comes from registers, whichever way it lay in memory.
tile::TensorIntrin swapped_wgmma(const MmaForm& form) {
  const tile::TensorIntrin plain = wgmma_from_registers(form, false);
  tile::TensorIntrin intrinsic = tile::describe_gemm(8, 64, form.depth(), form.input, form.accumulator);
  intrinsic.description.axes[0].extent = tile::TensorIntrin::kAnyExtent;
  intrinsic.name = plain.name + "_swapped";
  intrinsic.runs_on = plain.runs_on;
  intrinsic.speed = plain.speed;
  intrinsic.operands[0].contiguous_axis = kColumns;
  intrinsic.operands[1].layout = plain.operands[0].layout->project({kColumns, kRows});
  intrinsic.operands[2].layout = plain.operands[2].layout->project({kColumns, kRows});
  intrinsic.implement = [form](const std::vector<ir::Buffer>& operands, const Span& span) {
    return ir::call_statement(
        fmt::format("{}{}<0>", wgmma_function(form, static_shape(operands[2])[0]), kFromRegisters),
        {address_of_first(operands[2], span), address_of_first(operands[1], span), descriptor_of(operands[0], span),
         adds_to_sums(span)},
        span);
  };
  return intrinsic;
}

/// Loads one piece into each 32-bit register of `layout`. Lane `8 * q + r` points at stored row `r` of piece `q`.
tile::TensorIntrin ldmatrix(std::string_view operand, ir::Type type, const FragmentLayout& layout,
                            int contiguous_axis) {
  const int64_t pieces = layout.register_count() * type.bytes() / 4;
  const bool transposes = layout.threads[0].axis != contiguous_axis;
  const std::string instruction = fmt::format("ldmatrix_x{}{}", pieces, transposes ? "_trans" : "");

  tile::TensorIntrin intrinsic = tile::describe_copy(layout.covered(kRows), layout.covered(kColumns), type);
  intrinsic.name = fmt::format("{}_{}_{}", instruction, operand, to_string(type));
  intrinsic.runs_on = on_any_gpu;
  intrinsic.speed = static_cast<double>(pieces);
  intrinsic.operands[0].contiguous_axis = contiguous_axis;
  intrinsic.operands[1].layout = layout;
  intrinsic.implement = [=](const std::vector<ir::Buffer>& operands, const Span& span) {
    const ir::Expr thread = tile::thread_index(span);
    ir::Expr number = thread / 8 % pieces * (4 / type.bytes());
    std::vector<ir::Expr> digits;
    for (const FragmentLayout::Digit& digit : layout.registers) {
      digits.push_back(number % digit.extent);
      number = number / digit.extent;
    }
    std::vector<ir::Expr> row = layout.element(ir::index_constant(0, span), digits);
    row[1 - contiguous_axis] = row[1 - contiguous_axis] + thread % 8;
    return ir::call_statement("tw_" + instruction,
                              {address_of_first(operands[1], span), address(operands[0], row, span)}, span);
  };
  return intrinsic;
}

void add_loads(tile::IntrinRegistry& registry, std::string_view operand, ir::Type type, const FragmentLayout& layout) {
  const int depth_axis = layout.threads[0].axis;
  registry.add(ldmatrix(operand, type, layout, depth_axis));
  if (type.bits == 16) registry.add(ldmatrix(operand, type, layout, 1 - depth_axis));
}

}  // namespace

std::string wgmma_function(const MmaForm& form, int64_t width) {
  return fmt::format("tw_wg{}_n{}", form.function.substr(form.function.find("mma")), width);
}

void register_intrinsics(tile::IntrinRegistry& registry) {
  for (const MmaForm& form : kMmaForms) {
    registry.add(mma(form));
    for (int orders = 0; orders < (form.input.bits == 16 ? 4 : 1); ++orders) {
      registry.add(wgmma(form, orders / 2 == 1, orders % 2 == 1));
    }
    registry.add(wgmma_from_registers(form, false));
    registry.add(form.input.bits == 16 ? wgmma_from_registers(form, true) : swapped_wgmma(form));
    if (form.accumulator.is_narrow_float()) continue;
    FragmentLayout pair_of_b = layout_of_b(form.input);
    pair_of_b.repeat_in_registers(kColumns, 2);
    add_loads(registry, "a", form.input, layout_of_a(form.input));
    add_loads(registry, "b", form.input, layout_of_b(form.input));
    add_loads(registry, "b", form.input, pair_of_b);
  }
}

}  // namespace tw::cuda

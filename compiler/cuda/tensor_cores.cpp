#include "compiler/cuda/tensor_cores.h"

#include <fmt/core.h>

#include "compiler/cuda/backend.h"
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

ir::Expr first_register(const ir::Buffer& fragment, const Span& span) {
  const ir::Expr zero = ir::index_constant(0, span);
  return address(fragment, {zero, zero}, span);
}

tile::TensorIntrin mma(const MmaForm& form) {
  tile::TensorIntrin intrinsic = tile::describe_gemm(16, 8, form.depth(), form.input, form.accumulator);
  intrinsic.name = fmt::format("mma_m16n8k{}.{}", form.depth(), form.types);
  intrinsic.runs_on = on_any_gpu;
  intrinsic.speed = 16.0 * form.depth();
  intrinsic.operands[0].layout = layout_of_a(form.input);
  intrinsic.operands[1].layout = layout_of_b(form.input);
  intrinsic.operands[2].layout = layout_of_c();
  intrinsic.implement = [form](const std::vector<ir::Buffer>& operands, const Span& span) {
    const auto first = [&](size_t operand) { return first_register(operands[operand], span); };
    return ir::call_statement(std::string(form.function), {first(2), first(0), first(1)}, span);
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
    return ir::call_statement("tw_" + instruction, {first_register(operands[1], span), address(operands[0], row, span)},
                              span);
  };
  return intrinsic;
}

void add_loads(tile::IntrinRegistry& registry, std::string_view operand, ir::Type type, const FragmentLayout& layout) {
  const int depth_axis = layout.threads[0].axis;
  registry.add(ldmatrix(operand, type, layout, depth_axis));
  if (type.bits == 16) registry.add(ldmatrix(operand, type, layout, 1 - depth_axis));
}

}  // namespace

void register_intrinsics(tile::IntrinRegistry& registry) {
  for (const MmaForm& form : kMmaForms) {
    registry.add(mma(form));
    if (form.accumulator.is_narrow_float()) continue;
    FragmentLayout pair_of_b = layout_of_b(form.input);
    pair_of_b.repeat_in_registers(kColumns, 2);
    add_loads(registry, "a", form.input, layout_of_a(form.input));
    add_loads(registry, "b", form.input, layout_of_b(form.input));
    add_loads(registry, "b", form.input, pair_of_b);
  }
}

}  // namespace tw::cuda

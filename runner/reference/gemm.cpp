#include "runner/reference/gemm.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"
#include "runner/tensors/elements.h"

namespace tw::reference {
namespace {

/// The edge of the square of sums that is kept in registers.
constexpr int64_t kPatch = 4;

/// The last two axes of a box, in its buffer.
struct Operand {
  int buffer;
  ir::Type type;
  int64_t origin;
  int64_t row_stride;
  int64_t rows;
  int64_t columns;
};

Operand place(Machine& machine, const Box& box, const Span& span) {
  const BufferSlot& slot = machine.slot(box.buffer);
  int64_t origin = 0;
  for (size_t axis = 0; axis < slot.shape.size(); ++axis) {
    const int64_t start = machine.integer(box.starts[axis]);
    if (start < 0 || start > slot.shape[axis] - box.extents[axis]) {
      throw Error(span, fmt::format("the gemm uses {} elements from {} on along axis {} of '{}', whose shape is ({})",
                                    box.extents[axis], start, axis, slot.buffer->name, fmt::join(slot.shape, ", ")));
    }
    origin = origin * slot.shape[axis] + start;
  }
  return {box.buffer, slot.buffer->type, origin, slot.shape.back(), box.extents.end()[-2], box.extents.back()};
}

/// Decodes an operand into a matrix with rows of `width`. `row` is scratch.
template <class Number>
void gather(const Machine& machine, const Operand& operand, bool transposed, int64_t width, std::vector<Number>& matrix,
            std::vector<Number>& row) {
  row.resize(operand.columns);
  for (int64_t i = 0; i < operand.rows; ++i) {
    const std::byte* elements = machine.address(operand.buffer, operand.origin + i * operand.row_stride);
    tensors::decode(operand.type, elements, operand.columns, transposed ? row.data() : &matrix[i * width]);
    for (int64_t j = 0; transposed && j < operand.columns; ++j) matrix[j * width + i] = row[j];
  }
}

/// `c += a @ b` for one patch of `c`; `b` and `c` have rows of `width`.
void multiply_patch(const double* a, const double* b, double* c, int64_t depth, int64_t width) {
  using Pair = double __attribute__((vector_size(16), aligned(8), may_alias));
  const auto pairs = [](const double* row) { return reinterpret_cast<const Pair*>(row); };
  Pair sums[kPatch][2] = {};
  for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int i = 0; i < kPatch; ++i) {
      sums[i][0] += a[i * depth + k] * pairs(b + k * width)[0];
      sums[i][1] += a[i * depth + k] * pairs(b + k * width)[1];
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < kPatch; ++i) {
    for (int j = 0; j < 2; ++j) reinterpret_cast<Pair*>(c + i * width)[j] += sums[i][j];
  }
}

/// The same for integers, which wrap.
void multiply_patch(const int64_t* a, const int64_t* b, int64_t* c, int64_t depth, int64_t width) {
  for (int i = 0; i < kPatch; ++i) {
    uint64_t sums[kPatch] = {};
    for (int64_t k = 0; k < depth; ++k) {
      for (int j = 0; j < kPatch; ++j) sums[j] += static_cast<uint64_t>(a[i * depth + k]) * b[k * width + j];
    }
    for (int j = 0; j < kPatch; ++j) c[i * width + j] = static_cast<int64_t>(sums[j] + c[i * width + j]);
  }
}

/// How large the partial sums of each element get before `c` is added to: its own size, or that of a random walk.
std::vector<double> partial_sum_scales(const std::vector<double>& a, const std::vector<double>& b,
                                       const std::vector<double>& c, int64_t depth, int64_t width) {
  std::vector<double> column_squares(width);
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t j = 0; j < width; ++j) column_squares[j] += b[k * width + j] * b[k * width + j];
  }
  std::vector<double> scales(c.size());
  for (int64_t i = 0; i < static_cast<int64_t>(c.size()) / width; ++i) {
    double mean_square = 0;
    for (int64_t k = 0; k < depth; ++k) mean_square += a[i * depth + k] * a[i * depth + k] / static_cast<double>(depth);
    for (int64_t j = 0; j < width; ++j) {
      scales[i * width + j] = std::max(std::abs(c[i * width + j]), std::sqrt(mean_square * column_squares[j]));
    }
  }
  return scales;
}

}  // namespace

template <class Number>
void GemmUnit::run_in(Matrices<Number>& matrices, Machine& machine, const Step& gemm) {
  const bool clear = machine.integer(gemm.value) != 0;
  const Operand a = place(machine, gemm.boxes[0], gemm.span);
  const Operand b = place(machine, gemm.boxes[1], gemm.span);
  const Operand c = place(machine, gemm.boxes[2], gemm.span);
  const int64_t depth = gemm.transpose_a ? a.rows : a.columns;
  const int64_t height = ir::round_up(c.rows, kPatch);
  const int64_t width = ir::round_up(c.columns, kPatch);

  matrices.a.assign(height * depth, 0);
  matrices.b.assign(depth * width, 0);
  matrices.c.assign(height * width, 0);
  gather(machine, a, gemm.transpose_a, depth, matrices.a, matrices.row);
  gather(machine, b, gemm.transpose_b, width, matrices.b, matrices.row);
  if (!clear) gather(machine, c, false, width, matrices.c, matrices.row);

  Rounding& rounding = machine.rounding();
  std::vector<double> scales;
  if constexpr (std::is_same_v<Number, double>) {
    if (c.type.is_float() && rounding.jitters(Origin::Computed)) {
      rounding.before_gemm(a.type, matrices.a);
      rounding.before_gemm(b.type, matrices.b);
      scales = partial_sum_scales(matrices.a, matrices.b, matrices.c, depth, width);
    }
  }

  machine.spend(500 + (height + width) * depth + height * width, gemm.span);
  for (int64_t i = 0; i < height; i += kPatch) {
    machine.spend(kPatch * width * depth / 5, gemm.span);
    for (int64_t j = 0; j < width; j += kPatch) {
      multiply_patch(&matrices.a[i * depth], &matrices.b[j], &matrices.c[i * width + j], depth, width);
    }
  }

  if constexpr (std::is_same_v<Number, double>) {
    for (size_t n = 0; n < scales.size(); ++n) {
      double& sum = matrices.c[n];
      sum = rounding.after_gemm(a.type, c.type, depth, sum, std::max(scales[n], std::abs(sum)));
    }
  }
  for (int64_t i = 0; i < c.rows; ++i) {
    tensors::encode(c.type, &matrices.c[i * width], c.columns, machine.address(c.buffer, c.origin + i * c.row_stride));
  }
}

void GemmUnit::run(Machine& machine, const Step& gemm) {
  const auto is_float = [&](const Box& box) { return machine.storage(box.buffer).type.is_float(); };
  if (std::any_of(gemm.boxes.begin(), gemm.boxes.end(), is_float)) return run_in(reals_, machine, gemm);
  run_in(integers_, machine, gemm);
}

}  // namespace tw::reference

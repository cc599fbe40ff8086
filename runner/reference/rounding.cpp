#include "runner/reference/rounding.h"

#include <array>
#include <bit>
#include <cmath>

#include "runner/tensors/elements.h"

namespace tw::reference {
namespace {

double nearest(ir::Type type, double value) {
  if (type.bits == 64) return value;
  if (type.bits == 32) return static_cast<float>(value);
  std::array<std::byte, 2> bits{};
  tensors::encode(type, &value, 1, bits.data());
  tensors::decode(type, bits.data(), 1, &value);
  return value;
}

}  // namespace

double Rounding::round_within(double roundoffs, ir::Type type, double value, Origin origin) {
  const double rounded = nearest(type, value);
  if (!jitters(origin) || !std::isfinite(rounded)) return rounded;
  // An exact result is the same everywhere. A float64 is taken to be exact if it has bits to spare.
  if (value == (type.bits == 64 ? nearest(ir::kFloat32, value) : rounded)) return rounded;
  return nearest(type, value + value * roundoffs * tensors::unit_roundoff(type) * random_.symmetric());
}

double Rounding::before_step(double value, Origin origin) {
  if (!jitter_ || origin != Origin::Computed || value == std::trunc(value)) return value;
  return value + 0x1p-8 * random_.symmetric();
}

void Rounding::before_gemm(ir::Type type, std::vector<double>& operand) const {
  if (!uses_tf32(type)) return;
  constexpr uint64_t kKeptBits = ~uint64_t{0} << (52 - 10);
  for (double& value : operand) value = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kKeptBits);
}

double Rounding::after_gemm(ir::Type operand_type, ir::Type sum_type, int64_t depth, double sum, double scale) {
  if (!std::isfinite(sum) || !std::isfinite(scale)) return sum;
  const double roundoff = tensors::unit_roundoff(sum_type);
  // Tensor cores cut float32 sums short instead of rounding them, and those errors all lean toward zero.
  if (sum_type == ir::kFloat32 && (operand_type.is_narrow_float() || uses_tf32(operand_type))) {
    sum -= sum * roundoff * static_cast<double>(depth) / 4;
  }
  // Those for float8 align each group of 32 products and the sum so far to the largest, and keep only 13 bits of each.
  if (operand_type.is_float8() && jitter_ && jitter_->tf32) {
    sum -= sum * 0x1p-13 * static_cast<double>(depth) / 32;
    sum += scale * 0x1p-13 * std::sqrt(static_cast<double>(depth)) * random_.symmetric();
  }
  // No device rounds a 16-bit sum more often than once for each 8 products, or once for each gemm.
  return after_sum(sum_type, sum_type.is_narrow_float() ? (depth + 7) / 8 : depth, sum, scale);
}

double Rounding::after_sum(ir::Type type, int64_t roundings, double sum, double scale) {
  if (!std::isfinite(sum) || !std::isfinite(scale)) return sum;
  return sum + scale * tensors::unit_roundoff(type) * std::sqrt(static_cast<double>(roundings)) * random_.symmetric();
}

}  // namespace tw::reference

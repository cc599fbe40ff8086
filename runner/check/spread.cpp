#include "runner/check/spread.h"

#include <algorithm>
#include <cmath>

#include "runner/tensors/elements.h"

namespace tw::check {
namespace {

/// Up to two significant bits, so that a last-place difference between two math libraries gives the same tolerance.
double coarsened(double value) {
  int exponent = 0;
  const double fraction = std::frexp(std::min(value, 0x1p1000), &exponent);
  return std::ldexp(std::ceil(fraction * 4) / 4, exponent);
}

/// Errors this small come from underflow.
double underflow_error(ir::Type type) {
  if (type.is_float8()) return type == ir::kFloat8E4M3 ? 0x1p-9 : 0x1p-16;
  return type == ir::kFloat16 ? 0x1p-23 : type.bits < 64 ? 0x1p-126 : 0x1p-1022;
}

}  // namespace

Spread::Spread(const tensors::TensorView& exact, const std::vector<int64_t>& sampled)
    : exact_(exact), sampled_(sampled), fits_(1) {
  if (!exact.spec.type.is_float()) return;
  last_place_ = 2 * tensors::unit_roundoff(exact.spec.type);
  for (double extra = last_place_ / 2; extra <= 0x1p-5; extra *= 2) fits_.push_back({.extra_rtol = extra});
}

void Spread::add_run(const tensors::TensorView& jittered) {
  for (const int64_t index : sampled_) {
    const double exact = tensors::get_element(exact_, index);
    const double error = std::abs(tensors::get_element(jittered, index) - exact);
    if (!std::isfinite(error)) continue;
    for (Fit& fit : fits_) {
      const double excess = error - (last_place_ + fit.extra_rtol) * std::abs(exact);
      if (excess <= 0) break;
      fit.atol = std::max(fit.atol, excess);
    }
  }
}

Tolerance Spread::tolerance(double largest) const {
  const ir::Type type = exact_.spec.type;
  if (!type.is_float()) return {.atol = type.is_bool() ? 0 : fits_[0].atol};

  std::vector<double> sizes;
  for (const int64_t index : sampled_) {
    const double size = std::abs(tensors::get_element(exact_, index));
    if (size > 0 && std::isfinite(size)) sizes.push_back(size);
  }
  if (sizes.empty()) sizes.push_back(largest);
  const auto quartile = sizes.begin() + std::ssize(sizes) * 3 / 4;
  std::nth_element(sizes.begin(), quartile, sizes.end());
  const double typical = *quartile;
  const double largest_sampled = *std::max_element(quartile, sizes.end());

  const auto at_typical = [&](const Fit& fit) { return fit.atol + fit.extra_rtol * typical; };
  const Fit& fit = *std::min_element(fits_.begin(), fits_.end(),
                                     [&](const Fit& a, const Fit& b) { return at_typical(a) < at_typical(b); });
  const double rtol = 2 * last_place_ + kMargin * fit.extra_rtol;
  // An absolute error shows only in elements so small that rtol does not cover it. Of those below 1/64 of the typical
  // size a sample holds few, so it cannot vouch for a lower atol.
  const double atol = std::max(kMargin * fit.atol, rtol * typical / 64);
  const double growth = largest > largest_sampled ? largest / largest_sampled : 1;
  return {.rtol = coarsened(rtol), .atol = coarsened(std::max(atol * growth, underflow_error(type)))};
}

}  // namespace tw::check

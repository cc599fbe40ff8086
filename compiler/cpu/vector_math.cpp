#include "compiler/cpu/vector_math.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace tw::cpu {
namespace {

constexpr std::array<std::string_view, 4> kFunctions = {"exp", "exp2", "fabs", "sqrt"};

/// The power is 2^n times a Taylor polynomial of the rest, which leaves a relative error of about 2^-22. A result below
/// 2^-125 is 0, which spares the core its slow path for subnormals.
///
/// Its longest chain of operations bounds a loop's speed. So the terms go in pairs, and a range's ends are mended last.
std::string exponential(bool is_natural) {
  const double unit = is_natural ? 1 : std::numbers::ln2;
  // The polynomial is doubled, so that n may be 128.
  const auto coefficient = [&](int power) {
    return fmt::format("{:.9e}f", 2 * std::pow(unit, power) / std::tgamma(power + 1));
  };
  const auto pair = [&](int power) {
    return fmt::format("({} * rest + {})", coefficient(power + 1), coefficient(power));
  };
  return fmt::format(
      R"(  const V shifted = x{2} + 0x1.8p23f, n = shifted - 0x1.8p23f, rest = {3}, square = rest * rest;
  const V slope = ({4} * square + {5}) * square + {6};
  const V power = (slope * rest + 2.0f) * (V)(((Bits)shifted + 126) << 23);
  const V capped = x > {1}f ? V{{}} + __builtin_inff() : power;
  return x < -{0}f ? V{{}} : capped;
)",
      is_natural ? "86.6" : "125.0", is_natural ? "88.9" : "128.0", is_natural ? " * 1.44269504f" : "",
      is_natural ? "x - n * 0.693145751953125f - n * 1.42860677e-6f" : "x - n", pair(5), pair(3), pair(1));
}

std::string body_of(std::string_view function) {
  if (function == "fabs") return "  return (V)((Bits)x & 0x7fffffff);\n";
  if (function != "sqrt") return exponential(function == "exp");
  return "  for (unsigned i = 0; i < sizeof x / 4; ++i) x[i] = __builtin_sqrtf(x[i]);\n  return x;\n";
}

}  // namespace

bool has_vector_form(std::string_view function) { return std::ranges::count(kFunctions, function) > 0; }

std::string vector_math_function(const std::string& name) {
  for (const int lanes : {2, 4, 8, 16}) {
    for (const std::string_view function : kFunctions) {
      if (name != fmt::format("tw_{}_float32x{}", function, lanes)) continue;
      return fmt::format(R"(template <class V> static inline V {}(V x) {{
  typedef unsigned Bits __attribute__((vector_size({})));
{}}}
)",
                         name, lanes * 4, body_of(function));
    }
  }
  return {};
}

}  // namespace tw::cpu

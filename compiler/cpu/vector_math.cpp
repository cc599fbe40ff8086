#include "compiler/cpu/vector_math.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numbers>
#include <vector>

namespace tw::cpu {
namespace {

// Each text here is the body of a function of a vector `x`. `V` is its type, and `Bits` has as many unsigned lanes.

/// A loop's longest chain of operations bounds its speed, so the terms go in pairs. The lowest comes first.
std::string polynomial(const std::vector<double>& coefficients, std::string_view x, std::string_view square) {
  std::string text;
  for (size_t n = (coefficients.size() + 1) / 2 * 2; n > 0; n -= 2) {
    std::string pair = fmt::format("{:.9e}f", coefficients[n - 2]);
    if (n <= coefficients.size()) pair = fmt::format("({:.9e}f * {} + {})", coefficients[n - 1], x, pair);
    text = text.empty() ? pair : fmt::format("({} * {} + {})", text, square, pair);
  }
  return text;
}

/// Six terms of the Taylor series of `factor * exp(unit * rest)`, from the power `first` on and divided by that.
std::string exponential_series(double factor, double unit, int first) {
  std::vector<double> terms;
  for (int power = first; power < first + 6; ++power)
    terms.push_back(factor * std::pow(unit, power) / std::tgamma(power + 1));
  return polynomial(terms, "rest", "square");
}

/// Takes a whole number `n` of doublings out of an exponent. The low bits of `shifted` hold it too.
std::string doublings(std::string_view x, bool is_natural) {
  return fmt::format(
      "  const V shifted = {0}{1} + 0x1.8p23f, n = shifted - 0x1.8p23f, rest = {0} - {2}, square = rest * rest;\n", x,
      is_natural ? " * 1.44269504f" : "", is_natural ? "n * 0.693145751953125f - n * 1.42860677e-6f" : "n");
}

/// The relative error is about 2^-22. A result below 2^-125 is 0, which spares the core its slow path for subnormals.
/// The series is doubled, so that n may be 128. The range's ends are mended last, off the longest chain.
std::string exponential(bool is_natural) {
  return doublings("x", is_natural) + fmt::format(R"(  const V slope = {2};
  const V power = (slope * rest + 2.0f) * (V)(((Bits)shifted + 126) << 23);
  const V capped = x > {1}f ? V{{}} + __builtin_inff() : power;
  return x < -{0}f ? V{{}} : capped;
)",
                                                  is_natural ? "86.6" : "125.0", is_natural ? "88.9" : "128.0",
                                                  exponential_series(2, is_natural ? 1 : std::numbers::ln2, 1));
}

constexpr const char* kSize = "  const V size = (V)((Bits)x & 0x7fffffff);\n";

std::string with_sign(std::string_view size) {
  return fmt::format("  return (V)((Bits)({}) | ((Bits)x & 0x80000000));\n", size);
}

/// By way of exp(2|x|) - 1, which stays accurate near 0.
std::string hyperbolic_tangent() {
  return kSize + ("  const V twice = size > 10.0f ? V{} + 20.0f : size + size;\n" + doublings("twice", true)) +
         fmt::format(R"(  const V scale = (V)(((Bits)shifted + 127) << 23);
  const V growth = ({} * square + rest) * scale + (scale - 1.0f);
)",
                     exponential_series(1, 1, 2)) +
         with_sign("growth / (growth + 2.0f)");
}

/// The tanh of a polynomial, which is a minimax fit of the relative error up to 4. From there on, the result is 1.
std::string error_function() {
  return fmt::format("  const V area = x * x > 16.0f ? V{{}} + 16.0f : x * x;\n  x *= {};\n",
                     polynomial({1.128379274e+00, 1.027690558e-01, -1.918307866e-04, -6.197846663e-04, 8.763732802e-05,
                                 -5.668475408e-06, 1.418521965e-07},
                                "area", "(area * area)")) +
         hyperbolic_tangent();
}

/// Defines `logarithm`. The argument is 2^n times a number within a factor of sqrt(2) of 1, whose logarithm is the
/// series of 2 atanh(ratio). `unit` is the logarithm of e.
std::string logarithm_of(std::string_view x, double unit, std::string_view correction = "") {
  return fmt::format(
      R"(  const Bits moved = (Bits)({0} < 0x1p-126f ? {0} * 0x1p23f : {0}) + (0x3f800000 - 0x3f3504f3);
  const V n = (V)(moved >> 23 | 0x4b000000) - ({0} < 0x1p-126f ? V{{}} + 150.0f + 0x1p23f : V{{}} + 127.0f + 0x1p23f);
  const V rest = (V)((moved & 0x7fffff) + 0x3f3504f3) - 1.0f, ratio = rest / (rest + 2.0f), square = ratio * ratio;
  const V value = n * {1:.9e}f + ({2} * ratio{3});
  const V outside = {0} == 0.0f ? V{{}} - __builtin_inff() : V{{}} + __builtin_nanf("");
  const V logarithm = {0} < __builtin_inff() ? ({0} > 0.0f ? value : outside) : {0};
)",
      x, unit * std::numbers::ln2,
      polynomial({2 * unit, 2 * unit / 3, 2 * unit / 5, 2 * unit / 7, 2 * unit / 9}, "square", "(square * square)"),
      correction);
}

/// `size` is in terms of `near`, the nearest whole number to |x|, with ties to even.
std::string rounding(std::string_view size) {
  return std::string(kSize) + R"(  const V near = size < 0x1p23f ? size + 0x1p23f - 0x1p23f : size;
  const V down = near > size ? near - 1.0f : near, up = near < size ? near + 1.0f : near;
)" + with_sign(size);
}

const std::map<std::string, std::string, std::less<>>& vector_bodies() {
  static const std::map<std::string, std::string, std::less<>> bodies = {
      {"exp", exponential(true)},
      {"exp2", exponential(false)},
      {"tanh", hyperbolic_tangent()},
      {"erf", error_function()},
      {"log", logarithm_of("x", 1) + "  return logarithm;\n"},
      {"log2", logarithm_of("x", std::numbers::log2e) + "  return logarithm;\n"},
      {"log1p",
       "  const V sum = x + 1.0f;\n" + logarithm_of("sum", 1, " + (x - (sum - 1.0f)) / sum") + with_sign("logarithm")},
      {"nearbyint", rounding("near")},
      {"trunc", rounding("down")},
      {"floor", rounding("x < 0.0f ? up : down")},
      {"ceil", rounding("x < 0.0f ? down : up")},
      {"round", rounding("size - down < 0.5f ? down : up")},
      {"fabs", std::string(kSize) + "  return size;\n"},
      {"sqrt", "  for (unsigned i = 0; i < sizeof x / 4; ++i) x[i] = __builtin_sqrtf(x[i]);\n  return x;\n"},
  };
  return bodies;
}

}  // namespace

bool has_vector_form(std::string_view function) { return vector_bodies().contains(function); }

std::string vector_math_function(const std::string& name) {
  for (const int lanes : {2, 4, 8, 16}) {
    for (const auto& [function, body] : vector_bodies()) {
      if (name != fmt::format("tw_{}_float32x{}", function, lanes)) continue;
      return fmt::format(R"(template <class V> static inline V {}(V x) {{
  typedef unsigned Bits __attribute__((vector_size({})));
{}}}
)",
                         name, lanes * 4, body);
    }
  }
  return {};
}

}  // namespace tw::cpu

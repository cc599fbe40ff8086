#pragma once

#include <array>
#include <string_view>

namespace tw::ir {

struct MathFunction {
  std::string_view name;
  int arity;
};

/// The pure functions that every device has, under their names in C. Operands and result have one float type.
/// Narrow floats compute in float32 and round once. The language spells the rest (rsqrt, sigmoid) in terms of these.
inline constexpr auto kMathFunctions = std::to_array<MathFunction>(
    {{"exp", 1},   {"exp2", 1},  {"exp10", 1}, {"log", 1},       {"log2", 1},  {"log10", 1}, {"log1p", 1},
     {"sqrt", 1},  {"fabs", 1},  {"sin", 1},   {"cos", 1},       {"tan", 1},   {"asin", 1},  {"acos", 1},
     {"atan", 1},  {"sinh", 1},  {"cosh", 1},  {"tanh", 1},      {"asinh", 1}, {"acosh", 1}, {"atanh", 1},
     {"erf", 1},   {"floor", 1}, {"ceil", 1},  {"nearbyint", 1}, {"trunc", 1}, {"round", 1}, {"pow", 2},
     {"atan2", 2}, {"hypot", 2}, {"fmod", 2},  {"copysign", 2}});

constexpr bool is_math_function(std::string_view name) {
  for (const MathFunction& function : kMathFunctions) {
    if (function.name == name) return true;
  }
  return false;
}

}  // namespace tw::ir

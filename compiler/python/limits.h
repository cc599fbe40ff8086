#pragma once

#include <cstdint>

// What reading one kernel may take. The depths are chosen to fit a thread's stack of 8 MiB in any build.
namespace tw::python {

inline constexpr int kMaxTokens = 1'000'000;  ///< In one file.
inline constexpr int kMaxNameBytes = 1000;    ///< So that looking one up is one step.
inline constexpr int kMaxNesting = 200;       ///< Of brackets, blocks and prefix operators.
inline constexpr int kMaxTreeHeight = 1000;   ///< Also counts chains such as `a + b + c`.
inline constexpr int kMaxCallDepth = 200;
inline constexpr int kMaxEvaluationDepth = 1500;  ///< Statements, expressions and containers, across calls.
inline constexpr int64_t kMaxSteps = 10'000'000;
inline constexpr int64_t kMaxHeapBytes = int64_t{128} << 20;

}  // namespace tw::python

#pragma once

#include <array>
#include <string_view>

#include "compiler/ir/stmt.h"

// The calls that every device has, beside those of math.h.
namespace tw::ir {

/// The bits of its one operand, as another type of the same width. Neither type is bool.
inline constexpr std::string_view kReinterpret = "reinterpret";
/// How many bits of an integer are set, and how many zeros lead them. The result is an int32.
inline constexpr std::string_view kPopCount = "popcount";
inline constexpr std::string_view kLeadingZeros = "clz";

/// Each takes the address of an element in a tensor or a shared buffer, a value of its type, and a constant bool that
/// says whether the thread's other accesses must stay on their side of it. It gives what the element held, or 0 outside
/// a tensor, and stands only as the whole value of a Let or an Evaluate.
inline constexpr std::array<std::string_view, 5> kAtomics = {"atomic_add", "atomic_min", "atomic_max", "atomic_or",
                                                             "atomic_exchange"};

bool is_call(const Expr& expr, std::string_view name);
bool is_atomic(const Expr& expr);
/// The atomic call that this very statement makes; null if it makes none.
Expr atomic_of(const Stmt& stmt);
/// What an atomic call leaves in an element that held `old`.
Expr atomic_result(const Expr& atomic, const Expr& old);

Expr reinterpret(Type type, const Expr& value, const Span& span);

}  // namespace tw::ir

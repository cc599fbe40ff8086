#pragma once

#include <string>

#include "compiler/ir/stmt.h"

// The statements of the core dialect that report from a running kernel.
namespace tw::ir {

/// Stops the kernel, as an assert has failed.
struct Trap {
  static constexpr std::string_view kind = "Trap";
  std::string message;
  Span stack;  ///< The assert's place in the kernel, whatever becomes of the statement's span; null to report none.

  static void parts(auto& /*self*/, auto& /*each*/) {}
};

/// "Device assert failed: MESSAGE", and a line for each frame of the stack.
std::string report_of(const Trap& trap);

/// Prints one line: `texts`, with one of `values` between each two. These are scalars, and no narrow floats.
struct Print {
  static constexpr std::string_view kind = "Print";
  std::vector<std::string> texts;
  std::vector<Expr> values;
  /// On a GPU, the one thread of the block that prints. If there is none, every thread that gets here does.
  std::optional<int64_t> thread;

  static void parts(auto& self, auto& each) { each(self.values); }
};

/// `print` with its line starting "block (X, Y) thread T: ".
Print with_origin(const Print& print, const std::vector<Expr>& block, const Expr& thread);

/// How many significant digits of a float are printed: enough to tell any two apart.
inline int printed_digits(Type type) { return type.bits == 64 ? 17 : 9; }

}  // namespace tw::ir

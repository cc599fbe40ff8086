#pragma once

#include <functional>
#include <string>

#include "compiler/ir/stmt.h"

namespace tw::passes {

/// What a target does with an atomic call. Its prelude has `tw_compare_exchange` and `tw_fence`.
struct AtomicUnit {
  /// The function of the prelude, on the address and the value, that does it at once; empty if there is none. Where the
  /// old value is not `wanted`, that function gives nothing.
  std::function<std::string(const ir::Expr& atomic, bool wanted)> instruction;
  /// Whether one thread runs a whole block, so that its tiles need no atomics.
  bool is_alone = false;
};

/// Replaces each atomic call by an instruction or a loop of compare-and-exchange, under the guard of its tensor.
ir::Stmt lower_atomics(const ir::Stmt& stmt, const AtomicUnit& unit);

}  // namespace tw::passes

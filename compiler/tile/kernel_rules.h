#pragma once

#include "compiler/ir/verifier.h"

namespace tw::tile {

/// Checks that a module is a kernel as the language could have built it, which is what the passes and the interpreter
/// take: it passes the common and the execution checks, holds nothing that only passes make, and keeps to the
/// language's limits. It may hold blocks. Throws ir::InvalidIr, or Error if inlining would make it too large.
void verify_kernel(const ir::Module& module);

/// A module that passes the common checks, with each block replaced by bindings of its axes and by its body.
ir::Module without_blocks(ir::Module module);

}  // namespace tw::tile

#pragma once

#include "compiler/ir/printer.h"

namespace tw::ir {

/// `module` with every function, statement, expression and buffer at its line of `listing`, which is the module's own
/// and is saved at `path`. A variable or a buffer is at the line that binds it.
Module relocate(Module module, const Listing& listing, const std::string& path);

}  // namespace tw::ir

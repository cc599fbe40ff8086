#pragma once

#include "compiler/ir/stmt.h"

// Both functions take a module that passes the verifier, and throw Error if the result would be too large or too deep.
namespace tw::ir {

/// Replaces each Invoke of a private function whose body is core IR by that body, and drops the private functions that
/// nothing invokes any more. A function of another dialect stays, to be lowered first.
Module inline_private_functions(Module module);

/// All that a run of the entry does, as one function with no Invoke: for what analyses or interprets a kernel.
Function whole_program(const Module& module);

}  // namespace tw::ir

#pragma once

#include "compiler/emit/program.h"
#include "compiler/passes/pass.h"

namespace tw::cpu {

/// The passes from the tile dialect to what `print` takes, in order.
const std::vector<passes::Pass>& pass_list();

/// C++ that includes no header, for GCC and Clang.
Program print(const ir::Module& module, bool line_directives = false);

/// Adds the register-blocked micro-kernels.
void register_intrinsics(tile::IntrinRegistry& registry);

}  // namespace tw::cpu

#pragma once

#include "compiler/emit/program.h"
#include "compiler/passes/pass.h"

namespace tw::cuda {

/// The passes from the tile dialect to what `print` takes, in order.
const std::vector<passes::Pass>& pass_list();

/// CUDA C++ that includes no header, for NVRTC.
Program print(const ir::Module& module, bool line_directives = false);

/// Adds the mma.sync, ldmatrix and wgmma instructions.
void register_intrinsics(tile::IntrinRegistry& registry);

}  // namespace tw::cuda

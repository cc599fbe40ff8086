#pragma once

#include <string>

#include "compiler/ir/stmt.h"
#include "compiler/target/target.h"

namespace tw::tuner {

/// A formula that a kernel's time should be in proportion to, as its run-time sizes change: for each launch, the waves
/// of blocks times the trips of a middle block's loops. So it counts processors that are left idle, and padding, unless
/// a CPU's gemm skips that.
std::string work_formula(const ir::Module& traced, const Target& target);

}  // namespace tw::tuner

#pragma once

#include <cstdint>
#include <optional>

#include "compiler/ir/stmt.h"

namespace tw::reference {

/// The multiplications and additions of a kernel's gemms, less those on the padding of ragged tiles: 2MNK for a GEMM,
/// whatever its tiles. Nothing if there is no gemm, or if the count depends on the tensors' contents.
/// It visits every tile operation of every block but no element, so call it once a problem.
std::optional<int64_t> count_flops(const ir::Function& function);

}  // namespace tw::reference

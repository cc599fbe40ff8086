#pragma once

#include <unordered_map>

#include "compiler/ir/stmt.h"

namespace tw::cpu {

/// How often the code names each buffer, other than to allocate or annotate it.
std::unordered_map<ir::Buffer, int> mentions_in(const ir::Stmt& stmt);

}  // namespace tw::cpu

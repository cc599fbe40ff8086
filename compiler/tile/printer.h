#pragma once

#include <string>

#include "compiler/ir/stmt.h"

namespace tw::tile {

/// IR of either dialect as indented text.
std::string to_text(const ir::Module& module);
std::string to_text(const ir::Stmt& stmt);

}  // namespace tw::tile

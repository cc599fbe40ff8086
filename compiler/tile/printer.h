#pragma once

#include <string>

#include "compiler/ir/printer.h"

namespace tw::tile {

/// IR of either dialect as indented text.
std::string to_text(const ir::Module& module);
std::string to_text(const ir::Stmt& stmt);
ir::Listing to_listing(const ir::Module& module);

}  // namespace tw::tile

#pragma once

#include "compiler/tile/elementwise.h"

// Released under these names too.
namespace tw::passes {

using tile::copy_loop;
using tile::store_loop;

}  // namespace tw::passes

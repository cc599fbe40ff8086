#pragma once

#include <string>
#include <vector>

#include "compiler/ir/stmt.h"
#include "compiler/language/tracer.h"

// Watched arguments as run-time sizes. The front end works on their values, and the formulas that those carry then
// take their places in the IR.
namespace tw::language {

/// What device code makes of a watched integer: its formula if the sizes are given at run time, or else its value.
ir::Expr watched_expr(Interpreter& py, Value value);

/// A size in a tensor's shape or a grid, which stays free to follow its formula.
int64_t free_extent(Interpreter& py, Value value, std::string_view role);

/// The traced module with its tensors' shapes in run-time sizes, as one function.
ir::Module with_run_time_sizes(Tracer& tracer, const ir::Module& module);

}  // namespace tw::language

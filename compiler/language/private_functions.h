#pragma once

#include <deque>

#include "compiler/language/tracer.h"

namespace tw::language {

/// The private functions that a kernel calls, directly or not.
struct Callees {
  std::deque<ir::Function> functions;  ///< Each stands before all that invoke it.
  /// Each function is traced once for a role. It is null until that has ended.
  std::map<std::pair<const python::Function*, KernelState::Role>, const ir::Function*> traced;
  std::map<std::string, int> uses_of_names;
};

}  // namespace tw::language

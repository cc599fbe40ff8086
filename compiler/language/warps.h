#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// What `T.attr(...)` gives, to stand after `with`.
struct Attribute final : Object {
  explicit Attribute(Value reducer) : reducer(reducer) {}

  std::string type_name() const override { return "T.attr"; }

  Value reducer;  ///< The function of a T.comm_reducer; None for any other attribute, which is a hint.
};

/// The indices of a T.Kernel's threads and blocks, and the operations by which its threads exchange values.
std::span<const Builtin> warp_names();

}  // namespace tw::language

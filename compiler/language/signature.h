#pragma once

#include <set>

#include "compiler/language/kernel.h"
#include "compiler/language/tracer.h"

// What can be told of a kernel function without running it.
namespace tw::language {

struct Signature {
  bool is_eager = false;
  std::set<std::string> tensors;      ///< The parameters of an eager function that are tensors.
  std::vector<Parameter> parameters;  ///< The others, then the sizes and scalars that its code names.
  size_t own_parameters = 0;          ///< How many of `parameters` are the function's.
};

/// `is_prim_func` says that the function's own parameters are run-time ones.
Signature signature_of(Interpreter& py, const python::Function& function, bool is_prim_func);

/// The name of the builtin that `f`, `f(...)` or `f[...]` is headed by, such as "T.Tensor". A tensor type counts as
/// "T.Tensor", a dtype as "dtype", and a T name that we lack as "unsupported". Empty for anything else. Only the head
/// is evaluated.
std::string head_name(Interpreter& py, const Node& node);

/// The names of the kernel functions that the current frame's module defines; the private ones only if it has no other.
std::vector<std::string> kernel_names(Interpreter& py);

}  // namespace tw::language

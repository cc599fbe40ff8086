#include "compiler/python/opaque.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/classes.h"
#include "compiler/python/containers.h"
#include "compiler/python/interpreter.h"

namespace tw::python {

void Opaque::require_known(Interpreter& py) const {
  py.fail(fmt::format("this depends on '{}', which is not supported while compiling", path_),
          global_.empty() ? "" : fmt::format("host code is never run; give the value with --global {}=VALUE", global_));
}

std::optional<Value> Opaque::attribute(Interpreter& py, const std::string& name) {
  return derived_ ? derive(py) : py.library(path_ + "." + name);
}

Value Opaque::call(Interpreter& py, const CallArguments& arguments) {
  Opaque* result = derive(py);
  result->may_have_mutated_ =
      !path_.starts_with("logging.") && std::ranges::any_of(arguments.positional, [](Value value) {
        return value.as<Table>() || value.as<UserObject>() || (value.as<Sequence>() && !value.as<Sequence>()->is_tuple);
      });
  return result;
}

Opaque* Opaque::derive(Interpreter& py) const {
  py.reserve(path_.size(), 1);
  auto* result = py.make<Opaque>(path_, true);
  result->global_ = global_;
  return result;
}

Opaque* Opaque::read_from(Interpreter& py, std::string_view global) {
  if (!derived_) return this;
  Opaque* result = derive(py);
  result->global_ = global;
  return result;
}

}  // namespace tw::python

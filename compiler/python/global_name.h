#pragma once

#include "compiler/python/value.h"

namespace tw::python {

struct Module;

/// What a `global` statement binds in a function's scope. Reads and writes go through it to the module.
class GlobalName final : public Object {
 public:
  GlobalName(Module& module, const std::string& name) : module_(module), name_(name) {}

  std::string type_name() const override { return "global name"; }
  Value resolve(Interpreter& py) override;
  void assign(Interpreter& py, Value value);

 private:
  Module& module_;
  const std::string& name_;
};

}  // namespace tw::python

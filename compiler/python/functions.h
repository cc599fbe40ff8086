#pragma once

#include <span>

#include "compiler/python/value.h"

namespace tw::python {

struct Module;
struct Scope;

/// A `def` or a lambda.
struct Function final : Object {
  Function(const Node& node, Module& module, Scope* closure) : node(node), module(module), closure(closure) {}

  std::string type_name() const override { return "function"; }
  std::optional<Value> attribute(Interpreter& py, const std::string& name) override;
  Value call(Interpreter& py, const CallArguments& arguments) override;

  const std::vector<const Node*>& parameters() const { return node[0].children; }
  /// The value of each parameter in a call.
  std::vector<Value> match(Interpreter& py, const CallArguments& arguments) const;

  const Node& node;
  Module& module;
  Scope* closure;
  std::vector<std::optional<Value>> defaults;  ///< One for each parameter.
  bool traced = false;                         ///< A lambda follows the rules of the body that holds it.
};

class Call;

/// A function written in C++.
struct Builtin {
  std::string_view name;
  /// Names apart by spaces. `x?` is optional, `*x` takes the other positional arguments, and `**` any other keywords.
  /// The names after `*x` or `*` are passed by keyword only.
  std::string_view parameters;
  Value (*run)(Call& call);
};

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name);

/// A Builtin as a value; for a method, with its object.
struct Native : Object {
  Native(const Builtin& builtin, std::string_view prefix, Value self = {})
      : builtin(builtin), name(std::string(prefix).append(builtin.name)), self(self) {}

  std::string type_name() const override { return "function"; }
  std::string repr() const override { return name; }
  Value call(Interpreter& py, const CallArguments& arguments) override;

  Builtin builtin;
  std::string name;  ///< As messages write it.
  Value self;
};

/// The arguments of a call to a Builtin, matched to its parameters.
class Call {
 public:
  Call(Interpreter& py, const Native& callee, const CallArguments& arguments);

  bool has(std::string_view parameter) const;
  /// None for an optional argument that is left out.
  Value operator[](std::string_view parameter) const;
  // These check the type. The fallback stands in for None.
  int64_t integer(std::string_view parameter, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view parameter) const;
  const std::string& text(std::string_view parameter) const;
  bool flag(std::string_view parameter, bool fallback = false) const;
  /// "'x' of f", for messages.
  std::string role(std::string_view parameter) const;

  Interpreter& py;
  const Native& callee;
  CallArguments rest;  ///< What `*x` and `**` took.

 private:
  std::vector<std::pair<std::string_view, Value>> named_;
};

}  // namespace tw::python

#pragma once

#include <map>

#include "compiler/python/functions.h"

namespace tw::python {

/// A class of the user's, or an instance of one. Each looks for the attributes that it lacks in its `parent`.
struct UserObject final : Object {
  UserObject(const Node& definition, UserObject* parent, bool is_class)
      : definition(definition), parent(parent), is_class(is_class) {}

  std::string type_name() const override { return is_class ? "type" : definition.text + " object"; }
  std::string repr() const override { return is_class ? "<class '" + definition.text + "'>" : Object::repr(); }
  std::optional<Value> attribute(Interpreter& py, const std::string& name) override;
  Value call(Interpreter& py, const CallArguments& arguments) override;
  void set_attribute(Interpreter& py, std::string_view name, Value value);

  const Node& definition;
  UserObject* parent;  ///< The base of a class, or the class of an instance.
  bool is_class;
  std::map<std::string_view, Value> attributes;
  std::optional<std::vector<std::string_view>> fields;  ///< Of a dataclass, with those of its bases.
};

/// Runs a `class` statement, and returns the class before its decorators.
Value make_class(Interpreter& py, const Node& definition);

/// The fields of an instance of a dataclass, by name; nothing for any other value.
std::optional<CallArguments> fields_of(Interpreter& py, Value value);

/// `staticmethod`, `super`, `dataclasses.dataclass` and their like; else null.
const Builtin* find_class_function(std::string_view path);

}  // namespace tw::python

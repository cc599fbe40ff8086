#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/python/syntax.h"

namespace tw::python {

class Interpreter;
class Object;

/// A Python value. Strings and objects belong to the interpreter or the syntax tree, so copies are free, and cycles
/// cannot leak.
class Value {
 public:
  Value() = default;  ///< None.
  Value(bool value) : held_(value) {}
  Value(int value) : held_(int64_t{value}) {}
  Value(int64_t value) : held_(value) {}
  Value(double value) : held_(value) {}
  Value(const std::string* text) : held_(text) {}
  Value(Object* object) : held_(object) {}
  Value(const void*) = delete;

  bool is_none() const { return std::holds_alternative<std::monostate>(held_); }
  bool is_bool() const { return std::holds_alternative<bool>(held_); }
  bool is_float() const { return std::holds_alternative<double>(held_); }
  /// Of an int or a bool.
  std::optional<int64_t> integer() const;
  /// Of any number.
  std::optional<double> real() const;
  /// Of a string, or of an object that is one; else null.
  const std::string* text() const;
  Object* object() const;
  template <class Class>
  Class* as() const {
    return dynamic_cast<Class*>(object());
  }

  std::string type_name() const;
  /// Python's `is`. Equal numbers and strings are identical.
  bool is(const Value& other) const;

  /// How this int or bool follows from the arguments that are watched (see watch.h); null if it does not.
  const std::string* formula() const { return formula_; }
  Value with_formula(const std::string* formula) const {
    Value copy = *this;
    copy.formula_ = formula;
    return copy;
  }

 private:
  std::variant<std::monostate, bool, int64_t, double, const std::string*, Object*> held_;
  const std::string* formula_ = nullptr;
};

struct CallArguments {
  std::vector<Value> positional;
  std::vector<std::pair<std::string_view, Value>> keywords;
};

/// A value of any other type. By default, it supports nothing.
class Object {
 public:
  virtual ~Object() = default;

  virtual std::string type_name() const = 0;
  virtual std::string repr() const { return "<" + type_name() + ">"; }
  /// The string that it stands for, if any.
  virtual const std::string* text() const { return nullptr; }
  /// The integer that it stands for, if any.
  virtual std::optional<int64_t> index() const { return std::nullopt; }
  /// What a name that is bound to it reads as.
  virtual Value resolve(Interpreter& /*py*/) { return this; }
  /// Throws if it stands for a value that cannot be known.
  virtual void require_known(Interpreter& /*py*/) const {}
  virtual bool truth(Interpreter& py) const;
  virtual std::optional<Value> attribute(Interpreter& /*py*/, const std::string& /*name*/) { return std::nullopt; }
  virtual Value item(Interpreter& py, Value index);
  virtual void set_item(Interpreter& py, Value index, Value value);
  virtual Value call(Interpreter& py, const CallArguments& arguments);
  /// Whether its keyword arguments are passed unevaluated, for `Interpreter::resolve`.
  virtual bool defers_keywords() const { return false; }
  /// It is one of the operands. A unary operator has None on the right.
  virtual std::optional<Value> operate(Interpreter& /*py*/, Operator /*op*/, Value /*left*/, Value /*right*/) {
    return std::nullopt;
  }
};

}  // namespace tw::python

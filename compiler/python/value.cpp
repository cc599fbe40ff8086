#include "compiler/python/value.h"

#include "compiler/python/interpreter.h"

namespace tw::python {

std::optional<int64_t> Value::integer() const {
  if (const auto* number = std::get_if<int64_t>(&held_)) return *number;
  if (const auto* flag = std::get_if<bool>(&held_)) return *flag ? 1 : 0;
  return std::nullopt;
}

std::optional<double> Value::real() const {
  if (const auto* number = std::get_if<double>(&held_)) return *number;
  return integer();
}

const std::string* Value::text() const {
  if (const auto* string = std::get_if<const std::string*>(&held_)) return *string;
  return object() ? object()->text() : nullptr;
}

Object* Value::object() const {
  const auto* pointer = std::get_if<Object*>(&held_);
  return pointer ? *pointer : nullptr;
}

std::string Value::type_name() const {
  if (object()) return object()->type_name();
  return is_none() ? "None" : is_bool() ? "bool" : is_float() ? "float" : integer() ? "int" : "str";
}

bool Value::is(const Value& other) const {
  return text() && other.text() ? *text() == *other.text() : held_ == other.held_;
}

bool Object::truth(Interpreter& py) const {
  require_known(py);
  return true;
}

Value Object::item(Interpreter& py, Value /*index*/) { py.mismatch(this, "a value that can be indexed"); }

void Object::set_item(Interpreter& py, Value /*index*/, Value /*value*/) {
  py.mismatch(this, "a value whose items can be assigned");
}

Value Object::call(Interpreter& py, const CallArguments& /*arguments*/) { py.mismatch(this, "a function"); }

}  // namespace tw::python

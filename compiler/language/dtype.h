#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// What a buffer holds.
struct Element {
  ir::Type type;
  Nibble nibble = Nibble::None;
};

/// A dtype, which is also its name as a string.
class DType final : public Object {
 public:
  DType(std::string name, int bits, std::optional<ir::Type> type) : name_(std::move(name)), bits_(bits), type_(type) {}

  std::string type_name() const override { return "T.dtype"; }
  const std::string* text() const override { return &name_; }
  std::optional<Value> attribute(Interpreter& py, const std::string& name) override;
  /// Casts.
  Value call(Interpreter& py, const python::CallArguments& arguments) override;

  /// Fails for a dtype that may be named but not used.
  ir::Type type(Interpreter& py) const;
  /// The same, but for the 4-bit dtypes, which only buffers can have.
  Element element(Interpreter& py) const;

 private:
  std::string name_;
  int bits_;
  std::optional<ir::Type> type_;
};

/// The dtype of that full or short name; null if there is none.
DType* find_dtype(Interpreter& py, std::string_view name);
std::vector<std::string> dtype_names();

/// The dtype that any spelling stands for. `role` names it in the error.
DType& dtype_of(Interpreter& py, Value spelling, std::string_view role);
/// The type that an argument spells, or float32 if it is left out.
ir::Type type_argument(Call& call, std::string_view parameter = "dtype");
Element element_argument(Call& call);
Value dtype_value(Interpreter& py, ir::Type type);
Value dtype_value(Interpreter& py, const Element& element);

/// A user's argument as a value. A string that names a dtype becomes that dtype.
Value argument_value(Interpreter& py, const python::Literal& literal);

}  // namespace tw::language

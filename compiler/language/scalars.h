#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// What exists only on the device, and dies with the block that made it.
struct DeviceValue : Object {
  virtual bool is_live(Interpreter& py) const = 0;
};

/// How the name of a device number's type begins.
inline constexpr const char* kDeviceNumber = "a device ";

/// A number on the device. One that is a constant also serves as a static value.
struct DeviceScalar : DeviceValue {
  virtual ir::Type type() const = 0;
  virtual ir::Expr read(Interpreter& py) const = 0;

  std::string type_name() const override { return kDeviceNumber + ir::to_string(type()); }
  bool truth(Interpreter& py) const override;
  std::optional<Value> attribute(Interpreter& py, const std::string& name) override;
  std::optional<Value> operate(Interpreter& py, python::Operator op, Value left, Value right) override;
};

/// It dies with `block`, even if it is a constant.
Value scalar(Interpreter& py, const ir::Expr& expr, size_t block = 0);

/// Whether it is a static or a device number.
bool is_number(Value value);

/// A number as an expression. A static int becomes an int32 or int64, and a static float a float32.
ir::Expr expr_of(Interpreter& py, Value value);
ir::Expr expr_of(Interpreter& py, Value value, ir::Type type);
/// An integer as an int32 or int64. `role` names it in the error.
ir::Expr index_of(Interpreter& py, Value value, std::string_view role);

ir::Type common_type(ir::Type a, ir::Type b);
/// Two numbers in their common type.
std::pair<ir::Expr, ir::Expr> unified(Interpreter& py, Value a, Value b);

/// A binary operation of the IR on any two numbers, under the language's rules for types.
Value combine(Interpreter& py, ir::Op op, Value left, Value right);
Value select(Interpreter& py, const ir::Expr& condition, Value then, Value otherwise);
/// The ceiling of the quotient of two integers of one type.
ir::Expr ceiling_quotient(const ir::Expr& dividend, const ir::Expr& divisor, const Span& span);

}  // namespace tw::language

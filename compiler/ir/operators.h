#pragma once

#include <string_view>

#include "compiler/ir/expr.h"

namespace tw::ir {

/// How an operation is written between or before its operands. The symbols and their binding are C's, with Python's
/// `//` for floor division and `%%` for its remainder.
struct Operator {
  std::string_view symbol;  ///< Empty if the operation has none.
  int binding;              ///< Higher binds tighter.
};

inline constexpr int kUnaryBinding = 11;

constexpr Operator operator_of(Op op) {
  switch (op) {
    case Op::Neg: return {"-", kUnaryBinding};
    case Op::Not: return {"!", kUnaryBinding};
    case Op::BitNot: return {"~", kUnaryBinding};
    case Op::Mul: return {"*", 10};
    case Op::Div: return {"/", 10};
    case Op::Mod: return {"%", 10};
    case Op::FloorDiv: return {"//", 10};
    case Op::FloorMod: return {"%%", 10};
    case Op::Add: return {"+", 9};
    case Op::Sub: return {"-", 9};
    case Op::Shl: return {"<<", 8};
    case Op::Shr: return {">>", 8};
    case Op::Lt: return {"<", 7};
    case Op::Le: return {"<=", 7};
    case Op::Eq: return {"==", 6};
    case Op::Ne: return {"!=", 6};
    case Op::BitAnd: return {"&", 5};
    case Op::BitXor: return {"^", 4};
    case Op::BitOr: return {"|", 3};
    case Op::And: return {"&&", 2};
    case Op::Or: return {"||", 1};
    default: return {"", kUnaryBinding + 1};
  }
}

/// Whether operand `position` of `parent` needs parentheses. Operands of shifts and bitwise operations get them even
/// where C needs none, since few readers know that part of its table.
inline bool needs_parentheses(Op parent, size_t position, Op operand) {
  const int outer = operator_of(parent).binding;
  const int inner = operator_of(operand).binding;
  const bool bitwise = outer == operator_of(Op::Shl).binding ||
                       (outer <= operator_of(Op::BitAnd).binding && outer >= operator_of(Op::BitOr).binding);
  if (bitwise && inner < kUnaryBinding) return true;
  return inner < outer || (inner == outer && (position > 0 || outer == kUnaryBinding));
}

}  // namespace tw::ir

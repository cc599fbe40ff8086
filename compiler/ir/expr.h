#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/type.h"
#include "compiler/source/span.h"

namespace tw::ir {

struct ExprNode;
struct BufferNode;

/// An immutable expression. `==` compares identity, which is how variables are told apart; see also `equal`.
class Expr {
 public:
  Expr() = default;
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}

  const ExprNode* get() const { return node_.get(); }
  const ExprNode* operator->() const { return node_.get(); }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr&) const = default;

 private:
  std::shared_ptr<const ExprNode> node_;
};

/// Hashes expressions for a map whose keys are variables.
struct ByIdentity {
  size_t operator()(const Expr& expr) const { return std::hash<const ExprNode*>()(expr.get()); }
};

/// Storage with a shape, known by its identity. An access has an index for each axis or, once layouts are applied,
/// one offset in elements.
using Buffer = std::shared_ptr<const BufferNode>;

enum class Scope : uint8_t {
  Global,    ///< A tensor. Out of bounds, a load gives 0 and a store is dropped, until a pass spells that out.
  Shared,    ///< One for each block.
  Fragment,  ///< One for each block, spread over its threads' registers.
  Local,     ///< One for each thread.
};

struct BufferNode {
  std::string name;
  Type type;
  std::vector<Expr> shape;
  Scope scope = Scope::Global;
  Span span;
};

/// Both operands of a binary operation have one type; whoever builds it inserts the casts.
enum class Op : uint8_t {
  Int,    ///< `int_value`; bools too.
  Float,  ///< `float_value`, already rounded to the type.
  Var,    ///< `name`.
  Cast,   ///< Floats round to nearest even, and truncate to integers; integers wrap; to bool is `!= 0`.
  Neg,
  Not,
  BitNot,
  Add,
  Sub,
  Mul,
  Div,  ///< Of floats, or of integers toward zero.
  Mod,  ///< The remainder of integer Div.
  FloorDiv,
  FloorMod,
  Min,
  Max,
  BitAnd,  ///< The bitwise operations take integers; bools use And, Or, Ne and Not.
  BitOr,
  BitXor,
  Shl,
  Shr,
  And,  ///< Evaluates its second operand only if needed, as does Or.
  Or,
  Eq,
  Ne,
  Lt,
  Le,
  Select,     ///< (condition, then, otherwise); evaluates only the chosen arm.
  Load,       ///< `buffer` at `args`. A vector type reads the elements that lie from there on in memory.
  Address,    ///< Of `buffer` at `args`.
  Call,       ///< `name` is in math.h or calls.h, or a function of the target's prelude.
  Broadcast,  ///< A vector of one scalar.
  Pack,       ///< A vector of its scalar operands.
  Extract,    ///< Lane `int_value` of a vector.
};

struct ExprNode {
  Op op = Op::Int;
  Type type;
  std::vector<Expr> args;
  int64_t int_value = 0;
  double float_value = 0;
  std::string name;
  Buffer buffer;
  Span span;
};

Expr int_constant(int64_t value, Type type, Span span);
Expr float_constant(double value, Type type, Span span);
/// `value` in any type, vectors included.
Expr constant(double value, Type type, const Span& span);
/// An int32, or an int64 if it does not fit.
Expr index_constant(int64_t value, Span span);
Expr variable(std::string name, Type type, Span span);

// These fold constants and identities. Without a span, the result takes that of an operand.
Expr cast(Type type, const Expr& value, const Span& span = {});
Expr unary(Op op, const Expr& value, const Span& span = {});
Expr binary(Op op, const Expr& a, const Expr& b, const Span& span = {});
Expr select(const Expr& condition, const Expr& then, const Expr& otherwise, const Span& span = {});
Expr broadcast(const Expr& value, int lanes);
Expr pack(std::vector<Expr> lanes);
Expr extract(const Expr& vector, int lane);

Expr load(Buffer buffer, std::vector<Expr> indices, Span span, int lanes = 1);
Expr address(Buffer buffer, std::vector<Expr> indices, Span span);
Expr call(Type type, std::string name, std::vector<Expr> args, Span span);

/// `expr` with other operands, folded again. Its type follows theirs where they decide it.
Expr with_args(const Expr& expr, std::vector<Expr> args);

// Arithmetic for passes. An int32 beside an int64 is widened. `/` and `%` are the floor forms.
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr operator+(const Expr& a, int64_t b);
Expr operator-(const Expr& a, int64_t b);
Expr operator*(const Expr& a, int64_t b);
Expr operator/(const Expr& a, int64_t b);
Expr operator%(const Expr& a, int64_t b);
Expr less(const Expr& a, const Expr& b);
Expr less(const Expr& a, int64_t b);
Expr equals(const Expr& a, int64_t b);
Expr both(const Expr& a, const Expr& b);
/// Whether each index is within the buffer's shape.
Expr in_bounds(const Buffer& buffer, const std::vector<Expr>& indices);

std::optional<int64_t> as_int(const Expr& expr);
bool is_int(const Expr& expr, int64_t value);
bool is_comparison(Op op);

/// Whether two expressions have one structure, over the same variables and buffers.
bool equal(const Expr& a, const Expr& b);

Buffer make_buffer(std::string name, Type type, const std::vector<int64_t>& shape, Scope scope, const Span& span);
/// Throws Error if the buffer's shape is not static.
std::vector<int64_t> static_shape(const Buffer& buffer);
int64_t element_count(const Buffer& buffer);
int64_t byte_size(const Buffer& buffer);

}  // namespace tw::ir

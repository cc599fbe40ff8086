#pragma once

#include <initializer_list>

#include "runner/emulator/memory.h"
#include "runner/emulator/numbers.h"
#include "runner/emulator/syntax.h"

namespace tw::emulator {

/// Gives each register, constant and special register of a module its row.
class Rows {
 public:
  Rows(const Syntax& syntax, Program& program) : syntax_(syntax), program_(program) {}

  /// Null if the scope has no such name.
  const Symbol* find(std::string_view name, size_t scope) const;

  Reg constant(uint64_t value);
  /// A register that the PTX does not declare, such as the carry flag.
  Reg hidden(const std::string& name);
  /// For a register, or a variable's address. Nothing if the name is neither.
  std::optional<Reg> named(std::string_view name, size_t scope);

 private:
  Reg add(uint64_t first_value);
  Reg preset(const std::string& name, const std::function<uint64_t(const Warp&, int)>& value);

  const Syntax& syntax_;
  Program& program_;
  std::map<uint64_t, Reg> constants_;
  std::map<std::pair<const Symbol*, std::string>, Reg> named_;
};

/// `[base + offset]`.
struct Address {
  Reg base;
  uint64_t offset;
  uint64_t mask;  ///< Of the base's width.

  uint64_t of(Warp& warp, int lane) const { return (warp[base][lane] + offset) & mask; }
};

struct Condition {
  Reg reg;
  bool negated;

  Lanes among(Warp& warp, Lanes lanes) const { return where(warp[reg], lanes, negated); }
};

/// Takes one statement apart. A modifier that nothing takes makes the instruction unknown, as does a missing operand.
class Decoder {
 public:
  Decoder(const Statement& statement, size_t name_length, Instruction& instruction, const Syntax& syntax, Rows& rows,
          Program& program);

  bool take(std::string_view modifier);
  /// The one that it has, or else an empty view.
  std::string_view take_any(std::initializer_list<std::string_view> modifiers);
  /// The first that starts so, without that start.
  std::optional<std::string_view> take_prefixed(std::string_view start);
  /// The first of the types that are left.
  Type take_type();
  std::optional<Rounding> take_rounding();
  Space take_space();
  /// Those that say how to cache.
  void ignore_hints();
  void require(bool holds) const;
  void require_all_taken() const { require(modifiers_.empty()); }

  size_t count() const { return statement_.operands.size(); }
  const Term& operand(size_t position) const;
  /// The type says how to read a float literal.
  Reg source(const Term& term, const Type& type = kU64);
  Reg source(size_t position, const Type& type = kU64) { return source(operand(position), type); }
  Reg destination(const Term& term);
  Reg destination(size_t position) { return destination(operand(position)); }
  /// For `d|p`. Where the second is left out, it is a sink.
  std::pair<Reg, Reg> destination_pair(size_t position);
  /// The items of a vector, or a single operand.
  std::vector<Reg> sources(const Term& term, const Type& type = kU64);
  std::vector<Reg> destinations(const Term& term);
  Condition condition(size_t position) { return {source(position), operand(position).negated}; }
  Address address(size_t position);
  int64_t number(size_t position) const;
  const Symbol& symbol(const Term& term, Symbol::Kind kind) const;
  bool is_register(const Term& term) const;

  /// No lane goes on before all of the warp, or those in the mask at that position, have come.
  void gather_warp() { instruction.members = rows.constant(kAllLanes); }
  void gather_members(size_t position) { instruction.members = source(position); }
  /// The name of the function that holds the statement; empty in a kernel.
  std::string_view function() const { return syntax.scopes[statement_.scope].function; }

  Instruction& instruction;
  const Syntax& syntax;
  Rows& rows;
  Program& program;

 private:
  const Statement& statement_;
  std::vector<std::string_view> modifiers_;
};

/// The value of a special register such as `%tid.x`; null if there is none of that name.
std::function<uint64_t(const Warp&, int lane)> special_register(std::string_view name);

}  // namespace tw::emulator

#pragma once

#include <forward_list>
#include <string_view>
#include <unordered_map>

#include "runner/emulator/program.h"

namespace tw::emulator {

/// An operand as it is written.
struct Term {
  enum class Kind : uint8_t { Name, Integer, Float32, Float64, Vector, Address, List, Pair };

  Kind kind = Kind::Name;
  std::string_view name;
  uint64_t value = 0;  ///< A number's bits, or what is added to a name.
  bool negated = false;
  std::vector<Term> items;  ///< Of `{a, b}`, `[a, b]`, `(a, b)` and `a|b`.
};

struct Statement {
  std::string_view opcode;
  std::optional<Term> guard;
  std::vector<Term> operands;
  size_t scope = 0;
  SourceLine source;
  int ptx_line = 0;
};

struct Symbol {
  /// `value` is a register's width, a label's statement, or a variable's address in its space. That of a Generic one,
  /// a parameter or a global variable, is a generic address.
  enum class Kind : uint8_t { Register, Label, Targets, Generic, Local, Shared, DynamicShared };

  Kind kind = Kind::Register;
  uint64_t value = 0;
  size_t bytes = 0;
  std::vector<Term> targets;
};

struct Scope {
  size_t parent = 0;  ///< The module's is the first, and its own parent.
  std::string_view function;
  std::unordered_map<std::string_view, Symbol> symbols;
  std::unordered_map<std::string_view, Symbol> numbered;  ///< `%r`, for `%r<100>`.
};

struct Function {
  std::optional<uint32_t> start;  ///< Nothing for one that is only declared.
  std::vector<Slot> results;      ///< In local memory, as the parameters are.
  std::vector<Slot> params;
};

/// Its names are views of the PTX.
struct Syntax {
  std::vector<Statement> statements;
  std::forward_list<std::string> joined_opcodes;  ///< Those written with a space before a modifier.
  std::vector<Scope> scopes{1};
  std::unordered_map<std::string_view, Function> functions;
};

/// Also fills in the program's kernels, variables and files, and the sizes of its memories. Throws Fault.
Syntax parse(std::string_view ptx, Program& program);

/// The pseudo-instruction after each call, with the same operands, which fetches its results.
inline constexpr std::string_view kAfterCall = "call.after";

}  // namespace tw::emulator

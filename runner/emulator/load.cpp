#include "runner/emulator/load.h"

#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

const InstructionSet& all_but_floats() {
  static const InstructionSet all = [] {
    InstructionSet merged;
    for (const auto set : {integers, comparisons, conversions, control, loads_and_stores, shuffles, barriers, mbarriers,
                           copies, bulk_copies, warp_matrices, warpgroup_matrices}) {
      merged.insert(set().begin(), set().end());
    }
    return merged;
  }();
  return all;
}

/// Null if there is none.
const InstructionSet::value_type* find_instruction(std::string_view opcode) {
  const bool is_on_floats = parse_type(opcode.substr(opcode.rfind('.') + 1)).value_or(kU32).is_float();
  for (std::string_view name = opcode;; name = name.substr(0, name.rfind('.'))) {
    if (const auto found = floats().find(name); is_on_floats && found != floats().end()) return &*found;
    if (const auto found = all_but_floats().find(name); found != all_but_floats().end()) return &*found;
    if (name.find('.') == std::string_view::npos) return nullptr;
  }
}

}  // namespace

void load(std::string_view ptx, Program& program) {
  const Syntax syntax = parse(ptx, program);
  Rows rows(syntax, program);
  program.code.reserve(syntax.statements.size());
  for (const Statement& statement : syntax.statements) {
    Instruction& instruction =
        program.code.emplace_back(Instruction{std::string(statement.opcode), statement.source, statement.ptx_line});
    const auto* entry = find_instruction(statement.opcode);
    Decoder decoder(statement, entry != nullptr ? entry->first.size() : statement.opcode.size(), instruction, syntax,
                    rows, program);
    decoder.require(entry != nullptr);
    instruction.action = entry->second(decoder);
    decoder.require_all_taken();
    if (statement.guard) {
      instruction.guard = decoder.source(*statement.guard);
      instruction.guard_is_negated = statement.guard->negated;
    }
  }
}

}  // namespace tw::emulator

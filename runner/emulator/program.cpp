#include "runner/emulator/program.h"

#include <fmt/core.h>

namespace tw::emulator {

std::string Program::describe(uint32_t instruction) const {
  const Instruction& it = code.at(instruction);
  const auto file = files.find(it.source.file);
  if (it.source.line == 0 || file == files.end()) return fmt::format("line {} of the PTX ({})", it.ptx_line, it.opcode);
  return fmt::format("{}:{} ({})", file->second, it.source.line, it.opcode);
}

}  // namespace tw::emulator

#pragma once

#include "runner/emulator/program.h"

namespace tw::emulator {

/// Fills an empty program, whose variables must then stay where they are. Throws Fault.
void load(std::string_view ptx, Program& program);

}  // namespace tw::emulator

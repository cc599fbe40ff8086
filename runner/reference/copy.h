#pragma once

#include "runner/reference/machine.h"

namespace tw::reference {

void run_copy(Machine& machine, const Step& copy);
void run_fill(Machine& machine, const Step& fill);

}  // namespace tw::reference

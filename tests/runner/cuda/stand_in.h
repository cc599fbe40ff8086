#pragma once

#include "tests/runner/surroundings.h"

namespace tw::test {

/// Makes workers load the stand-in libraries.
struct StandIn {
  ScopedVariable path{"LD_LIBRARY_PATH", beside_this_program("stand_in")};
};

}  // namespace tw::test

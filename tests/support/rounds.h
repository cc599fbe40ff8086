#pragma once

#include <cstdlib>
#include <string>

namespace tw::test {

/// $TILEWRIGHT_TEST_ROUNDS asks for a longer run than CI's.
inline int rounds(int usual) {
  const char* asked = std::getenv("TILEWRIGHT_TEST_ROUNDS");
  return asked ? std::stoi(asked) : usual;
}

}  // namespace tw::test

#pragma once

#include <random>
#include <string>

namespace tw::test {

/// Valid Python that sets `result`. Its types mostly fit, so that evaluation gets far.
std::string random_program(std::mt19937& random);

/// `text` with a few of its bytes, words or lines dropped, repeated or replaced.
std::string mutated(std::string text, std::mt19937& random);

}  // namespace tw::test

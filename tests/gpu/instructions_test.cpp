#include "tests/gpu/gpu.h"
#include "tests/runner/emulator/instruction_cases.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

TEST_CASE("The emulator gives the GPU's bits for each instruction, on random and extreme operands") {
  if (gpu().info().target.capability < 89) return;  // The cases need 8-bit floats.
  const auto emulator = runner::open_device("emulator:sm_90a");
  for (unsigned seed = 0; seed < 3; ++seed) {
    const std::vector<uint64_t> real = run_instruction_cases(gpu(), seed);
    const std::vector<uint64_t> emulated = run_instruction_cases(*emulator, seed);
    for (size_t at = 0; at < real.size(); ++at) {
      INFO(kInstructionCases[at / 32].text << " in lane " << at % 32 << " with seed " << seed);
      CHECK(emulated[at] == real[at]);
      if (emulated[at] != real[at]) at |= 31;
    }
  }
}

}  // namespace
}  // namespace tw::test

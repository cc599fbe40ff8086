#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

TEST_CASE("every kind of program agrees with the interpreter, on the CPU and on the emulator") {
  const std::string name = GENERATE(from_range(kProgramNames));
  std::vector<Target> targets = cpu_targets();
  if (TILEWRIGHT_CUDA) targets.insert(targets.end(), {cuda_target(80), cuda_target(90)});
  for (const Target& target : targets) {
    const CompiledKernel kernel =
        compile_verified("tests/compiler/lowering/programs.py:" + name, "compiler.unroll=2", {target});
    INFO(name << " on " << target.name << " with vectors of " << target.vector_bytes << " bytes");
    KernelRun expected(kernel);
    expected.interpret();
    KernelRun actual(kernel);
    actual.run(target);
    CHECK(difference(actual, expected) == kNoDifference);
  }
}

}  // namespace
}  // namespace tw::test

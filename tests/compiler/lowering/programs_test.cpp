#include "runner/toolchain/toolchain.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

TEST_CASE("every kind of program agrees with the interpreter, on the CPU and in simulated CUDA") {
  const std::string name = GENERATE(from_range(kProgramNames));
  std::vector<Target> targets = cpu_targets();
  targets.push_back(cuda_target(80));
  for (const Target& target : targets) {
    const CompiledKernel kernel =
        compile_verified("tests/compiler/lowering/programs.py:" + name, "compiler.unroll=2", {target});
    INFO(name << " on " << target.name << " with vectors of " << target.vector_bytes << " bytes");
    KernelRun expected(kernel);
    expected.interpret();
    KernelRun actual(kernel);
    actual.run(target);
    for (size_t param = 0; param < actual.tensors().size(); ++param) {
      INFO(actual.tensors()[param].spec.name);
      const double tolerance = actual.tensors()[param].spec.type == ir::kFloat32 ? 1e-6 : 0;
      CHECK(difference(actual.values(param), expected.values(param), tolerance) == kNoDifference);
    }
    if (target.is_cuda() && TILEWRIGHT_CUDA)
      CHECK_FALSE(toolchain::open_toolchain(target)->build(kernel.source).image.empty());
  }
}

}  // namespace
}  // namespace tw::test

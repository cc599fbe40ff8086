#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

constexpr std::array kReducedNames = {
    "three_parts_end_shared_memory",
    "atomics_of_neighbours_collide",
    "variable_of_an_iteration_beside_threads",
};

TEST_CASE("random programs that once went wrong agree with the interpreter") {
  const std::string name = GENERATE(from_range(kReducedNames));
  for (const Target& target : {host_cpu_target(), cuda_target(80), cuda_target(90)}) {
    if (!can_run(target)) continue;
    INFO(name << " on " << target.name);
    const CompiledKernel kernel = compile_verified("tests/compiler/lowering/reduced_programs.py:" + name, "", {target});
    KernelRun expected(kernel);
    expected.interpret();
    KernelRun actual(kernel);
    actual.run(target);
    CHECK(difference(actual, expected) == kNoDifference);
  }
}

}  // namespace
}  // namespace tw::test

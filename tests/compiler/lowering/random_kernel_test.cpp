#include "tests/compiler/lowering/random_kernel.h"

#include <algorithm>
#include <cstdlib>

#include "compiler/source/error.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

unsigned first_seed() {
  const char* asked = std::getenv("TILEWRIGHT_TEST_SEED");
  return asked ? std::stoul(asked) : 0;
}

std::vector<Target> targets_for(unsigned seed) {
  const std::vector<Target> widths = cpu_targets();
  std::vector<Target> targets = {widths[seed % widths.size()]};
  if (!TILEWRIGHT_CUDA) return targets;
  for (const int capability : {80, 90}) {
    Target& chip = targets.emplace_back(cuda_target(capability));
    // Only blocks that outnumber the SMs are persistent.
    if (seed % 3 == 0) chip.processors = 2;
  }
  return targets;
}

/// Tiles share memory within a loop only when they must. So half the kernels get less than they would take.
CompiledKernel compile_for(const std::string& path, const std::string& knobs, Target target, unsigned seed) {
  CompiledKernel roomy = compile_verified(path, knobs, {target});
  if (!target.is_cuda() || seed % 4 >= 2) return roomy;
  const int64_t taken = std::ranges::max(roomy.entries, {}, &Entry::memory_bytes).memory_bytes;
  if (taken == 0) return roomy;
  target.max_shared_bytes = taken - 1;
  try {
    return compile_verified(path, knobs, {target});
  } catch (const Unfit&) {
    return roomy;
  }
}

/// Outputs start as zeros, because a kernel may leave parts of them alone.
KernelRun prepared(const CompiledKernel& kernel, unsigned seed) {
  KernelRun run(kernel, seed);
  for (const tensors::TensorView& tensor : run.tensors()) {
    if (tensor.spec.name.starts_with("Out")) std::fill_n(tensor.data, tensor.spec.bytes(), std::byte{0});
  }
  return run;
}

TEST_CASE("random tile programs agree with the interpreter, on the CPU and on the emulator") {
  const ScratchFolder folder;
  int ran = 0;
  int refused = 0;
  for (unsigned seed = first_seed(); seed < first_seed() + rounds(8); ++seed) {
    const auto [text, knobs] = random_kernel(seed);
    const std::string path = folder.write("kernel.py", text);
    INFO("TILEWRIGHT_TEST_SEED=" << seed << " gives, with " << knobs << ":\n" << text);
    KernelRun expected = prepared(compile_without_passes(language::Kernel(path), {}, host_cpu_target()), seed);
    expected.interpret();
    for (const Target& target : targets_for(seed)) {
      INFO("on " << target.name << " with vectors of " << target.vector_bytes << " bytes");
      try {
        KernelRun actual = prepared(compile_for(path, knobs, target, seed), seed);
        actual.run(target);
        CHECK(difference(actual, expected) == kNoDifference);
        ++ran;
      } catch (const Unfit&) {
        CHECK(target.is_cuda());
        ++refused;
      } catch (const std::exception& error) {
        FAIL_CHECK(error.what());
      }
    }
  }
  // The two that are let off are for a run of one seed.
  CHECK(refused <= 2 + ran / 10);
}

}  // namespace
}  // namespace tw::test

#include <regex>

#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

struct Pipeline {
  int capability;
  std::string arguments;
  int least_removals;
};

TEST_CASE("the emulator finds a fault when any one wait, barrier or fence is taken out of a pipelined GEMM") {
  if (!TILEWRIGHT_CUDA) return;
  // Each loop runs more often than its ring is deep, and each resident block has two tiles.
  const Pipeline pipeline =
      GENERATE(Pipeline{80, "M=64", 6}, Pipeline{80, "M=64 num_stages=1", 5}, Pipeline{90, "M=64 compiler.tma=0", 10},
               Pipeline{90, "M=64 num_stages=1", 8}, Pipeline{90, "M=256 compiler.cluster=1", 12},
               Pipeline{90, "M=256", 14}, Pipeline{90, "M=128 compiler.persistent=0", 12});
  Target target = cuda_target(pipeline.capability);
  target.processors = 2;
  const CompiledKernel kernel =
      compile_verified("search-spaces/gemm.py", "N=256 K=224 block_M=64 block_N=128 " + pipeline.arguments,
                       {.target = target, .line_directives = true});
  const runner::Program whole = KernelRun(kernel).build(target);
  for (unsigned seed = 0; seed < 5; ++seed) CHECK(KernelRun(kernel, seed).emulate(whole).ok());

  static const std::regex ordering(
      R"((bar\.|barrier\.cluster\.|fence\.|wgmma\.(fence|commit|wait)|cp\.async(\.bulk)?\.(commit|wait)|)"
      R"((@p )?mbarrier\.arrive|again: mbarrier\.try_wait[^;]*;)[^;]*;)");
  const std::string& ptx = whole.binary.ptx;
  int removals = 0;
  for (std::sregex_iterator found(ptx.begin(), ptx.end(), ordering), end; found != end; ++found, ++removals) {
    // A commit is part of each TMA store. Where a block has one tile and a slot for each store, only the last matters.
    if (found->str() == "cp.async.bulk.commit_group;" && pipeline.arguments.ends_with("persistent=0")) continue;
    runner::Program broken = whole;
    broken.binary.ptx.erase(found->position(), found->length());
    const runner::Outcome outcome = KernelRun(kernel).emulate(broken);
    INFO(target.name << " " << pipeline.arguments << ", without " << found->str() << " at " << found->position());
    CHECK_THAT(outcome.message, HasText("gemm.py:") && !HasText("unknown instruction"));
  }
  CHECK(removals >= pipeline.least_removals);
}

}  // namespace
}  // namespace tw::test

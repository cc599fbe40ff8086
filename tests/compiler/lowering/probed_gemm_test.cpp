#include "runner/toolchain/toolchain.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

/// The shipped GEMM with one part of its text replaced.
CompiledKernel edited_gemm(const std::string& part, const std::string& replacement, const std::string& arguments,
                           const Target& target) {
  std::string text = read_source_file("search-spaces/gemm.py")->text;
  REQUIRE(text.find(part) != std::string::npos);
  const ScratchFolder folder;
  const std::string path = folder.write("gemm.py", text.replace(text.find(part), part.size(), replacement));
  return compile_verified(path, arguments, {target});
}

TEST_CASE("an assert in a pipelined GEMM leaves ptxas its overlap of wgmma") {
  const std::string gemm = "T.gemm(a_tile, b_tile, total)";
  const std::string probe = "T.device_assert(A[top, k] == A[top, k], 'not a number')";
  const std::string line = GENERATE_COPY(probe + "; " + gemm, gemm + "; " + probe);
  CAPTURE(line);
  const Target target = cuda_target(90);
  const CompiledKernel kernel = edited_gemm(gemm, line, "M=1024 N=1024 K=1024 block_K=64", target);
  CHECK(kernel.assertions.size() == 1);
  CHECK_THAT(kernel.source, HasText("wgmma.mma_async") && !HasText("printf"));
  if (!TILEWRIGHT_CUDA) return;
  CHECK_THAT(toolchain::open_toolchain(target)->build(kernel.source).log, !HasText("Potential Performance Loss"));
}

TEST_CASE("T.unroll around T.gemm gives the product") {
  const std::string options = GENERATE("", ", unroll_factor=2", ", explicit=True");
  const Target target = GENERATE(host_cpu_target(), cuda_target(80), cuda_target(90));
  CAPTURE(options, target.name);
  const CompiledKernel kernel =
      edited_gemm("T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages)",
                  "T.unroll(T.ceildiv(K, block_K)" + options + ")", "M=64 N=32 K=96 block_M=64 block_N=32", target);
  if (target.is_cuda()) CHECK_THAT(kernel.source, HasText(target.capability == 90 ? "wgmma.mma_async" : "mma.sync"));
  if (!can_run(target)) return;
  KernelRun run(kernel);
  KernelRun expected(kernel);
  run.run(target);
  expected.interpret();
  CHECK(difference(run.values(2), expected.values(2)) == kNoDifference);
}

}  // namespace
}  // namespace tw::test

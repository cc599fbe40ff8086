#include <numeric>

#include "runner/toolchain/toolchain.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/captured_output.h"
#include "tests/support/catch.h"
#include "tests/support/probed_kernels.h"

namespace tw::test {
namespace {

void run_on_counting_numbers(const CompiledKernel& kernel, const Target& target) {
  KernelRun run(kernel);
  Numbers numbers(257);
  std::iota(numbers.begin(), numbers.end(), 0);
  set_numbers(run.tensors()[0], numbers);
  run.run(target);
  CHECK(run.values(1) == Numbers(numbers.begin() + 1, numbers.end()));
}

TEST_CASE_METHOD(ProbedKernels, "in CUDA an assert records its number and traps, and no text of it is in the code") {
  if (!TILEWRIGHT_CUDA) return;
  const Target target = cuda_target(80);
  const CompiledKernel failing = compile(kernel("guarded"), arguments("limit=255"), {target});
  CHECK_THROWS_WITH(run_on_counting_numbers(failing, target), expected_report());
  run_on_counting_numbers(compile(kernel("guarded"), arguments("limit=256"), {target}), target);

  CHECK_THAT(failing.source, !HasText("printf") && !HasText("this one holds") && !HasText("checks.py"));
  const std::string ptx = toolchain::open_toolchain(cuda_target(90))->build(failing.source).ptx;
  CHECK_THAT(ptx, HasText("trap;") && HasText("membar.sys") && !HasText("call"));
}

TEST_CASE_METHOD(ProbedKernels, "in CUDA each thread prints a scalar, and the chosen one a tile") {
  if (!TILEWRIGHT_CUDA) return;
  const Target target = cuda_target(80);
  const CompiledKernel compiled = compile(kernel("talkative"), {}, {target});
  std::vector<std::string> lines = lines_written_to(STDOUT_FILENO, [&] { run_on_counting_numbers(compiled, target); });
  std::ranges::sort(lines);
  CHECK(lines == expected_lines(true));
}

TEST_CASE("an accumulator can be printed, and an iteration that several threads share is printed once") {
  const ScratchFolder folder;
  const std::string file = folder.write("k.py", R"(import tilelang.language as T
@T.prim_func
def k(Y: T.Tensor((16, 16), "float32")):
    with T.Kernel(1, threads=32):
        a = T.alloc_shared((16, 16), "float16")
        c = T.alloc_fragment((16, 16), "float32")
        d = T.alloc_fragment((16, 16), "float32")
        row = T.alloc_fragment((16,), "float32")
        for i, j in T.Parallel(16, 16):
            a[i, j] = i
        T.gemm(a, a, c, clear_accum=True)
        T.gemm(a, a, d, clear_accum=True)
        T.print(d[3, 4:6])
        for i in T.Parallel(16):
            row[i] = i
            T.print(row[i], "row")
        for i, j in T.Parallel(16, 16):
            Y[i, j] = c[i, j] + row[i]
)");
  const Target target = GENERATE(cpu_target(16), cuda_target(80));
  if (!can_run(target)) return;
  KernelRun run(compile_verified(file, "", {target}));
  const std::vector<std::string> lines = lines_written_to(STDOUT_FILENO, [&] { run.run(target); });
  CHECK(lines.size() == 18);
  CHECK(std::ranges::count(lines, "block (0) thread 0: d[3, 5] = 360") == 1);  // 3 * (0 + 1 + ... + 15)
}

TEST_CASE_METHOD(ProbedKernels, "a plain lowering neither asserts nor prints") {
  const CompileOptions plain{.target = cpu_target(16), .plain = true};
  run_on_counting_numbers(compile(kernel("guarded"), arguments("limit=0"), plain), plain.target);
  CHECK_THAT(compile(kernel("talkative"), {}, plain).source, !HasText("printf"));
}

TEST_CASE("a tile cannot be printed by a warp that the block lacks") {
  const ScratchFolder folder;
  const std::string file = folder.write("k.py", R"(import tilelang.language as T
@T.prim_func
def k(Y: T.Tensor((4,), "float32")):
    with T.Kernel(1, threads=128):
        T.print(T.alloc_shared((4,), "float32"), warp_group_id=1)
)");
  CHECK_THROWS_WITH(compile_verified(file, "", {cuda_target(80)}),
                    HasText("k.py:5:") && HasText("thread 128, and the block has 128"));
}

}  // namespace
}  // namespace tw::test

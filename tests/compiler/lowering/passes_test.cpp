#include <algorithm>
#include <map>

#include "compiler/source/error.h"
#include "compiler/tile/intrinsic.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

const std::string kGemmFile = "search-spaces/gemm.py";

/// The IR's text after the first run of each pass.
struct PassRecorder : passes::Instrument {
  void after_pass(std::string_view name, const ir::Module& module) override { after.emplace(name, to_text(module)); }
  std::map<std::string, std::string> after;
};

std::string ir_after(const std::string& pass, const std::string& kernel, std::string_view arguments,
                     const Target& target) {
  PassRecorder recorder;
  compile_verified(kernel, arguments, {.target = target, .instruments = {&recorder}});
  return recorder.after.at(pass);
}

std::string source_of(std::string_view arguments, const Target& target) {
  return compile_verified(kGemmFile, arguments, {target}).source;
}

int count_of(const std::string& text, std::string_view part) {
  int count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

std::string reason_for_pruning(std::string_view arguments, const Target& target) {
  try {
    source_of(arguments, target);
  } catch (const Unfit& unfit) {
    return unfit.reason();
  }
  return "it fits";
}

TEST_CASE("a pipeline on the GPU fills a ring ahead of its gemm") {
  CHECK_THAT(ir_after("pipeline_loops", kGemmFile, "M=128 N=128 K=320", cuda_target(80)), HasText(R"(
    marked async:
      for k in unrolled(2):
        if k < 10:
          copy(A[0 :+ 128, k * 32 :+ 32], a_tile[k %% 3, 0 :+ 128, 0 :+ 32])
          copy(B[k * 32 :+ 32, 0 :+ 128], b_tile[k %% 3, 0 :+ 32, 0 :+ 128])
        tw_cp_async_commit()
    for k in unrolled(10, factor=1):
      tw_cp_async_wait<1>()
      tw_barrier()
      marked async_ahead:
        if k + 2 < 10:
          copy(A[0 :+ 128, (k + 2) * 32 :+ 32], a_tile[(k + 2) %% 3, 0 :+ 128, 0 :+ 32])
          copy(B[(k + 2) * 32 :+ 32, 0 :+ 128], b_tile[(k + 2) %% 3, 0 :+ 32, 0 :+ 128])
        tw_cp_async_commit()
      gemm(a_tile[k %% 3, 0 :+ 128, 0 :+ 32], b_tile[k %% 3, 0 :+ 32, 0 :+ 128], total)
)"));
}

TEST_CASE("a pipeline on the CPU prefetches as far ahead as it is deep") {
  CHECK_THAT(ir_after("prefetch_pipelines", kGemmFile, "M=128 N=128 K=320", cpu_target(32)),
             HasText("prefetch(A[0 :+ 128, (k + 2) * 32 :+ 32]) if k + 2 < 10"));
  CHECK_THAT(source_of("M=128 N=128 K=320 num_stages=1", cpu_target(32)), !HasText("tw_prefetch(&A"));
}

TEST_CASE("a gemm becomes blocks that are matched to the target's intrinsics") {
  const std::string arguments = "M=128 N=128 K=64";
  CHECK_THAT(ir_after("tensorize_gemms", kGemmFile, arguments, cpu_target(64)),
             HasText("block fma_6x4_float32x16(") && HasText("block fma_2x4_float32x16("));
  CHECK_THAT(ir_after("tensorize_gemms", kGemmFile, arguments, cpu_target(32)), HasText("block fma_6x2_float32x8("));
  CHECK_THAT(ir_after("tensorize_gemms", kGemmFile, arguments, cuda_target(80)),
             HasText("block mma_m16n8k16.f32.f16.f16.f32(") && HasText("block ldmatrix_x4_a_float16(") &&
                 HasText("block ldmatrix_x4_trans_b_float16("));
}

TEST_CASE("an intrinsic that a user registers is chosen, and computes the product") {
  tile::TensorIntrin outer = tile::describe_gemm(3, 5, 1, ir::kFloat32, ir::kFloat32);
  outer.name = "outer_product";
  outer.speed = 1000;
  outer.runs_on = [](const Target& target) { return !target.is_cuda(); };
  outer.implement = [](const std::vector<ir::Buffer>& abc, const Span& span) {
    const ir::Expr i = ir::variable("user_row", ir::kInt32, span);
    const ir::Expr j = ir::variable("user_column", ir::kInt32, span);
    const ir::Expr k = ir::index_constant(0, span);
    const ir::Expr sum = load(abc[2], {i, j}, span) + load(abc[0], {i, k}, span) * load(abc[1], {k, j}, span);
    return loop(i, 3, loop(j, 5, {ir::Store{abc[2], {i, j}, sum}, span}));
  };
  tile::IntrinRegistry registry = builtin_intrinsics();
  registry.add(outer);
  CHECK_THROWS_WITH(registry.add(outer), HasText("already a tensor intrinsic named outer_product"));

  const CompiledKernel kernel = compile_verified(kGemmFile, "M=50 N=70 K=40 block_M=32 block_N=64",
                                                 {.target = host_cpu_target(), .intrinsics = &registry});
  CHECK_THAT(kernel.source, HasText("user_row"));
  KernelRun expected(kernel);
  expected.interpret();
  KernelRun actual(kernel);
  actual.run(host_cpu_target());
  CHECK(difference(actual.values(2), expected.values(2)) == kNoDifference);
}

TEST_CASE("the unroll knob unrolls the pipelined loop on both targets") {
  const std::string problem = "M=128 N=128 K=256 compiler.unroll=";
  CHECK_THAT(source_of(problem + "4", cuda_target(80)), HasText("#pragma unroll 4\n  for (int k = 0; k < 8; ++k)"));
  CHECK(count_of(source_of(problem + "4", cpu_target(64)), "depth = 0") ==
        4 * count_of(source_of(problem + "1", cpu_target(64)), "depth = 0"));
  CHECK_THROWS_WITH(source_of(problem + "0", cpu_target(64)),
                    HasText("compiler.unroll must be an integer from 1 to 64, not 0"));
  CHECK_THROWS_WITH(source_of("M=1 N=1 K=1 compiler.unrol=2", cpu_target(64)),
                    HasText("unknown knob 'compiler.unrol'"));
}

TEST_CASE("each chip prunes by its own limits") {
  const std::string large = "M=4096 N=4096 K=4096 block_N=256 block_K=64 threads=256 num_stages=";
  CHECK(reason_for_pruning(large + "4", cuda_target(90)) == "it fits");
  CHECK(reason_for_pruning(large + "4", cuda_target(80)) == "shared memory");
  CHECK(reason_for_pruning(large + "3", cuda_target(80)) == "it fits");
  CHECK(reason_for_pruning(large + "3", cuda_target(86)) == "shared memory");
  CHECK(reason_for_pruning(large + "2", cuda_target(120)) == "it fits");
  CHECK(reason_for_pruning("M=1 N=1 K=1 block_N=256 threads=128", cuda_target(90)) == "registers");
  CHECK(reason_for_pruning("M=1 N=1 K=1 threads=2048", cuda_target(90)) == "threads");
  CHECK(reason_for_pruning("M=1 N=1 K=64 block_M=16384 block_N=16384", cpu_target(32)) == "scratch memory");
}

TEST_CASE("tiles whose lives do not overlap share memory") {
  // Three stages of 128 x 32 and 32 x 128 float16; the 128 x 128 output tile reuses them.
  CHECK(compile_verified(kGemmFile, "M=4096 N=4096 K=4096", {cuda_target(80)}).entries[0].memory_bytes ==
        3 * 2 * 128 * 32 * 2);
}

TEST_CASE("a problem that the tiles divide needs no bounds checks, and a huge one gets 64-bit offsets") {
  const std::string exact = source_of("M=4096 N=4096 K=4096", cuda_target(80));
  CHECK_THAT(exact.substr(exact.find("__global__")), !HasText("?") && !HasText("if (tile"));
  CHECK_THAT(source_of("M=4000 N=4096 K=4096", cuda_target(80)), HasText("if (tile"));
  CHECK_THAT(exact, HasText("&C[tile_m * 524288 +"));
  CHECK_THAT(source_of("M=65536 N=65536 K=128", cuda_target(80)), HasText("&C[(long long)tile_m * 8388608LL +"));
}

TEST_CASE("unrolling that would never end is refused") {
  const ScratchFolder folder;
  const std::string path = folder.write("long.py", R"(import tilelang.language as T
@T.prim_func
def long(X: T.Tensor((4,), "int32")):
    with T.Kernel(1):
        for i in T.unroll(1000, explicit=True):
            for j in T.unroll(1000, explicit=True):
                X[0] += i * j
)");
  CHECK_THROWS_WITH(compile_verified(path, "", {cpu_target(16)}),
                    HasText("long.py:5:") && HasText("more than 10000 statements"));
}

}  // namespace
}  // namespace tw::test

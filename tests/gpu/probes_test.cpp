#include "tests/gpu/gpu.h"
#include "tests/runner/probes_contract.h"

namespace tw::runner {
namespace {

using test::gpu;

TEST_CASE("On the GPU, a failed assert reports its message and stack, with and without debug info") {
  const std::string debug_info = GENERATE("none", "source", "ir");
  CAPTURE(debug_info);
  test::check_asserts(gpu(), debug_info);
}

TEST_CASE("On the GPU, T.print writes a scalar from each thread and a tile from one") { test::check_prints(gpu()); }

TEST_CASE("On the GPU, a candidate prints in its checked run alone, and runs after one whose assert failed") {
  test::check_probes_on_a_bench(gpu(), test::with_test_worker());
}

TEST_CASE("On the GPU, an assert in a pipelined product stops it or leaves it right, also under debug info") {
  const test::ScratchFolder folder;
  const language::Kernel kernel(folder.write("product.py", R"(import tilelang.language as T
def product(steps):
    @T.prim_func
    def main(A: T.Tensor((256, 256), "float16"), B: T.Tensor((256, 256), "float16"), C: T.Tensor((256, 256), "float32")):
        with T.Kernel(2, 2, threads=128) as (x, y):
            a = T.alloc_shared((128, 64), "float16")
            b = T.alloc_shared((64, 128), "float16")
            c = T.alloc_fragment((128, 128), "float32")
            T.clear(c)
            for k in T.Pipelined(4, num_stages=3):
                T.copy(A[y * 128, k * 64], a)
                T.copy(B[k * 64, x * 128], b)
                T.device_assert(k < steps and A[k, x] < 1000, "too many steps")
                T.gemm(a, b, c)
            T.copy(c, C[y * 128, x * 128])
    return main
)") + ":product");
  const python::Literal configs{python::Literal::Dict{{"tw.debug_info", {std::string(GENERATE("none", "source"))}}}};
  const Problem problem =
      prepare_problem(kernel, {{"steps", {int64_t{4}}}}, gpu().info().target, {}, test::with_test_worker());
  Bench bench(gpu(), problem);
  const auto message = [&](int64_t steps) {
    return bench.measure(gpu().build(gpu().generate(kernel, {{"steps", {steps}}, {"pass_configs", configs}}))).message;
  };
  CHECK(message(3) == "Device assert failed: too many steps\n  at " + kernel.path() + ":13 in main");
  CHECK(message(4).empty());
}

}  // namespace
}  // namespace tw::runner

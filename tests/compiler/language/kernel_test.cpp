#include <future>

#include "compiler/ir/traverse.h"
#include "tests/compiler/language/kernel_text.h"
#include "tests/support/catch.h"

using namespace tw;
using test::arguments;
using test::kernel_of;
using test::traced;

namespace {

constexpr const char* kEager = R"(
import torch
@tilelang.jit(pass_configs={tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: True}, target=probe_the_gpu())
def product(Left, Right, rows, depth=16, policy=0, dtype=T.float16):
    M, N, K = T.const("M, N K")
    Left: T.Tensor((M, K), dtype)
    Right: T.Tensor[[N, K], dtype]
    Out = T.empty((M, N), dtype)
    assert rows % 16 == 0, f"{rows} rows do not fill a warp"
    with T.Kernel(T.ceildiv(M, rows), threads=(32, 2)) as band:
        a = T.alloc_shared((rows, depth), dtype)
        b = T.alloc_shared((N, depth), dtype)
        total = T.alloc_fragment((rows, N), "float")
        T.use_swizzle(4, order="column")
        for step in T.Pipelined(T.ceildiv(K, depth), num_stages=2):
            T.copy(Left[band * rows, step * depth], a)
            T.copy(Right[:, step * depth:(step + 1) * depth], b)
            T.gemm(a, b, total, transpose_B=True, policy=policy, clear_accum=step == 0)
        T.copy(total, Out[band * rows, 0])
    return Out

def main():
    print(product(torch.randn(4, 4), torch.randn(4, 4), 16))
)";

constexpr const char* kSizes = "'M': 40, 'N': 8, 'K': 20, 'rows': 32";

constexpr const char* kLazy = R"(
from tilelang.autotuner import *
import itertools, missing_package
@autotune(configs=[dict(tile=t, lanes=n) for t, n in itertools.product((8, 16), [32])], ref_prog=undefined)
@tilelang.jit(out_idx=[-1])
def scale(size, tile=None, lanes=64):
    count = T.dynamic("count")
    @T.prim_func
    def unused(A: T.Tensor((1,), "float8_e4m3")): pass
    @T.prim_func
    def main(In: T.Tensor((count, size)), gain: T.float32, Out: T.Buffer((count, size), T.bfloat16)):
        with T.Kernel(count, threads=lanes) as (row,):
            for i in T.Parallel(tile):
                Out[row, i] = In[row, i] * gain
    return main
)";

std::string names_of(const language::Kernel& kernel) {
  std::string names;
  for (const auto& [name, has_default] : kernel.parameters(cuda_target(80))) names += name + (has_default ? "? " : " ");
  return names;
}

}  // namespace

TEST_CASE("An eager function becomes tile IR") {
  CHECK(traced(kernel_of(kEager), kSizes) ==
        R"(def product(Left: float16[40, 20], Right: float16[8, 20], out Out: float16[40, 8]):
  launch band in grid(2), thread in threads(64), in panels of 4 columns:
    shared a: float16[32, 16]
    shared b: float16[8, 16]
    fragment total: float32[32, 8]
    for step in pipelined(2, stages=2):
      copy(Left[band * 32 :+ 32, step * 16 :+ 16], a)
      copy(Right[0 :+ 8, step * 16 :+ 16], b)
      gemm(a, b, total, transpose_b, clear=step == 0)
    copy(total, Out[band * 32 :+ 32, 0 :+ 8])
)");
}

TEST_CASE("A lazy factory becomes tile IR, with its sizes and scalars taken from the arguments") {
  CHECK(traced(kernel_of(kLazy), "'size': 8, 'tile': 8, 'count': 3, 'gain': 2") ==
        R"(def scale(In: float32[3, 8], out Out: bfloat16[3, 8]):
  launch row in grid(3), thread in threads(64):
    for i in parallel(8):
      Out[row, i] = bfloat16(In[row, i] * float32(2))
)");
}

TEST_CASE("A bare prim_func and a plain factory are kernels") {
  const auto bare = kernel_of(R"(
@T.prim_func
def fill(A: T.Tensor(SIZE, int), low: T.int32, high: int):
    first = A[0]
    with T.Kernel(1): A[1] = first + low
    with T.Kernel(1): A[2] = first + high
)",
                              "", arguments("'SIZE': 4"));
  CHECK(names_of(bare) == "low high ");
  CHECK(traced(bare, "'low': 1, 'high': 2") == R"(def fill(A: int32[4]):
  launch bx in grid(1), thread in threads(128):
    let first: int32 = A[0]
    A[1] = first + 1
  launch bx in grid(1), thread in threads(128):
    let first: int32 = A[0]
    A[2] = first + 2
)");
  CHECK_THAT(traced(bare, "'high': 2"), HasText("missing argument 'low'"));
  CHECK_THAT(traced(bare, "'low': 1.5, 'high': 2"), HasText("expected a value of type int32 for 'low', not float"));

  CHECK_THAT(traced(kernel_of(R"(
def make(n):
    import tilelang.language as L
    @L.prim_func
    def main(A: L.Tensor((n,), "int8")):
        with L.Kernel(1): L.clear(A)
    return tilelang.compile(main, out_idx=0)
)"),
                    "'n': 5"),
             HasText("def make(out A: int8[5])"));
}

TEST_CASE("The parameters are the static arguments, then the sizes and scalars") {
  CHECK(names_of(kernel_of(kEager)) == "rows depth? policy? dtype? M N K ");
  CHECK(names_of(kernel_of(kLazy)) == "size tile lanes? count gain ");
}

TEST_CASE("Missing and unknown arguments are named") {
  const auto kernel = kernel_of(kEager);
  CHECK_THAT(traced(kernel, "'N': 8"), HasText("k.py:4:1: error: missing arguments 'rows', 'M', 'K'") &&
                                           HasText("--set rows=VALUE --set M=VALUE --set K=VALUE"));
  CHECK_THAT(traced(kernel, "'M': 8, 'N': 8, 'K': 8, 'Rows': 16"),
             HasText("no argument 'Rows'") && HasText("did you mean 'rows'?"));
  CHECK_THAT(traced(kernel, kSizes + std::string(", 'zzz': 1")),
             HasText("no argument 'zzz'") && HasText("it takes rows, depth"));
  CHECK_THAT(traced(kernel, kSizes + std::string(", 'Left': 1")), HasText("'Left' is a tensor"));
  CHECK_THAT(traced(kernel, "'M': 0, 'N': 8, 'K': 8, 'rows': 16"),
             HasText("k.py:6:11: error: every size of the shape (0, 8)"));
  CHECK_THAT(traced(kernel, "'M': 'big', 'N': 8, 'K': 8, 'rows': 16"), HasText("integer for the size 'M', not str"));
  CHECK_THAT(traced(kernel_of(kLazy), "'size': 8, 'count': 3, 'gain': 2"),
             HasText("not None") && HasText("--set tile=VALUE"));
}

TEST_CASE("Dtypes and policies may be spelled as a job spells them") {
  const auto kernel = kernel_of(kEager);
  const auto with = [&](const std::string& more) { return traced(kernel, kSizes + (", " + more)); };
  for (const std::string dtype : {"bfloat16", "T.bfloat16", "torch.bfloat16"}) {
    CHECK_THAT(with("'dtype': '" + dtype + "'"), HasText("Left: bfloat16"));
  }
  CHECK_THAT(with("'dtype': 'flaot16'"), HasText("did you mean 'float16'?"));
  CHECK(with("'policy': 'GemmWarpPolicy.FullRow'") == with("'policy': 1"));
  CHECK(with("'policy': 'FullCol'") == with("'policy': 2"));
  CHECK(with("'policy': 1") != with("'policy': 2"));
  CHECK_THAT(with("'policy': 3"), HasText("the policy 3 must be"));
}

TEST_CASE("The kernel's own assert makes a config unfit") {
  const auto trace = [] { kernel_of(kEager).trace(arguments("'M': 8, 'N': 8, 'K': 8, 'rows': 24"), cuda_target(80)); };
  CHECK_THROWS_AS(trace(), Unfit);
  CHECK_THROWS_WITH(trace(), HasText("k.py:9:5: error: assertion failed: 24 rows do not fill a warp"));
}

TEST_CASE("Pass configs are merged, and the source holds only what tracing touched") {
  const auto kernel =
      kernel_of(kEager).trace(arguments(kSizes + std::string(", 'pass_configs': {'x': 1}")), cuda_target(80));
  CHECK(kernel.pass_configs == arguments("'tl.enable_fast_math': True, 'x': 1"));
  CHECK_THAT(kernel.source, HasText("@tilelang.jit(") && HasText("return Out") && !HasText("torch"));
}

TEST_CASE("Autotune configs come from a list or from a function of the arguments") {
  const Target target = cuda_target(90);
  CHECK(kernel_of(kEager).autotune_configs({}, target).empty());
  CHECK(kernel_of(kLazy).autotune_configs({}, target) ==
        std::vector{arguments("'tile': 8, 'lanes': 32"), arguments("'tile': 16, 'lanes': 32")});
  const auto with_configs = [&](const std::string& configs) {
    return kernel_of("\nimport torch\n@tilelang.autotune(configs=" + configs +
                     ")\n@tilelang.jit\ndef f(M, N, tile): pass")
        .autotune_configs(arguments("'M': 6, 'N': 2"), target);
  };
  CHECK(with_configs("lambda rows, N: [{'tile': rows // N}]") == std::vector{arguments("'tile': 3")});
  CHECK(with_configs("lambda *sizes, **more: [{'tile': sizes}]") == std::vector{arguments("'tile': [6, 2]")});
  CHECK(with_configs("[{'tile': torch.cuda.get_device_capability()[0], 'pass_configs': {}}]") ==
        std::vector{arguments("'tile': 9, 'pass_configs': {}")});
  CHECK(with_configs("[{'tile': T.GemmWarpPolicy.FullCol}, {'tile': T.half}]") ==
        std::vector{arguments("'tile': 2"), arguments("'tile': 'float16'")});
  CHECK_THROWS_WITH(with_configs("[]"), HasText("empty"));
  CHECK_THROWS_WITH(with_configs("[{'tiel': 1}]"), HasText("'tiel', which is not a parameter"));
}

TEST_CASE("A reference names a function, unless the file holds one kernel") {
  const std::string two = kEager + std::string(kLazy);
  CHECK(kernel_of(two, ":scale").name() == "scale");
  CHECK_THROWS_WITH(kernel_of(two), HasText("holds several kernels: product, scale"));
  CHECK_THROWS_WITH(kernel_of(two, ":prodcut"), HasText("did you mean 'product'?"));
  CHECK_THROWS_WITH(kernel_of("\nimport triton as tl\n@tl.jit\ndef f(): pass"), HasText("holds no @tilelang.jit"));
  CHECK_THROWS_WITH(kernel_of(kEager, "", arguments("'NOPE': 1")), HasText("never uses the global 'NOPE'"));
  CHECK_THROWS_WITH(language::Kernel("absent.py:f"), HasText("cannot read absent.py"));
}

TEST_CASE("An eager function returns exactly its T.empty tensors") {
  const auto ending = [](const std::string& last) {
    return traced(
        kernel_of("\n@tilelang.jit\ndef f(A: T.Tensor((1,))):\n  B = T.empty(2, 3, dtype='int8')\n  C = T.empty((4,))\n"
                  "  with T.Kernel(1): pass\n  " +
                  last));
  };
  CHECK_THAT(ending("return C, B"), HasText("def f(A: float32[1], out B: int8[2, 3], out C: float32[4])"));
  CHECK_THAT(ending("return B"),
             HasText("k.py:5:7: error: the result of T.empty must be bound to a name and returned"));
  CHECK_THAT(ending("return A"), HasText("expected a tensor from T.empty"));
}

TEST_CASE("Every statement and expression has a span, with the macro calls that led to it") {
  const auto kernel = test::launch_of(
      "for i in range(1, 9, 2):\n  outer(F, -i)",
      "@T.macro\ndef inner(A, i):\n  A[0] = T.sigmoid(i) + 1\n@T.macro\ndef outer(A, i):\n  inner(A, i)");
  const ir::Stmt body = kernel.trace({}, cuda_target(80)).module.functions.at(0).body;
  ir::for_each_expr(body, [](const ir::Expr& expr) { CHECK(expr->span); });
  std::string frames;
  ir::for_each_stmt(body, [&](const ir::Stmt& stmt) {
    REQUIRE(stmt.span());
    for (Span span = stmt.span(); span && stmt.as<ir::Store>(); span = span->caller) {
      frames += span->function + ":" + std::to_string(span->line) + " ";
    }
  });
  CHECK(frames == "inner:9 outer:12 k:6 ");
}

TEST_CASE("Threads that share a kernel trace what one thread does") {
  const test::ScratchFolder folder;
  folder.write("sizes.py", "DEPTH = 16");
  std::string text = "import tilelang, tilelang.language as T, sizes" + std::string(kEager);
  text.replace(text.find("depth=16"), 8, "depth=sizes.DEPTH");
  const language::Kernel kernel(folder.write("k.py", text));
  std::vector<std::future<std::string>> results(4);
  for (auto& result : results) result = std::async(std::launch::async, [&] { return traced(kernel, kSizes); });
  for (auto& result : results) CHECK(result.get() == traced(kernel_of(kEager), kSizes));
}

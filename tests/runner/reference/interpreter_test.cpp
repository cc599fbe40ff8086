#include <algorithm>
#include <cmath>

#include "compiler/ir/traverse.h"
#include "runner/reference/flops.h"
#include "runner/tensors/fill.h"
#include "runner/tensors/random.h"
#include "tests/support/catch.h"
#include "tests/support/tile_kernel.h"

namespace tw::reference {
namespace {

using namespace std::string_literals;
using test::gemm_arguments;
using test::gemm_text;
using test::Numbers;
using test::TileKernel;

/// One block of 4 threads over X and Y, which have 4 elements each. `body` starts on line 5.
TileKernel small(const std::string& type, const std::string& body) {
  std::string text = "\n@T.prim_func\ndef main(X: T.Tensor((4,), '" + type + "'), Y: T.Tensor((4,), '" + type +
                     "')):\n  with T.Kernel(1, threads=4):";
  for (const char letter : "\n" + body) text += letter == '\n' ? "\n    "s : std::string(1, letter);
  return TileKernel(text + "\n");
}

Numbers run(const std::string& type, const Numbers& x, const std::string& body) {
  const TileKernel kernel = small(type, body);
  kernel.set(0, x);
  kernel.set(1, {9, 9, 9, 9});
  kernel.interpret();
  return kernel.numbers(1);
}

Numbers map(const std::string& type, const Numbers& x, const std::string& expression) {
  return run(type, x, "for i in T.Parallel(4):\n  x = X[i]\n  Y[i] = " + expression);
}

TEST_CASE("a GEMM of any shape, tile, type and transposition equals a triple loop, and counts 2MNK operations") {
  tensors::Random random(7);
  for (int trial = 0; trial < 48; ++trial) {
    const int64_t m = 1 + random.below(40);
    const int64_t n = 1 + random.below(40);
    const int64_t k = 1 + random.below(70);
    const bool ta = trial % 2 == 1;
    const bool tb = trial / 2 % 2 == 1;
    const std::string type = std::array{"float32", "float16", "bfloat16", "int8"}[trial / 4 % 4];
    const std::string accum = type == "int8" ? "int32" : "float32";
    const TileKernel kernel(gemm_text(), gemm_arguments(m, n, k,
                                                        {{"bm", {1 + random.below(20)}},
                                                         {"bn", {1 + random.below(20)}},
                                                         {"bk", {1 + random.below(20)}},
                                                         {"ta", {ta}},
                                                         {"tb", {tb}},
                                                         {"dtype", {type}},
                                                         {"accum", {accum}},
                                                         {"out", {accum}}}));
    kernel.interpret();
    const Numbers a = kernel.numbers(0);
    const Numbers b = kernel.numbers(1);
    const Numbers c = kernel.numbers(3);
    int wrong = 0;
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        double sum = 0;
        for (int64_t p = 0; p < k; ++p) sum += a[ta ? p * m + i : i * k + p] * b[tb ? j * k + p : p * n + j];
        wrong += std::abs(c[i * n + j] - sum) < 1e-5 ? 0 : 1;
      }
    }
    CAPTURE(trial, m, n, k);
    CHECK(wrong == 0);
    CHECK(count_flops(kernel.function) == 2 * m * n * k);
  }
}

TEST_CASE("a gemm sums widely and rounds once") {
  const auto sum = [](int64_t tile) {
    const TileKernel kernel(
        gemm_text(), gemm_arguments(1, 1, 3, {{"bk", {tile}}, {"dtype", {"float16"s}}, {"accum", {"float16"s}}}));
    kernel.set(0, {2048, 1, 1});
    kernel.set(1, {1, 1, 1});
    kernel.interpret();
    return kernel.numbers(3)[0];
  };
  CHECK(sum(4) == 2050);
  CHECK(sum(1) == 2048);
}

TEST_CASE("integer operations wrap, and divide as Python or C does") {
  const Numbers x = {-7, 7, 0, 100};
  CHECK(map("int32", x, "x // 2") == Numbers{-4, 3, 0, 50});
  CHECK(map("int32", x, "x % -3") == Numbers{-1, -2, 0, -2});
  CHECK(map("int32", x, "T.truncdiv(x, 2) * 10 + T.truncmod(x, 2)") == Numbers{-31, 31, 0, 500});
  CHECK(map("int32", x, "((x >> 1) ^ (x << 2)) & ~1") == Numbers{24, 30, 0, 418});
  CHECK(map("int32", x, "T.min(x, 5) - T.max(-x, 1)") == Numbers{-14, 4, -1, 4});
  CHECK(map("int8", x, "(x * x) // (x | 1)") == Numbers{-7, 7, 0, 0});
  CHECK(map("uint64", {0x1p63, 1, 0, 5}, "T.if_then_else(x < T.cast(2, 'uint64'), x, x >> 62)") == Numbers{2, 1, 0, 0});
  CHECK(map("int64", {-0x1p63, 4, -1, -1}, "x // X[3]") == Numbers{-0x1p63, -4, 1, 1});
}

TEST_CASE("float operations round to their types") {
  CHECK(map("float16", {2048, 1, 0.5, 60000}, "(x + X[1]) + X[1]") == Numbers{2048, 3, 2.5, 60000});
  CHECK(map("float16", {2048, 1, 0.5, 60000}, "(x + 1.0) + 1.0") == Numbers{2050, 3, 2.5, 60000});
  CHECK(map("bfloat16", {1, 2, 4, 0}, "x / (x + X[1])") == Numbers{0.333984375, 0.5, 0.66796875, 0});
  CHECK(map("float32", {-2.5, 2.5, 0.25, 4}, "T.cast(x, 'int32')") == Numbers{-2, 2, 0, 4});
  CHECK(map("float32", {-2.5, 2.5, 0.25, 4}, "T.floor(x) + T.pow(T.abs(x), X[3])") ==
        Numbers{36.0625, 41.0625, 0x1p-8, 260});
  CHECK(map("float32", {0, 1, -INFINITY, 2}, "T.exp(x)") == Numbers{1, 2.7182817F, 0, 7.389056F});
}

TEST_CASE("a condition guards what follows it") {
  CHECK(map("int32", {0, 2, 3, 0}, "T.if_then_else(x != 0, 6 // x, -1)") == Numbers{-1, 3, 2, -1});
  CHECK(map("int32", {0, 2, 3, 0}, "1 if x == 0 or (not x < 0 and 6 // x == 3) else 0") == Numbers{1, 1, 0, 1});
}

TEST_CASE("outside a tensor a load gives 0 and a store is dropped") {
  const Numbers x = {1, 2, 3, 4};
  CHECK(map("float32", x, "X[i + 2] + X[i - 3]") == Numbers{3, 4, 0, 1});
  CHECK(run("float32", x, "for i in T.Parallel(4):\n  Y[2 * i - 1] = X[i]") == Numbers{9, 2, 9, 3});
  CHECK(run("int32", x,
            "s = T.alloc_shared((4,), 'int32')\nn = X[0]\nT.copy(X[n - 3:n + 1], s)\nT.copy(s, Y[n:n + 4])") ==
        Numbers{9, 0, 0, 1});
  CHECK(run("int32", x, "s = T.alloc_shared((4,), 'int32')\nn = X[3] * 1000\nT.copy(X[n:n + 4], s)\nT.copy(s, Y)") ==
        Numbers{0, 0, 0, 0});
}

TEST_CASE("a copy pairs long axes, and bounds each axis on its own") {
  const TileKernel kernel(R"(
@T.prim_func
def main(X: T.Tensor((2, 3, 2), 'int32'), Y: T.Tensor((3, 4), 'float16')):
    with T.Kernel(1) as g:
        T.fill(Y[2:3, 1:4], 7)
        T.copy(X[0:2, g + 1:g + 4, 1], Y[0:2, 0:3])
)");
  kernel.set(0, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  kernel.set(1, Numbers(12, -1));
  kernel.interpret();
  CHECK(kernel.numbers(1) == Numbers{3, 5, 0, -1, 9, 11, 0, -1, -1, 7, 7, 7});
}

TEST_CASE("a copy within one tile reads before it writes") {
  CHECK(run("int32", {1, 2, 3, 4},
            "s = T.alloc_shared((4,), 'int32')\nT.copy(X, s)\nT.copy(s[0:3], s[1:4])\nT.copy(s, Y)") ==
        Numbers{1, 1, 2, 3});
}

TEST_CASE("loops break and continue") {
  CHECK(run("int32", {5, 1, 3, 4}, R"(for i in T.serial(4):
  if i == 1:
    continue
  n = T.alloc_var('int32', init=0)
  while n < 100:
    if n == X[i]:
      break
    n += 1
  Y[i] = n
  if i == 2:
    break)") == Numbers{5, 9, 3, 9});
}

TEST_CASE("threads have their own variables, diverge, and see what the others stored") {
  TileKernel kernel(R"(
@T.prim_func
def main(X: T.Tensor((4,), 'int32'), Y: T.Tensor((4,), 'int32')):
    with T.Kernel(2, threads=4) as t:
        s = T.alloc_shared((4,), 'int32')
        total = T.alloc_fragment((1,), 'int32')
        for i in T.Parallel(1):
            total[i] = 50
        total[0] += 50
        n = T.alloc_var('int32', init=0)
        for i in T.serial(t + 1):
            if i == 1:
                continue
            if i == 3:
                break
            n += X[i]
        s[t] = n
        Y[t] = s[3 - t] + total[0]
)");
  // The block's index stands in for the thread's.
  ir::Launch launch = *kernel.function.body.as<ir::Launch>();
  launch.body = ir::substitute(launch.body, {{launch.block_vars[0].get(), launch.thread_var}});
  kernel.function.body = ir::Stmt(launch, {});
  kernel.set(0, {1, 2, 3, 4});
  kernel.interpret();
  CHECK(kernel.numbers(1) == Numbers{104, 104, 101, 101});
}

TEST_CASE("a tile that is never initialised shows as NaN, even behind a maximum") {
  const TileKernel kernel =
      small("float32", "s = T.alloc_shared((4,), 'float32')\nfor i in T.Parallel(4):\n  Y[i] = T.max(0, s[i])");
  kernel.interpret();
  CHECK(std::isnan(kernel.numbers(1)[0]));
  CHECK_FALSE(tensors::is_poison(kernel.views()[1], 0));
}

TEST_CASE("a fault at run time is an error at its line") {
  const Numbers x = {1, 0, 3, 4};
  CHECK_THROWS_WITH(map("int32", x, "5 % x"), HasText("kernel.py:7:") && HasText("integer division by zero"));
  CHECK_THROWS_WITH(run("int32", x, "s = T.alloc_shared((2, 4), 'int32')\ns[1, X[3]] = 1"),
                    HasText("kernel.py:6:") && HasText("s[1, 4] is outside the tile, whose shape is (2, 4)"));
  CHECK_THROWS_WITH(run("int32", x,
                        "s = T.alloc_shared((4, 4), 'int8')\nc = T.alloc_fragment((2, 4), 'int32')\nr = "
                        "X[2]\nT.gemm(s[r:r + 2, :], s, c)"),
                    HasText("kernel.py:8:") && HasText("2 elements from 3 on along axis 0 of 's'"));
  CHECK_THROWS_WITH(run("int32", x, "s = T.alloc_shared((16384, 16384), 'int64')\nT.clear(s)"),
                    HasText("'s' takes 2048 MiB"));
  CHECK_THROWS_WITH(run("int32", x, "while X[0] > 0:\n  Y[0] = 1"),
                    HasText("kernel.py:5:") && HasText("this loop has not ended"));
}

TEST_CASE("a long run ends at its time limit, or when the caller's poll throws") {
  const TileKernel kernel =
      small("int32", "for i in T.serial(2000000000):\n  for j in T.serial(2000000000):\n    Y[0] = j");
  CHECK_THROWS_WITH(kernel.interpret({.limits = {.time = std::chrono::milliseconds(20)}}),
                    HasText("still running here after 0.02 s"));
  int polls = 0;
  const auto poll = [&] {
    if (++polls == 3) throw std::runtime_error("interrupted");
  };
  CHECK_THROWS_WITH(kernel.interpret({.limits = {.poll = poll}}), "interrupted");
}

TEST_CASE("a single block can be run, and says what it wrote") {
  const TileKernel kernel(gemm_text(), gemm_arguments(5, 5, 3, {{"bm", {4}}, {"bn", {3}}}));
  Interpreter interpreter(kernel.function, kernel.views(), {.track_writes = true});
  CHECK(interpreter.grid(0) == std::vector<int64_t>{2, 2});
  interpreter.run_block(0, 2);
  interpreter.run_block(0, 2);
  CHECK(interpreter.written(3) == std::vector<int64_t>{20, 21, 22});
  const Numbers c = kernel.numbers(3);
  CHECK(std::count_if(c.begin(), c.end(), [](double value) { return !std::isnan(value); }) == 3);
}

TEST_CASE("a param's role follows from what the kernel does with it") {
  using tensors::Role;
  const TileKernel kernel(R"(
@tilelang.jit(out_idx=[3])
def roles():
    V = T.Tensor((4,), 'float32')
    @T.prim_func
    def main(Read: V, Both: V, Written: V, Declared: V, Unused: V):
        with T.Kernel(1):
            T.copy(Read, Written)
            T.clear(Declared)
            for i in T.Parallel(4):
                Both[i] += Declared[i]
    return main
)");
  std::vector<Role> roles;
  for (const tensors::Parameter& parameter : tensors::parameters_of(kernel.function)) roles.push_back(parameter.role);
  CHECK(roles == std::vector{Role::Input, Role::Updated, Role::Output, Role::Output, Role::Input});
}

/// The operations of a kernel over A[20, 27] and B[27, 16], whose one block has tiles a, b and c of 32 x 32.
std::optional<int64_t> flops_of(const std::string& body) {
  return count_flops(TileKernel(R"(
@T.prim_func
def main(A: T.Tensor((20, 27), 'float16'), B: T.Tensor((27, 16), 'float16'), N: T.Tensor((1,), 'int32')):
  with T.Kernel(1) as g:
    a = T.alloc_shared((32, 32), 'float16')
    b = T.alloc_shared((32, 32), 'float16')
    c = T.alloc_fragment((32, 32), 'float32')
    T.copy(A[g, g], a)
    T.copy(B[g, g], b)
)" + body + "\n")
                         .function);
}

TEST_CASE("padding is not counted, however it reaches a gemm") {
  constexpr int64_t kUseful = 2 * 20 * 27 * 16;
  CHECK(flops_of(R"(
    for k in T.serial(4):
      T.gemm(a[:, k * 8:k * 8 + 8], b[k * 8:k * 8 + 8, :], c))") == kUseful);
  CHECK(flops_of(R"(
    f = T.alloc_fragment((32, 32), 'float16')
    T.copy(a, f)
    T.gemm(f, b, c))") == kUseful);
  CHECK(flops_of(R"(
    f = T.alloc_shared((32, 32), 'float16')
    for k, i in T.Parallel(32, 32):
      row = g + i
      f[k, i] = A[row, k] * 2
    T.gemm(f, b, c, transpose_A=True))") == kUseful);
  CHECK(flops_of(R"(
    f = T.alloc_fragment((32, 32), 'float16')
    T.gemm(a, b, c)
    T.copy(c, f)
    T.gemm(f, b, c, transpose_B=True))") == 2 * kUseful);
  CHECK(flops_of("    T.fill(a, 1)\n    T.gemm(a, b, c)") == 2 * 32 * 27 * 16);
}

TEST_CASE("the count follows control flow that indices decide, and is unknown where data decides") {
  CHECK(flops_of(R"(
    n = T.alloc_var('int32', init=0)
    while n < 10:
      if n % 3 == 0:
        T.gemm(a, b, c)
      if N[0] > 0:
        c[0, 0] = 0
      n += 2)") == 2 * (2 * 20 * 27 * 16));
  CHECK_FALSE(flops_of("    T.clear(c)"));
  CHECK_FALSE(flops_of("    for k in T.serial(N[0]):\n      T.gemm(a, b, c)"));
  CHECK_FALSE(flops_of("    for k in T.serial(2):\n      T.gemm(a, b, c)\n      if N[0] > 0:\n        break"));
}

}  // namespace
}  // namespace tw::reference

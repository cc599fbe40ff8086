#include <random>

#include "runner/reference/interpreter.h"
#include "tests/compiler/language/kernel_text.h"
#include "tests/support/catch.h"
#include "tests/support/tensor_values.h"

using namespace tw;
using test::body_of;
using test::Numbers;

namespace {

/// Runs the first block of `launch_of` on zeroed tensors, and returns the first `count` elements of `I`.
Numbers run(const std::string& body, size_t count, const std::string& definitions = "") {
  const ir::Function function = test::launch_of(body, definitions).trace({}, cuda_target(80)).module.functions.at(0);
  std::vector<tensors::Tensor> all;
  for (const ir::Buffer& param : function.params) {
    all.push_back(
        test::tensor_of(ir::to_string(param->type), ir::static_shape(param), Numbers(ir::element_count(param))));
  }
  reference::Interpreter(function, tensors::views_of(all)).run_block(0, 0);
  Numbers numbers = test::numbers_in(all.back().view());
  numbers.resize(count);
  return numbers;
}

std::string type_of(const std::string& expression) {
  const std::string text = body_of("h = X[0, 0, 0]; f = F[0]; i = I[0]\nresult = " + expression);
  const size_t start = text.find("let result: ");
  return start == std::string::npos ? text : text.substr(start + 12, text.find(" =", start) - start - 12);
}

}  // namespace

TEST_CASE("Operands are unified by the language's rules") {
  const std::pair<std::string, std::string> cases[] = {{"h * 2", "float16"},
                                                       {"h * 0.5", "float32"},
                                                       {"h + f", "float32"},
                                                       {"h + T.bfloat16(f)", "float16"},
                                                       {"T.bfloat16(f) * i", "bfloat16"},
                                                       {"T.uint8(i) + 1", "int32"},
                                                       {"T.int8(i) * T.int8(i)", "int8"},
                                                       {"i + T.uint32(i)", "uint32"},
                                                       {"T.uint32(i) + T.int64(i)", "int64"},
                                                       {"i + 2**40", "int64"},
                                                       {"(i > 0) + T.int8(i)", "int8"},
                                                       {"(i > 0) + (i < 9)", "int32"},
                                                       {"(i > 0) ^ ~(f < 1)", "bool"},
                                                       {"h if i else 0", "float16"},
                                                       {"T.max(h, 0.0)", "float32"},
                                                       {"T.exp(h)", "float16"},
                                                       {"T.sqrt(i)", "float32"},
                                                       {"T.rsqrt(h)", "float16"},
                                                       {"T.pow(i, 2)", "int32"},
                                                       {"f.astype(h.dtype)", "float16"},
                                                       {"T.Cast('long', f)", "int64"}};
  for (const auto& [expression, type] : cases) {
    CAPTURE(expression);
    CHECK(type_of(expression) == type);
  }
}

TEST_CASE("Device arithmetic follows Python on negative numbers") {
  CHECK(run(R"(n = I[63] - 7
I[0], I[1], I[2], I[3] = n // 2, n % 2, T.truncdiv(n, 2), T.truncmod(n, 2)
I[4], I[5], I[6], I[7] = T.ceildiv(n, 2), T.ceildiv(n, n + 5), T.abs(n), n >> 1
I[8], I[9], I[10] = T.clamp(n, -3, 3), -9 < n <= -7, not n or n > 0
I[11], I[12], I[13] = T.round(n / 2.0 + 1), T.sigmoid(F[0]) * 10, T.rsqrt(F[0] + 0.25)
I[14], I[15], I[16] = T.isinf(-T.infinity("half")), T.max_value("int8"), T.pow(n, 3))",
            17) == Numbers{-4, 1, -3, -1, -3, 4, 7, -4, -3, 1, 0, -2, 5, 2, 1, 127, -343});
}

TEST_CASE("A loop visits what range does, with static or device bounds") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const int start = static_cast<int>(random() % 21) - 10;
    const int stop = static_cast<int>(random() % 21) - 10;
    const int step = static_cast<int>(random() % 3 + 1) * (trial % 2 == 0 ? 1 : -1);
    Numbers expected;
    for (int i = start; step > 0 ? i < stop : i > stop; i += step) expected.push_back(100 + i);
    expected.push_back(0);
    const std::string body = "n = T.alloc_var('int32')\nfor i in " +
                             std::string(trial % 3 == 0 ? "T.unroll(" : "range(") + (trial % 4 < 2 ? "n + " : "") +
                             std::to_string(start) + ", " + std::to_string(stop) + ", " + std::to_string(step) +
                             "):\n  I[n] = 100 + i\n  n += 1";
    CAPTURE(body);
    CHECK(run(body, expected.size()) == expected);
  }
}

TEST_CASE("The workers of T.Persistent visit every point once") {
  Numbers expected(2 * 3 * 5, 1);
  expected.resize(40);
  CHECK(run("for w in range(4):\n  for x, y, z in T.Persistent([2, 3, 5], 4, w, group_size=2):\n    I[x * 15 + y * 5 + "
            "z] += 1",
            40) == expected);
}

TEST_CASE("A name is a snapshot, and a T.alloc_var is storage") {
  CHECK(run(R"(v = T.alloc_var("int32", 5)
old = v
v += 1.9
I[0], I[1] = old, v
I[0], I[1] = I[1], I[0]
late = (I[2],)
I[2] = I[3] = I[2] + 7
I[4] = late[0]
while v > 0:
  v -= 1
  if v == 4: continue
  elif v == 1: break
  I[5] += v)",
            6) == Numbers{6, 5, 7, 7, 7, 10});
}

TEST_CASE("Macros are inlined, and write through a T.Ref") {
  CHECK(run(R"(v = T.alloc_var("int32")
I[2], I[3] = bump(v, 3)
bump(I[I[0]], 4)
I[1] = v + factorial(4)
while bump(v, 1)[1] < 6: I[4] += 1
for i in T.Parallel(4):
  if i == 1: continue
  I[5 + i] = 1)",
            9, R"(@T.macro
def bump(slot: T.Ref, by):
  before = slot
  slot += by
  slot = slot + 0
  return before, slot
@T.macro
def factorial(n):
  if n == 0: return 1
  return n * factorial(n - 1))") == Numbers{4, 27, 0, 3, 2, 1, 0, 1, 1});
}

TEST_CASE("Static control flow leaves no trace") {
  CHECK(body_of("if T.ceildiv(9, 4) == 2: undefined()\nelif 4 or undefined: I[0] = [n for n in (1, 2)][-1]\nwhile "
                "False: I[0] = 0") == "I[0] = 2");
  CHECK(body_of("I[0] = total([I[n] for n in (1, 2)])",
                "def total(xs):\n  for x in xs[1:]: xs[0] += x\n  return xs[0]") == "I[0] = I[1] + I[2]");
  CHECK(body_of("I[T.float16.bits] = tilelang.next_power_of_2(33) + tilelang.cdiv(7, 2) + X.strides[0]") ==
        "I[16] = 2116");
  CHECK(body_of("S = T.alloc_shared(8, 'half')\nT.annotate_layout({S: "
                "tilelang.layout.make_swizzled_layout(S)})\nT.no_set_max_nreg()") == "shared S: float16[8]");
}

TEST_CASE("Loops keep their kind, and a sole nested T.Parallel is merged") {
  CHECK(body_of("for i in T.unroll(2, 10, 4, unroll_factor=2): I[i] = 0") ==
        "for i_trip in unrolled(2, factor=2):\n  let i: int32 = 2 + i_trip * 4\n  I[i] = 0");
  CHECK(body_of("for i in T.Unroll(0, 3, 1, explicit=True): I[i] = 0") == "for i in expanded(3):\n  I[i] = 0");
  CHECK(body_of("for i, j in T.grid(2, b): I[i] = j") == "for i in serial(2):\n  for j in serial(b):\n    I[i] = j");
  CHECK(body_of("for i in T.Parallel(2):\n  for j in T.Parallel(3): I[j] = i") ==
        "for i, j in parallel(2, 3):\n  I[j] = i");
  CHECK(body_of("for i in T.vectorized(4): I[-1 - i] = I[i - 1]") ==
        "for i in vectorized(4):\n  I[-1 - i + 64] = I[i - 1]");
}

TEST_CASE("T.copy pairs its operands") {
  const auto copy = [](const std::string& operands) {
    const std::string text =
        body_of("S = T.alloc_shared((16, 32), 'half'); V = T.alloc_fragment(16, 'float'); s = b * 16\nT.copy(" +
                operands + ")");
    return text.starts_with("shared") ? text.substr(text.rfind('\n') + 1) : text;
  };
  CHECK(copy("X[b, s, 0], S") == "copy(X[b, s :+ 16, 0 :+ 32], S)");
  CHECK(copy("V, X[1, 2, s]") == "copy(V, X[1, 2, s :+ 16])");
  CHECK(copy("I[s], V") == "copy(I[s :+ 16], V)");
  CHECK(copy("X[b, s:(b + 1) * 16, 3], V") == "copy(X[b, s :+ 16, 3], V)");
  CHECK(copy("X[b, s:T.min(s + 16, 20), :8], S") == "copy(X[b, s :+ 16, 0 :+ 32], S)");
  CHECK(copy("V, I[:4]") == "copy(V, I[0 :+ 16])");
  CHECK(copy("X[0, 0, -1], F[0]") == "F[0] = float32(X[0, 0, 31])");
  CHECK_THAT(copy("I, V"), HasText("k.py:6:5: error: the shapes in T.copy from 'I' (64,) to 'V' (16,) do not match"));
  CHECK_THAT(copy("I[:32], V"), HasText("the destination is shorter than the source"));
  CHECK_THAT(copy("V, S[:, :]"), HasText("'V' (16,) to 'S' (16, 32)"));
  CHECK_THAT(copy("V[:s], I[0]"), HasText("the length of a slice must be static"));
  CHECK_THAT(copy("3, V"), HasText("expected a buffer, region or element for 'src' of T.copy, not int"));
}

TEST_CASE("T.gemm checks shapes, scopes and types") {
  const auto gemm = [](const std::string& operands) {
    return body_of(
        "A = T.alloc_shared((2, 16, 8), 'half'); B = T.alloc_shared((8, 32), 'half')\n"
        "C = T.alloc_fragment((16, 32), 'float'); D = T.alloc_fragment((8, 32), 'float')\nT.gemm(" +
        operands + ")");
  };
  CHECK_THAT(gemm("A[b, :, :], B, C"), HasText("gemm(A[b, 0 :+ 16, 0 :+ 8], B, C"));
  CHECK_THAT(gemm("A[b, :, :], B, C, transpose_A=True"),
             HasText("k.py:7:5: error: the shapes in T.gemm do not match: K is 16 in 'A' (1, 16, 8) transposed, but 8 "
                     "in 'B' (8, 32)"));
  CHECK_THAT(gemm("A[b, :, :], B, D"), HasText("M is 16 in 'A' (1, 16, 8), but 8 in 'D' (8, 32)"));
  CHECK_THAT(gemm("A[b, :, :], B[:, :16], C"), HasText("N is 16 in 'B' (8, 16), but 32 in 'C' (16, 32)"));
  CHECK_THAT(gemm("A, B, C"), HasText("must be a matrix on its last two axes"));
  CHECK_THAT(gemm("A[b, :, 4:12], B, C"), HasText("reaches outside 'A'"));
  CHECK_THAT(gemm("X[b, :16, :8], B, C"), HasText("'A' of T.gemm must be shared or a fragment, but 'X' is global"));
  CHECK_THAT(gemm("A[b, :, :], B, B"), HasText("'C' of T.gemm must be a fragment, but 'B' is shared"));
  CHECK_THAT(gemm("A[b, :, :], D, C"), HasText("must have one dtype"));
  CHECK_THAT(gemm("A[b, :, :], B, C, transpose_b=True"), HasText("did you mean 'transpose_B'?"));
}

TEST_CASE("A name that we lack is named with its line") {
  CHECK_THAT(body_of("pass\nT.tma_copy(F, F)"),
             HasText("k.py:6:5: error: T.tma_copy is not supported") && !HasText("did you mean"));
  CHECK_THAT(body_of("T.alloc_shard((1,), 'half')"),
             HasText("T.alloc_shard is not supported") && HasText("did you mean 'alloc_shared'?"));
  CHECK_THAT(body_of("T.alloc_shared((1,), T.float8_e5m2fnuz)"), HasText("the dtype float8_e5m2fnuz is not supported"));
  CHECK_THAT(body_of("helper(F)", "from absent import helper"),
             HasText("k.py:5:5: error: this depends on 'absent.helper'"));
  CHECK(body_of("I[0] = X.dtype in (T.float8_e4m3, 'float16')") == "I[0] = 1");
}

TEST_CASE("What the language forbids is an error that says why") {
  const std::string definitions = R"(@T.macro
def early(x):
  if x > 0: return 1
@T.macro
def twice(x):
  y = x * 2
  return y
@T.macro
def endless(x):
  for i in range(2): endless(x)
def plain_store(A): A[0] = 1
def plain_branch(x): return 1 if x > 0 else 2
def doubled(x, n): return doubled(x + x, n - 1) if n else x)";
  const std::pair<std::string, std::string> cases[] = {
      {"x = 0\nif b: x = I[0]\nI[1] = x", "'x' was bound in a block that has ended"},
      {"x = T.float32(0)\nif b: x = T.float32(1)\nF[1] = x", "'x' was bound in a block that has ended"},
      {"kept = []\nfor i in range(2): kept.append(i)\nI[0] = kept[0]", "a block that has ended"},
      {"for i in (1, 2): pass", "a 'for' in a kernel runs on the device"},
      {"while True: pass", "always true"},
      {"if I: pass", "the whole buffer 'I' cannot be a condition"},
      {"I += 1", "'+=' does not apply to a whole buffer"},
      {"I[0] = b / 2", "use '//'"},
      {"I[0] = b // 0", "division by zero"},
      {"F[0] = F[1] % 2", "takes integers, not float32"},
      {"I[0] = b ** 2", "use T.pow"},
      {"I[0] = max(b, 1)", "T.max"},
      {"I[0] = b and b", "a bool on each side of 'and'"},
      {"I[0.5] = 1", "an integer for an index, not float"},
      {"X[0, 0] = 1", "'X' has the shape (2, 64, 32), so it takes 3 indices, not 2"},
      {"T.reduce_sum(X, F)", "must be shared or a fragment, but 'X' is global"},
      {"a = T.alloc_fragment((4, 8), 'float32'); T.reduce_sum(a, T.alloc_fragment((8,), 'float32'))",
       "cannot hold the reduction of 'a' (4, 8) along dim 1"},
      {"a = T.alloc_fragment((4,), 'float32'); T.cumsum(a, dim=1)", "so it has no dim 1"},
      {"a = T.alloc_fragment((1,), 'float32'); T.reduce_bitor(a, a)", "needs integers"},
      {"a = T.alloc_fragment((4,), 'float32'); T.atomic_add(a[0], 1)", "needs a tensor or a shared buffer"},
      {"T.atomic_add(I[0], 1, memory_order='soon')", "the memory order 'soon' must be one of"},
      {"I[1] = T.if_then_else(I[2] > 0, T.atomic_add(I[0], 1, return_prev=True), 0)",
       "an atomic cannot stand in an operand"},
      {"T.reshape(I, (12345,))", "must keep the number of bits"},
      {"T.view(T.alloc_shared((4,), 'int32'), (16,), 'int8')[0] = 1", "cannot be written apart"},
      {"T.reinterpret(I[0], 'float16')", "the widths must match"},
      {"a = T.alloc_shared((4,), 'int32'); T.clear(a); T.sync_grid(); I[0] = a[0]",
       "'a' cannot be kept across a barrier of the grid"},
      {"for _ in T.serial(T.get_thread_binding()): T.sync_threads()", "all threads must reach this together"},
      {"for i in T.Parallel(4): I[i] = T.get_thread_binding()", "cannot stand inside T.Parallel"},
      {"S = T.alloc_shared(4, 'int')\nS[4] = 0", "outside 'S', whose shape is (4,)"},
      {"T.fill(I[:65], 0)", "reaches outside 'I'"},
      {"T.alloc_shared((b,), 'int')", "a static integer for a size in T.alloc_shared, not a device int32"},
      {"T.alloc_shared((2**40, 2**40), 'int')", "past the limit of 2^28 elements"},
      {"for i in T.unroll(4, unroll_factor=0): pass", "'unroll_factor' of T.unroll must be at least 1, not 0"},
      {"for i in T.unroll(4, explicit=True, unroll_factor=2): pass", "not both"},
      {"for i in T.unroll(b, explicit=True): pass", "needs a static number of iterations"},
      {"for i in T.serial(0, 4, 0): pass", "must not be 0"},
      {"for i in T.Parallel(4): T.clear(I)", "a tile operation cannot stand inside T.Parallel"},
      {"for i in T.Parallel(4): break", "'break' cannot leave T.Parallel"},
      {"for i in T.Parallel(4):\n  for j in T.Pipelined(2): pass", "T.Pipelined cannot stand inside T.Parallel"},
      {"for i in T.Parallel(4):\n  I[i] = 0\n  for j in T.Parallel(2): I[j] = 0", "must be its only statement"},
      {"L = T.alloc_local(4, 'int')\nfor i in T.Parallel(4): L[i] = 0", "cannot be indexed by a T.Parallel index"},
      {"with T.Kernel(1): pass", "T.Kernel inside a T.Kernel"},
      {"T.annotate_layout({X: None})", "a T.Layout for the tensor 'X'"},
      {"early(b)", "'return' cannot stand under a device 'if' or loop"},
      {"I[0] = twice(b) if b > 0 else 0", "an operand that the device may skip"},
      {"endless(b)", "past the limit of 100 blocks"},
      {"plain_store(I)", "a plain Python function cannot store"},
      {"plain_branch(b)", "a device value has no truth value"},
      {"I[0] = doubled(b, 60)", "past the limit of 20000 operations"},
  };
  for (const auto& [body, message] : cases)
    CHECK_THAT(body_of(body, definitions), HasText("k.py:") && HasText(message));
}

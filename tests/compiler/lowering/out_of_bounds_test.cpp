#include <sstream>

#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

/// The warnings on a launch of 4 blocks, whose body starts on line 6. `switched_on` is the kernel's own choice.
std::string warnings_on(const std::string& body, bool switched_on = true) {
  std::string text = "import tilelang, tilelang.language as T\n@tilelang.jit";
  if (switched_on) text += "(pass_configs={tilelang.PassConfigKey.TL_DISABLE_OUT_OF_BOUND_WARNING: False})";
  text += R"(
def k(A: T.Tensor((100,), "float32"), I: T.Tensor((128,), "int32"), M: T.Tensor((128, 30), "float32")):
  with T.Kernel(4) as b:
    tile = T.alloc_shared((32,), "float32")
)";
  std::istringstream lines(body);
  for (std::string line; std::getline(lines, line);) text += "    " + line + "\n";
  const ScratchFolder folder;
  std::string found;
  for (const Warning& warning : compile_verified(folder.write("k.py", text), "", {cpu_target(16)}).findings.warnings) {
    found += to_string(warning) + "\n";
  }
  return found;
}

TEST_CASE("out-of-bounds warnings are off by default") {
  CHECK(warnings_on("A[b * 40] = 1", false).empty());
  CHECK_FALSE(warnings_on("A[b * 40] = 1").empty());
}

TEST_CASE("an access that may be out of bounds draws a warning with its line, axis and reach") {
  const auto [body, line, access, cause] = GENERATE(table<std::string, int, std::string, std::string>({
      {"for i in T.Parallel(32):\n  A[b * 32 + i] = 1", 7, "write of 'A'", "100 elements, and its index may reach 127"},
      {"A[b] = A[b - 1]", 6, "read of 'A'", "may reach -1"},
      {"A[b] = A[I[b]]", 6, "read of 'A'", "has no known bound"},
      {"for i in T.serial(33):\n  tile[i] = 0", 7, "write of 'tile'", "may reach 32"},
      {"T.copy(A[b * 32], tile)", 6, "read of 'A'", "may reach 127"},
      {"T.copy(tile, M[b, 0])", 6, "write of 'M'", "axis 1 has 30 elements, and its index may reach 31"},
      {"T.fill(tile[b * 8 + 1:b * 8 + 9], 0)", 6, "write of 'tile'", "may reach 32"},
      {"for i in T.Parallel(128):\n  if i <= 100:\n    A[i] = 1", 8, "write of 'A'", "axis 0"},
      {"for i in T.Parallel(128):\n  if i < 100:\n    I[i] = 1\n  else:\n    A[i] = 1", 10, "write of 'A'", "axis 0"},
      {"for i in T.Parallel(128):\n  if i < 100 or b == 0:\n    A[i] = 1", 8, "write of 'A'", "axis 0"},
      {"j = I[b]\nif b == 0:\n  T.device_assert(0 <= j < 100)\nA[j] = 1", 9, "write of 'A'", "no known bound"},
      {"A[I[b] & 127] = 1", 6, "write of 'A'", "may reach 127"},
      {"A[I[b] & -2] = 1", 6, "write of 'A'", "no known bound"},
      {"if b != 1:\n  A[b - 1] = 1", 7, "write of 'A'", "may reach -1"},
      {"A[T.if_then_else(b > 0, b - 2, 0)] = 1", 6, "write of 'A'", "axis 0"},
      {"v = T.alloc_var('int32')\nwhile v < 100:\n  v += 1\n  A[v] = 1", 9, "write of 'A'", "axis 0"},
      {"v = T.alloc_var('int32')\nwhile v < 100:\n  A[v] = 1\n  v += I[b]", 8, "write of 'A'", "axis 0"},
      {"v = T.alloc_var('int32')\nfor i in range(200):\n  A[v] = 1\n  v += 1", 8, "write of 'A'", "axis 0"},
      {"v = T.alloc_var('int32')\nif b == 0:\n  v = 100\nA[v] = 1", 9, "write of 'A'", "axis 0"},
      {"v = T.alloc_local(1, 'int32')\nv[0] = 0\nT.fill(v, 100)\nA[v[0]] = 1", 9, "write of 'A'", "axis 0"},
  }));
  CAPTURE(body);
  const std::string found = warnings_on(body);
  CHECK_THAT(found, HasText("k.py:" + std::to_string(line) + ":") &&
                        HasText("warning: this " + access + " may be out of bounds") && HasText(cause));
  CHECK(found.find("warning:") == found.rfind("warning:"));
}

TEST_CASE("an access that its loops, conditions or asserts keep in bounds draws none") {
  const std::string body =
      GENERATE("for i in T.Parallel(25):\n  A[b * 25 + i] = A[99 - i]", "T.copy(M[b * 32:b * 32 + 32, 29], tile)",
               "for i in T.Parallel(32):\n  at = b * 32 + i\n  if at < 100:\n    A[at] = 1",
               "for i in T.Parallel(128):\n  if i >= 100:\n    I[i] = 1\n  else:\n    A[i] = 1",
               "for i in T.Parallel(128):\n  M[i, 0] = A[i] if i < 100 else A[i - 100]",
               "for i in T.Parallel(128):\n  if i < 100 and A[i] > 0:\n    I[i] = 1",
               "for i in T.serial(128):\n  if i >= 100:\n    break\n  A[i] = 1",
               "j = I[b]\nT.device_assert(0 <= j < 100)\nA[j] = 1", "A[I[b] % 100] = A[T.max(T.min(I[b], 99), 0)]",
               "for i in T.serial(100 - b * 25):\n  A[b * 25 + i] = 1", "if b == 0:\n  A[b * 500] = 1",
               "A[I[b] & 63] = 1", "if b != 0:\n  A[b - 1] = 1", "if b == 3:\n  I[0] = 0\nelse:\n  A[b + 97] = 1",
               "A[T.if_then_else(b > 0, b - 1, 0) + (96 if b == 9 else 1)] = 1",
               "v = T.alloc_var('int32')\nwhile v < 100:\n  A[v] = 1\n  v += 1",
               "v = T.alloc_var('int32', 99)\nwhile v >= 0:\n  A[v] = 1\n  v -= b + 1",
               "v = T.alloc_var('int32', 64)\nwhile v > 0:\n  A[v + b] = 1\n  v //= 2",
               "v = T.alloc_var('int32', I[b])\nif 0 <= v < 100:\n  A[v] = 1");
  CAPTURE(body);
  CHECK_THAT(warnings_on(body), !HasText("warning"));
}

}  // namespace
}  // namespace tw::test

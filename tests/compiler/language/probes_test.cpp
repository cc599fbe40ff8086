#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "tests/compiler/language/kernel_text.h"
#include "tests/support/catch.h"
#include "tests/support/probed_kernels.h"

namespace tw::test {
namespace {

TEST_CASE("An assert on a device value becomes a trap under the opposite condition") {
  CHECK(body_of("T.device_assert(b < 1, 'first')") == "if !(b < 1):\n  trap(\"first\")");
  CHECK(body_of("assert b < 1, f'{2 * 3} steps'") == "if !(b < 1):\n  trap(\"6 steps\")");
  CHECK(body_of("assert b < 1") == "if !(b < 1):\n  trap(\"b < 1\")");
  CHECK(body_of("T.device_assert(True)\nif b == 1:\n  T.device_assert(False)") == "if b == 1:\n  trap(\"\")");
  CHECK_THAT(body_of("check(b)", "def check(x):\n  T.device_assert(x < 1, 'from plain Python')"),
             HasText("trap(\"from plain Python\")"));
}

TEST_CASE("A misused assert or print is an error at its line") {
  const auto [body, cause] = GENERATE(table<std::string, std::string>({
      {"T.device_assert(F)", "expected a bool for 'condition'"},
      {"T.device_assert(b < 1, b)", "expected a string for 'msg'"},
      {"T.device_assert(b < 1, 'a\\0b')", "null character"},
      {"x = b < 1 and T.device_assert(b < 1)", "an operand that the device may skip"},
      {"T.print()", "something to print"},
      {"T.print('text')", "a number, a buffer or a region"},
      {"T.print(I[0:I[0]])", "lengths are static"},
      {"T.print(T.alloc_shared((4,), 'int32'), warp_id=-1)", "no block has a warp -1"},
      {"for i in T.Parallel(4): T.print(s)", "inside T.Parallel"},
  }));
  CHECK_THAT(body_of("s = T.alloc_shared((4,), 'int32')\n" + body), HasText("k.py:6:") && HasText(cause));
}

TEST_CASE_METHOD(ProbedKernels, "A compile error in a macro shows the stack that an assert there would") {
  const std::string report = expected_report();
  const std::string error = traced(kernel("guarded"), "'limit': 'no number'");
  CHECK_THAT(error, HasText(root + "/right/checks.py:4:") && HasText("^" + report.substr(report.find('\n'))));
}

TEST_CASE("The stack is right after an error inside a macro") {
  const language::Kernel kernel = kernel_of(R"(
@T.macro
def check(x):
    T.device_assert(x < 1, "checked")
@T.macro
def middle(x):
    check(x)
def factory():
    @T.prim_func
    def broken(X: T.Tensor((4,), "int32")):
        with T.Kernel(1):
            middle(None)
    @T.prim_func
    def sound(X: T.Tensor((4,), "int32")):
        with T.Kernel(1):
            check(X[0])
    return sound
)",
                                            ":factory");
  std::vector<std::string> reports;
  for_each_stmt(kernel.trace({}, cpu_target(16)).module.functions[0].body, [&](const ir::Stmt& stmt) {
    if (const auto* trap = stmt.as<ir::Trap>()) reports.push_back(report_of(*trap));
  });
  CHECK(reports == std::vector{fmt::format("Device assert failed: checked\n  at {0}:16 in sound\n  at {0}:4 in check",
                                           kernel.path())});
}

TEST_CASE("An error in a deep recursion shows both ends of its stack") {
  const std::string error = body_of("down(50)", "def down(n):\n  return down(n - 1) if n else 1 // 0");
  CHECK_THAT(error, HasText(":5 in k\n") && HasText("and 20 more frames"));
  CHECK(std::ranges::count(error, '\n') == 2 + 32 + 1);
}

TEST_CASE("A kernel's pass config of the wrong type is an error, and any other key is a hint") {
  const auto with = [](const std::string& entry) {
    return traced(kernel_of("\n@tilelang.jit(pass_configs={" + entry +
                            "})\ndef k(X: T.Tensor((4,), 'int32')):\n"
                            "  with T.Kernel(1):\n    X[0] = 1"));
  };
  CHECK_THAT(with("tilelang.PassConfigKey.TL_ENABLE_DUMP_IR: 'yes'"),
             HasText("k.py:") && HasText("'tl.enable_dump_ir' takes a bool, not 'yes'"));
  CHECK_THAT(with("tilelang.PassConfigKey.TL_DUMP_IR_DIR: 3"), HasText("'tl.dump_ir_path' takes a string, not 3"));
  CHECK_THAT(with("tilelang.PassConfigKey.TL_FORCE_LET_INLINE: True, 'tir.disable_vectorize': [1], "
                  "'tl.ptxas_register_usage_level': None"),
             HasText("X[0] = 1") && !HasText("error"));
}

}  // namespace
}  // namespace tw::test

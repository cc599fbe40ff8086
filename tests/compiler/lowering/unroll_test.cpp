#include <fmt/core.h>

#include <regex>

#include "runner/toolchain/toolchain.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

/// `body` starts on line 5, with three spaces.
CompiledKernel compiled(const std::string& body, const Target& target) {
  const ScratchFolder folder;
  const std::string text = R"(import tilelang.language as T
@T.prim_func
def k(X: T.Tensor((64,), "int32"), Y: T.Tensor((64, 24), "int32")):
  with T.Kernel(1, threads=32):
   )" + body + "\n";
  return compile_verified(folder.write("k.py", text), "", {target});
}

std::vector<std::string> matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression), std::sregex_token_iterator()};
}

std::vector<std::string> pragmas(const std::string& body, const Target& target) {
  const std::string source = compiled(body, target).source;
  return matches(source.substr(source.find("extern \"C\"")), "#pragma.*");
}

using Texts = std::vector<std::string>;

TEST_CASE("T.unroll gives each target's pragma, and nested loops keep their own factors") {
  const Target gpu = cuda_target(80);
  const Target cpu = cpu_target(16);
  const std::string whole = "for i in T.unroll(12): X[i] = i";
  CHECK(pragmas(whole, gpu) == Texts{"#pragma unroll"});
  CHECK(pragmas(whole, cpu) == Texts{"#pragma GCC unroll 12"});
  for (const int factor : {1, 4, 100}) {
    const std::string stepped = fmt::format("for i in T.unroll(0, 60, step=2, unroll_factor={}): X[i] = i", factor);
    CHECK(pragmas(stepped, gpu) == Texts{fmt::format("#pragma unroll {}", factor)});
    CHECK(pragmas(stepped, cpu) == Texts{fmt::format("#pragma GCC unroll {}", factor)});
  }

  const std::string nest = R"(for i in T.unroll(9, unroll_factor=3):
    for j in T.unroll(8, unroll_factor=2):
     for k in T.unroll(4): Y[i, j * 2 + k] += 1)";
  CHECK(pragmas(nest, gpu) == Texts{"#pragma unroll 3", "#pragma unroll 2", "#pragma unroll"});
  // The host's compiler unrolls only innermost loops by a factor, so the outer one is written out.
  CHECK(matches(compiled(nest, cpu).source, "#pragma GCC unroll 2").size() == 3);
}

TEST_CASE("the CUDA assembler unrolls by the factor") {
  if (!TILEWRIGHT_CUDA) return;
  const auto stores = [](int factor) {
    const std::string body = fmt::format("for i in T.unroll(60, unroll_factor={}): X[i] = Y[i, X[63] % 24]", factor);
    const Target target = cuda_target(80);
    return matches(toolchain::open_toolchain(target)->build(compiled(body, target).source).ptx, "st\\.global").size();
  };
  CHECK(stores(1) == 1);
  CHECK(stores(5) == 5);
}

TEST_CASE("explicit=True unrolls in the IR, with variables of its own for each copy") {
  const Target target = GENERATE(cpu_target(16), cuda_target(80));
  const std::string core =
      to_text(compiled("for i in T.unroll(7, 0, -3, explicit=True):\n    v = X[i]\n    X[i] = v * v", target).core);
  CHECK_THAT(core, !HasText("for "));
  CHECK(matches(core, "let v.*") == Texts{"let v: int32 = X[7]", "let v_1: int32 = X[4]", "let v_2: int32 = X[1]"});
}

TEST_CASE("the spellings of one loop give one program") {
  const Target target = GENERATE(cpu_target(16), cuda_target(80));
  const auto source = [&](const std::string& loop) {
    return compiled("for i in " + loop + ": X[i] = i", target).source;
  };
  CHECK(source("T.unroll(2, 9, 1, unroll_factor=2)") == source("T.unroll(2, 9, unroll_factor=2)"));
  CHECK(source("T.unroll(0, stop=9, step=None, explicit=False, unroll_factor=None, annotations=None)") ==
        source("T.unroll(9)"));
  CHECK(source("T.Unroll(9, unroll_factor=2)") == source("T.unroll(9, unroll_factor=2)"));
  CHECK(source("T.unroll(9, annotations={'pragma_unroll_factor': 2, 'other': 1})") ==
        source("T.unroll(9, unroll_factor=2)"));
  CHECK(source("T.unroll(9, annotations={'pragma_unroll_explicit': True})") == source("T.unroll(9, explicit=True)"));
  CHECK(source("T.Serial(1, 9, 3)") == source("T.serial(1, 9, 3)"));
  CHECK(source("T.serial(9)") != source("T.unroll(9)"));
}

TEST_CASE("unrolled loops visit what range does, whatever the step, the factor and the trip count") {
  std::string body = "zero = X[0] >> 8 ^ X[0] >> 9\n   T.clear(Y)";
  Numbers expected;
  const std::vector<std::array<int, 3>> ranges = {{0, 10, 1},  {3, 20, 3}, {10, -1, -1},
                                                  {9, -8, -4}, {5, 5, 2},  {2, 7, -1}};
  for (const auto& [start, stop, step] : ranges) {
    for (const std::string_view options : {"unroll_factor=4", "unroll_factor=3", "explicit=True"}) {
      // One kind of loop gets a start that only the device knows, and another loop inside it.
      const bool is_outer = options == "unroll_factor=3";
      const size_t row = expected.size() / 24;
      body += fmt::format(
          "\n   n = T.alloc_var('int32')\n   for i in T.unroll({}{}, {}, {}, {}):\n    {}Y[{}, n] += 100 + i\n    n += "
          "1",
          is_outer ? "zero + " : "", start, stop, step, options, is_outer ? "for once in range(zero + 1): " : "", row);
      for (int i = start; step > 0 ? i < stop : i > stop; i += step) expected.push_back(100 + i);
      expected.resize((row + 1) * 24);
    }
  }
  for (const std::string device : {"reference", "cpu", "sm_80"}) {
    CAPTURE(device);
    const Target target = device == "sm_80" ? cuda_target(80) : host_cpu_target();
    if (!can_run(target)) continue;
    KernelRun run(compiled(body, target));
    device == "reference" ? run.interpret() : run.run(target);
    CHECK(difference(run.values(1), expected) == kNoDifference);
  }
}

TEST_CASE("a bad unroll says what is wrong, and where") {
  const auto refusal = [](const std::string& loop) { compiled("for i in " + loop + ": pass", cpu_target(16)); };
  const auto at_its_line = HasText("k.py:5:");
  CHECK_THROWS_WITH(refusal("T.unroll(4, unroll_factor=0)"),
                    at_its_line && HasText("'unroll_factor' of T.unroll must be at least 1, not 0"));
  CHECK_THROWS_WITH(refusal("T.unroll(4, unroll_factor=-2)"), at_its_line && HasText("at least 1, not -2"));
  CHECK_THROWS_WITH(refusal("T.unroll(0, 4, 0)"), at_its_line && HasText("the step of a loop must not be 0"));
  CHECK_THROWS_WITH(refusal("T.unroll(4, explicit=True, unroll_factor=2)"),
                    at_its_line && HasText("either explicit=True or an unroll_factor, not both"));
  CHECK_THROWS_WITH(refusal("T.unroll(4, annotations=3)"), at_its_line && HasText("a dict for 'annotations'"));
}

}  // namespace
}  // namespace tw::test

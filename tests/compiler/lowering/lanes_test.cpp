#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "runner/tensors/elements.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

/// As an expected value: the result may be any.
constexpr double kAny = 1e300;

double as_float(double value) { return static_cast<float>(value); }

/// Floats of every exponent, the halves and quarters that roundings tie on, and the neighbours of 1 and -1.
std::vector<double> hard_floats() {
  std::vector<double> values;
  const auto add = [&](float value) { values.insert(values.end(), {value, -value}); };
  for (uint32_t bits = 0; bits <= 0x7F800000; bits += 1 << 18) {
    for (const uint32_t near : {bits, bits + 1, bits + 99991, bits - 1}) add(std::bit_cast<float>(near));
  }
  for (int n = 0; n < 4096; ++n) {
    for (const float value : {n / 4.0F, n / 509.0F, 1 + n * 0x1p-23F, 1 - n * 0x1p-24F, 0x1p23F - n / 2.0F}) add(value);
  }
  values.resize(values.size() + -values.size() % 64);
  return values;
}

/// The first result that is off by more than so many parts in 2^24. A zero's sign counts too.
std::string first_error(const KernelRun& run, const Numbers& expected, double parts) {
  const Numbers results = run.values(1);
  for (size_t n = 0; n < expected.size(); ++n) {
    const double wanted = expected[n];
    if (wanted == kAny) continue;
    const bool agrees = std::isnan(wanted) ? std::isnan(results[n])
                        : parts == 0 || wanted == 0 || std::isinf(wanted)
                            ? std::bit_cast<uint64_t>(results[n]) == std::bit_cast<uint64_t>(wanted)
                            : std::abs(results[n] - wanted) <= parts * std::max(std::abs(wanted) * 0x1p-24, 0x1p-149);
    if (!agrees) return fmt::format("{} for {}, and not {}", results[n], run.values(0)[n], wanted);
  }
  return kNoDifference;
}

TEST_CASE("a CPU's vector functions agree with the C library across the range of float32") {
  const auto [function, exact, parts] = GENERATE(table<std::string, double (*)(double), double>({
      {"tanh", ::tanh, 6},
      {"exp", [](double x) { return x < -86 ? kAny : as_float(std::exp(x)); }, 8},
      {"exp2", [](double x) { return x < -125 ? kAny : as_float(std::exp2(x)); }, 8},
      {"erf", ::erf, 8},
      {"log", ::log, 6},
      {"log2", ::log2, 6},
      {"log1p", ::log1p, 6},
      {"nearbyint", ::nearbyint, 0},
      {"trunc", ::trunc, 0},
      {"floor", ::floor, 0},
      {"ceil", ::ceil, 0},
      {"round", ::round, 0},
  }));
  const std::vector<double> inputs = hard_floats();
  for (const Target& target : cpu_targets()) {
    INFO(function << " with vectors of " << target.vector_bytes);
    const CompiledKernel kernel = compile_verified(
        "tests/compiler/lowering/lanes.py",
        fmt::format("N={} function={} source=float32 result=float32", inputs.size(), function), {target});
    CHECK_THAT(kernel.source, HasText("tw_" + function + "_float32x"));
    KernelRun run(kernel);
    tensors::encode(ir::kFloat32, inputs.data(), std::ssize(inputs), run.tensors()[0].data);
    run.run(target);
    Numbers expected = run.values(0);
    std::ranges::transform(expected, expected.begin(), exact);
    CHECK(first_error(run, expected, parts) == kNoDifference);
  }
}

TEST_CASE("a CPU's vectors convert to and from narrow floats as the interpreter does") {
  const std::string narrow = GENERATE("float8_e4m3fn", "float8_e5m2", "bfloat16", "float16");
  const bool widens = GENERATE(true, false);
  const std::vector<double> inputs = hard_floats();
  for (const Target& target : cpu_targets()) {
    INFO(narrow << (widens ? " widened" : " narrowed") << " with vectors of " << target.vector_bytes);
    const CompiledKernel kernel =
        compile_verified("tests/compiler/lowering/lanes.py",
                         fmt::format("N={} function=cast source={} result={}", inputs.size(),
                                     widens ? narrow : "float32", widens ? "float32" : narrow),
                         {target});
    KernelRun actual(kernel);
    KernelRun expected(kernel);
    for (const KernelRun* run : {&actual, &expected}) {
      const tensors::TensorView& input = run->tensors()[0];
      tensors::encode(input.spec.type, inputs.data(), std::ssize(inputs), input.data);
      for (int bits = 0; bits < 256 && input.spec.type.bits == 8; ++bits)
        input.data[bits] = static_cast<std::byte>(bits);
    }
    actual.run(target);
    expected.interpret();
    CHECK(first_error(actual, expected.values(1), 0) == kNoDifference);
  }
}

}  // namespace
}  // namespace tw::test

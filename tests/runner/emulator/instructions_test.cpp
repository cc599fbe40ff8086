#include <bit>
#include <cmath>

#include "runner/emulated_run.h"
#include "runner/emulator/numbers.h"
#include "tests/runner/emulator/instruction_cases.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

TEST_CASE("each instruction gives the answer that the manual defines") {
  if (!TILEWRIGHT_CUDA) return;
  const std::vector<uint64_t> results = run_instruction_cases(*runner::open_device("emulator:sm_90a"), 0);
  for (size_t index = 0; index < kInstructionCases.size(); ++index) {
    INFO(kInstructionCases[index].text);
    CHECK(results[32 * index + kAnsweringLane] == kInstructionCases[index].answer);
  }
}

TEST_CASE("narrow floats are read and rounded as the compiler's own code, which shares nothing with this, does it") {
  std::mt19937 random(1);
  int64_t differences = 0;
  for (const auto& [type, same] : {std::pair(emulator::kF16, ir::kFloat16), {emulator::kBF16, ir::kBFloat16}}) {
    for (uint32_t bits = 0; bits < 65536; ++bits) {
      const double value = ir::decode_narrow_float(same, bits);
      differences += std::isnan(value) ? !std::isnan(type.decode(bits)) : type.decode(bits) != value;
      const double tie = (value + ir::decode_narrow_float(same, bits + 1)) / 2;
      for (const double x : {value, tie, double{std::bit_cast<float>(static_cast<uint32_t>(random()))}}) {
        if (!std::isnan(x)) differences += type.encode(x) != ir::encode_narrow_float(same, x);
      }
    }
  }
  CHECK(differences == 0);
}

/// Runs a kernel of 32 threads on `double* x`, and returns what it prints.
std::string run_cuda(const std::string& body, std::vector<double>& x) {
  const tensors::TensorView view{{"x", ir::kFloat64, {std::ssize(x)}}, reinterpret_cast<std::byte*>(x.data())};
  const runner::Program program{
      .binary = toolchain::open_toolchain(cuda_target(80))
                    ->build("extern \"C\" __global__ void k(double* x) { const int t = threadIdx.x;\n" + body + "}"),
      .recipe = {{{"k", 1, 32}}},
      .params = {{view.spec, tensors::Role::Updated}}};
  std::string text;
  const runner::Outcome outcome =
      runner::emulate(program, {view}, {.print = [&](const std::string& more) { text += more; }});
  return text + outcome.message;
}

TEST_CASE("CUDA's own mathematics, with its calls, tables and divergent paths, agrees with the host's") {
  if (!TILEWRIGHT_CUDA) return;
  using Function = double (*)(double);
  const auto [text, function, tolerance] = GENERATE(table<std::string, Function, double>({
      {"sin(v) + cos(v) / 4", [](double v) { return std::sin(v) + std::cos(v) / 4; }, 1e-14},
      {"sinf(v)", [](double v) { return std::sin(v); }, 1e-6},
      {"pow(v, 0.3) + log(v)", [](double v) { return std::pow(v, 0.3) + std::log(v); }, 1e-14},
      {"erf(v) + tanh(v) + atan(v)", [](double v) { return std::erf(v) + std::tanh(v) + std::atan(v); }, 1e-14},
      {"fmod(v, 3.3) + hypot(v, 2.0)", [](double v) { return std::fmod(v, 3.3) + std::hypot(v, 2.0); }, 1e-14},
      {"expf(-v) + log1pf(v) + cbrtf(v)", [](double v) { return std::exp(-v) + std::log1p(v) + std::cbrt(v); }, 1e-6},
      {"(long long)v / 7 % 1000", [](double v) { return static_cast<double>(static_cast<int64_t>(v) / 7 % 1000); }, 0},
  }));
  std::vector<double> x(32);
  for (int t = 0; t < 32; ++t) x[t] = std::ldexp(3 + t, 2 * t - 12);
  const std::vector<double> inputs = x;
  CHECK(run_cuda("const double v = x[t]; x[t] = " + text + ";", x).empty());
  for (int t = 0; t < 32; ++t) {
    CAPTURE(text, inputs[t], x[t]);
    CHECK(std::abs(x[t] - function(inputs[t])) <= tolerance * std::max(1.0, std::abs(x[t])));
  }
}

TEST_CASE("printf and assert work as in CUDA") {
  if (!TILEWRIGHT_CUDA) return;
  std::vector<double> x = {2.5};
  CHECK(run_cuda(R"(if (t == 3) printf("%d%% %5.2f %s %lld %#x %c\n", -t, x[0], "é", 1LL << 40, 255u, 'a' + t);)", x) ==
        "-3%  2.50 é 1099511627776 0xff d\n");
  CHECK_THAT(run_cuda("assert(t != 9);", x), HasText("failed assert: kernel.cu:2: t != 9") && HasText("thread 9"));
}

}  // namespace
}  // namespace tw::test

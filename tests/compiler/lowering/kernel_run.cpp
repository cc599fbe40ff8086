#include "tests/compiler/lowering/kernel_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <sstream>

#include "compiler/ir/inliner.h"
#include "compiler/python/expression.h"
#include "runner/device.h"
#include "runner/launch/cpu_kernel.h"
#include "runner/reference/interpreter.h"
#include "runner/tensors/parameters.h"
#include "tests/compiler/lowering/simulated_gpu.h"

namespace tw::test {
namespace {

constexpr int64_t kMarginBytes = 4096;
/// NaN in every float type, so that a read outside a tensor shows too.
constexpr std::byte kMargin{0xFF};

}  // namespace

language::Arguments arguments(std::string_view text) {
  language::Arguments result;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    const std::string value = word.substr(word.find('=') + 1);
    result[word.substr(0, word.find('='))] = python::parse_literal(value).value_or(python::Literal{value});
  }
  return result;
}

CompiledKernel compile_verified(const std::string& kernel, std::string_view argument_text,
                                const CompileOptions& options) {
  return compile(language::Kernel(kernel), arguments(argument_text), options);
}

int rounds(int usual) {
  const char* asked = std::getenv("TILEWRIGHT_TEST_ROUNDS");
  return asked ? std::stoi(asked) : usual;
}

std::vector<Target> cpu_targets() {
  std::vector<Target> targets;
  for (int bytes = host_cpu_target().vector_bytes; bytes >= 16; bytes /= 2) targets.push_back(cpu_target(bytes));
  return targets;
}

KernelRun::KernelRun(CompiledKernel kernel, unsigned seed) : kernel_(std::move(kernel)) {
  std::mt19937 random(seed);
  for (const auto& [spec, role] : tensors::parameters_of(whole_program(kernel_.traced.module))) {
    const int64_t bytes = static_cast<int64_t>(spec.bytes()) + 2 * kMarginBytes;
    std::byte* const start = memory_.emplace_back(tensor_of("uint8", {bytes})).view().data;
    std::fill_n(start, bytes, kMargin);
    views_.push_back({spec, start + kMarginBytes});
    if (role == tensors::Role::Output) continue;
    Numbers numbers(spec.element_count());
    for (double& number : numbers) number = static_cast<int>(random() % 7) - 3;
    set_numbers(views_.back(), numbers);
  }
}

void KernelRun::run(const Target& target) {
  if (target.is_cuda()) {
    simulate_on_host(kernel_, views_);
  } else {
    std::vector<void*> pointers;
    pointers.reserve(views_.size());
    for (const tensors::TensorView& view : views_) pointers.push_back(view.data);
    launch::ThreadPool pool(2);
    launch::CpuKernel(toolchain::open_toolchain(target)->build(kernel_.source).image, runner::recipe_of(kernel_))
        .run(pool, pointers.data());
  }
  for (const tensors::TensorView& view : views_) {
    for (const std::byte* margin : {view.data - kMarginBytes, view.data + view.spec.bytes()}) {
      if (std::count(margin, margin + kMarginBytes, kMargin) != kMarginBytes)
        throw std::runtime_error("a write outside " + view.spec.name);
    }
  }
}

void KernelRun::interpret() { reference::Interpreter(whole_program(kernel_.traced.module), views_).run(); }

std::string difference(const Numbers& actual, const Numbers& expected, double tolerance) {
  for (size_t n = 0; n < expected.size(); ++n) {
    const bool agrees = actual.at(n) == expected[n] ||
                        std::abs(actual[n] - expected[n]) <= tolerance * std::max(1.0, std::abs(expected[n]));
    if (!agrees) return fmt::format("element {} is {}, not {}", n, actual[n], expected[n]);
  }
  return kNoDifference;
}

}  // namespace tw::test

#include "tests/compiler/lowering/kernel_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <sstream>

#include "compiler/ir/inliner.h"
#include "compiler/python/expression.h"
#include "runner/emulated_run.h"
#include "runner/launch/cpu_kernel.h"
#include "runner/reference/interpreter.h"
#include "runner/tensors/parameters.h"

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

std::vector<Target> cpu_targets() {
  std::vector<Target> targets;
  for (int bytes = host_cpu_target().vector_bytes; bytes >= 16; bytes /= 2) targets.push_back(cpu_target(bytes));
  return targets;
}

KernelRun::KernelRun(CompiledKernel kernel, unsigned seed) : kernel_(std::move(kernel)), seed_(seed) {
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

runner::Program KernelRun::build(const Target& target) const {
  return {.binary = toolchain::open_toolchain(target)->build(kernel_.source),
          .recipe = runner::recipe_of(kernel_),
          .params = tensors::parameters_of(whole_program(kernel_.traced.module))};
}

runner::Outcome KernelRun::emulate(const runner::Program& program) const {
  const auto print = [](const std::string& text) { std::fputs(text.c_str(), stdout); };
  return runner::emulate(program, views_, {.seed = seed_, .print = print});
}

void KernelRun::run(const Target& target) {
  if (target.is_cuda()) {
    const runner::Outcome outcome = emulate(build(target));
    if (!outcome.ok()) throw std::runtime_error(outcome.message);
  } else {
    std::vector<void*> pointers;
    pointers.reserve(views_.size());
    for (const tensors::TensorView& view : views_) pointers.push_back(view.data);
    launch::ThreadPool pool(2);
    const runner::Program program = build(target);
    launch::CpuKernel(program.binary.image, program.recipe).run(pool, pointers.data());
  }
  for (const tensors::TensorView& view : views_) {
    for (const std::byte* margin : {view.data - kMarginBytes, view.data + view.spec.bytes()}) {
      if (std::count(margin, margin + kMarginBytes, kMargin) != kMarginBytes)
        throw std::runtime_error("a write outside " + view.spec.name);
    }
  }
}

void KernelRun::interpret() { reference::Interpreter(whole_program(kernel_.traced.module), views_).run(); }

std::string difference(const KernelRun& actual, const KernelRun& expected) {
  for (size_t param = 0; param < actual.tensors().size(); ++param) {
    const tensors::TensorSpec& spec = actual.tensors()[param].spec;
    const std::string found =
        difference(actual.values(param), expected.values(param), spec.type == ir::kFloat32 ? 1e-6 : 0);
    if (found != kNoDifference) return spec.name + ": " + found;
  }
  return kNoDifference;
}

std::string difference(const Numbers& actual, const Numbers& expected, double tolerance) {
  for (size_t n = 0; n < expected.size(); ++n) {
    const bool agrees = actual.at(n) == expected[n] ||
                        std::abs(actual[n] - expected[n]) <= tolerance * std::max(1.0, std::abs(expected[n]));
    if (!agrees) return fmt::format("element {} is {}, not {}", n, actual[n], expected[n]);
  }
  return kNoDifference;
}

}  // namespace tw::test

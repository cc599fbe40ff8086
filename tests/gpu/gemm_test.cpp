#include <random>

#include "compiler/source/error.h"
#include "tests/gpu/gpu.h"
#include "tests/support/catch.h"

namespace tw::runner {
namespace {

using language::Arguments;
using test::gpu;

constexpr const char* kGemm = "search-spaces/gemm.py:gemm";

Arguments random_arguments(std::mt19937& random) {
  const auto pick = [&](std::vector<int64_t> choices) { return python::Literal{choices[random() % choices.size()]}; };
  // Steps of 1 leave rows unaligned, 8 allows 16-byte copies, and 64 often fills the tiles.
  const auto extent = [&] {
    const int64_t step = std::get<int64_t>(pick({1, 8, 64}).value);
    return python::Literal{step * (1 + static_cast<int64_t>(random() % (320 / step)))};
  };
  const std::vector<std::string> types = {"float16", "bfloat16", "float32"};
  return {{"M", extent()},
          {"N", extent()},
          {"K", extent()},
          {"dtype", {types[random() % types.size()]}},
          {"block_M", pick({32, 64, 96, 128})},
          {"block_N", pick({32, 64, 128, 192, 256})},
          {"block_K", pick({16, 32, 64})},
          {"num_stages", pick({1, 2, 3, 4})},
          {"threads", pick({128, 256})},
          {"compiler.unroll", pick({1, 2, 4})}};
}

std::string to_string(const Arguments& arguments) {
  std::string text;
  for (const auto& [name, value] : arguments) text += " --set " + name + "=" + python::repr(value);
  return text;
}

/// Small integers, whose products sum exactly in any order and any precision that a tensor core has.
std::vector<double> fill_with_integers(const tensors::TensorView& tensor, std::mt19937& random) {
  std::vector<double> values(tensor.spec.element_count());
  for (double& value : values) value = static_cast<int>(random() % 9) - 4;
  tensors::encode(tensor.spec.type, values.data(), tensor.spec.element_count(), tensor.data);
  return values;
}

void check_against_triple_loop(const Program& program, std::mt19937& random) {
  std::vector<tensors::Tensor> owned;
  owned.reserve(program.params.size());
  for (const tensors::Parameter& param : program.params) owned.emplace_back(param.spec);
  const std::vector<tensors::TensorView> views = tensors::views_of(owned);
  const std::vector<double> a = fill_with_integers(views.at(0), random);
  const std::vector<double> b = fill_with_integers(views.at(1), random);
  const tensors::TensorView& c = views.at(2);
  tensors::fill_initial(c, tensors::Role::Output, 0);
  const Outcome outcome = run_once(gpu(), program, views, 10);
  INFO(outcome.message);
  CHECK(outcome.ok());

  const int64_t columns = c.spec.shape[1];
  const int64_t depth = views[0].spec.shape[1];
  int64_t wrong_elements = 0;
  for (int64_t row = 0; row < c.spec.shape[0]; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * columns + column];
      wrong_elements += tensors::get_element(c, row * columns + column) != ir::round_to(c.spec.type, sum);
    }
  }
  CHECK(wrong_elements == 0);
}

TEST_CASE("The shipped GEMM equals a triple loop over random shapes, types and configs") {
  constexpr int kCases = 60;
  const Device& device = gpu();
  const language::Kernel kernel(kGemm);
  std::mt19937 random(2);
  int unfit = 0;
  for (int index = 0; index < kCases; ++index) {
    const Arguments arguments = random_arguments(random);
    INFO(to_string(arguments));
    try {
      check_against_triple_loop(device.build(device.generate(kernel, arguments)), random);
    } catch (const Unfit&) {
      ++unfit;
    }
  }
  CHECK(unfit < kCases / 3);
}

TEST_CASE("A ragged GEMM on random floats matches the reference answer, and is timed") {
  const Device& device = gpu();
  const language::Kernel kernel(kGemm);
  Arguments arguments = {{"dtype", {std::string(GENERATE("float16", "bfloat16", "float32"))}}};
  const std::map<std::string, int64_t> sizes = {{"M", 500},      {"N", 392},      {"K", 1000},       {"block_M", 128},
                                                {"block_N", 64}, {"block_K", 32}, {"num_stages", 3}, {"threads", 128}};
  for (const auto& [name, size] : sizes) arguments[name] = {size};

  const Problem problem = prepare_problem(kernel, arguments, device.info().target, {}, test::with_test_worker());
  const Outcome outcome = Bench(device, problem).measure(device.build(device.generate(kernel, arguments)));
  INFO(to_string(arguments) << "\n" << outcome.message);
  CHECK(outcome.ok());
  CHECK(outcome.samples_us.size() >= 5);
}

}  // namespace
}  // namespace tw::runner

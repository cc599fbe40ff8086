#include "runner/check/answer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"
#include "runner/check/block_order.h"
#include "tests/support/catch.h"
#include "tests/support/tile_kernel.h"

namespace tw::check {
namespace {

using namespace std::string_literals;
using tensors::Tensor;
using tensors::TensorView;
using test::gemm_arguments;
using test::gemm_text;
using test::Numbers;
using test::TileKernel;

Answer answer_of(const TileKernel& kernel, const AnswerOptions& options = {}) {
  return make_answer(kernel.function, kernel.views(), options);
}

std::string warnings_of(const Answer& answer) {
  std::string text;
  for (const std::string& warning : answer.warnings) text += warning + '\n';
  return text;
}

/// How a candidate adds up products.
struct Summation {
  bool backward = false;
  int64_t dropped = 0;       ///< Leaves out this many at the end.
  bool toward_zero = false;  ///< Adds 16 at a time and cuts the sum short, as tensor cores do.
  bool tf32 = false;
  ir::Type accumulator = ir::kFloat32;
};

/// The sums of the kernel of `gemm_text`, by plain loops.
Numbers sums_of(const TileKernel& kernel, const Summation& how) {
  Numbers a = kernel.numbers(0);
  Numbers b = kernel.numbers(1);
  for (Numbers* operand : {&a, &b}) {
    for (double& value : *operand)
      value = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & ~0ULL << (how.tf32 ? 42 : 0));
  }
  const int64_t depth = kernel.tensors[0].spec().shape[1];
  const int64_t width = kernel.tensors[1].spec().shape[1];
  const bool narrow = how.accumulator != ir::kFloat32;
  Numbers sums(kernel.tensors[3].spec().element_count());
  for (int64_t index = 0; index < std::ssize(sums); ++index) {
    const double* row = &a[index / width * depth];
    const double* column = &b[index % width];
    double sum = 0;
    for (int64_t step = 0; step < depth - how.dropped; ++step) {
      const int64_t k = how.backward ? depth - 1 - step : step;
      sum += row[k] * column[k * width];
      if (!how.toward_zero) {
        sum = narrow ? ir::round_to(how.accumulator, sum) : static_cast<float>(sum);
      } else if (step % 16 == 15) {
        sum = std::bit_cast<double>(std::bit_cast<uint64_t>(sum) & ~0ULL << 29);
      }
    }
    sums[index] = sum;
  }
  return sums;
}

using Epilogue = std::function<double(double x, double bias)>;

/// What the check says of a candidate with these sums; empty if it passes.
std::string verdict(const TileKernel& kernel, const Answer& answer, Numbers sums, const Epilogue& epilogue = {},
                    bool uses_tf32 = false) {
  const Numbers bias = kernel.numbers(2);
  for (size_t n = 0; epilogue && n < sums.size(); ++n) sums[n] = epilogue(sums[n], bias[n % bias.size()]);
  const AnswerTensor& expected = answer.outputs.at(0);
  const Tensor actual(expected.values.spec());
  test::set_numbers(actual.view(), sums);
  const auto mismatch = compare(actual.view(), expected.values.view(), expected.tolerance_for(uses_tf32));
  return mismatch ? mismatch->message : "";
}

TEST_CASE("at K = 16384 any order of summing passes and one dropped tile of 16 fails, whatever the epilogue") {
  const std::string type = GENERATE("float32", "float16", "bfloat16");
  const python::Arguments arguments = gemm_arguments(16, 16, 16384, {{"dtype", {type}}, {"bk", {128}}});
  const TileKernel plain(gemm_text(), arguments);
  std::vector<Numbers> right = {sums_of(plain, {}), sums_of(plain, {.backward = true})};
  if (type != "float32") right.push_back(sums_of(plain, {.toward_zero = true}));
  const Numbers dropped = sums_of(plain, {.dropped = 16});

  const std::vector<std::pair<std::string, Epilogue>> epilogues = {
      {"x", [](double x, double) { return x; }},
      {"T.max(x + b, 0)", [](double x, double b) { return std::max(x + b, 0.0); }},
      {"x / 16384", [](double x, double) { return x / 16384; }},
      {"x * 100 + b", [](double x, double b) { return x * 100 + b; }},
      {"1 / (1 + T.exp(-x))", [](double x, double) { return 1 / (1 + std::exp(-x)); }},
      {"T.tanh(x + b)", [](double x, double b) { return std::tanh(x + b); }},
      {"0.5 * x * (1 + T.erf(x * 0.70710678))",
       [](double x, double) { return x / 2 * (1 + std::erf(x * M_SQRT1_2)); }}};
  for (const auto& [text, epilogue] : epilogues) {
    CAPTURE(type, text);
    const TileKernel kernel(gemm_text(text), arguments);
    const Answer answer = answer_of(kernel, {.work_limit = 100'000'000});
    CHECK(warnings_of(answer).empty());
    for (const Numbers& sums : right) CHECK(verdict(kernel, answer, sums, epilogue).empty());
    CHECK_THAT(verdict(kernel, answer, dropped, epilogue), HasText("'C' is wrong"));
  }
}

TEST_CASE("right sums pass in outputs of any size, down to one element") {
  for (const int64_t edge : {1, 2, 3, 300}) {
    for (const int64_t depth : {1, 7, 64, 1000}) {
      if (edge * depth > 20000) continue;
      for (const std::string type : {"float32", "float16", "bfloat16"}) {
        CAPTURE(edge, depth, type);
        const TileKernel kernel(gemm_text(), gemm_arguments(edge, edge, depth, {{"dtype", {type}}}));
        const Answer answer = answer_of(kernel, {.work_limit = 10'000'000});
        CHECK(verdict(kernel, answer, sums_of(kernel, {.backward = true})).empty());
        CHECK_FALSE(verdict(kernel, answer, sums_of(kernel, {.dropped = depth / 4 + 1})).empty());
      }
    }
  }
}

TEST_CASE("right sums pass where an epilogue leaves only one element that is not 0") {
  for (int64_t depth = 200; depth < 220; ++depth) {
    const python::Arguments arguments = gemm_arguments(64, 80, depth, {{"bm", {32}}, {"bn", {32}}, {"bk", {64}}});
    const Numbers sums = sums_of(TileKernel(gemm_text(), arguments), {.backward = true});
    const double threshold = std::floor(*std::max_element(sums.begin(), sums.end()) * 64) / 64;
    const TileKernel kernel(gemm_text("T.max(x - " + std::to_string(threshold) + ", 0)"), arguments);
    const Answer answer = answer_of(kernel, {.work_limit = 1'000'000});
    CHECK(verdict(kernel, answer, sums, [&](double x, double) { return std::max(x - threshold, 0.0); }).empty());
  }
}

TEST_CASE("TF32 products pass only where they are declared, and do not hide a dropped tile") {
  const TileKernel kernel(gemm_text(), gemm_arguments(16, 16, 16384, {{"bk", {128}}}));
  const Answer answer = answer_of(kernel);
  const Numbers sums = sums_of(kernel, {.toward_zero = true, .tf32 = true});
  CHECK(verdict(kernel, answer, sums, {}, true).empty());
  CHECK_FALSE(verdict(kernel, answer, sums, {}, false).empty());
  CHECK_FALSE(verdict(kernel, answer, sums_of(kernel, {.dropped = 16, .tf32 = true}), {}, true).empty());
}

TEST_CASE("a float16 accumulator may round after every product") {
  const TileKernel kernel(gemm_text(),
                          gemm_arguments(16, 16, 1024, {{"dtype", {"float16"s}}, {"accum", {"float16"s}}}));
  const Answer answer = answer_of(kernel);
  CHECK(verdict(kernel, answer, sums_of(kernel, {.accumulator = ir::kFloat16})).empty());
  CHECK_FALSE(verdict(kernel, answer, sums_of(kernel, {.dropped = 16, .accumulator = ir::kFloat16})).empty());
}

TEST_CASE("a narrow or whole-number intermediate may round the other way") {
  const auto passes = [](const std::string& text, const std::string& out, const Epilogue& epilogue) {
    const TileKernel kernel(gemm_text(text), gemm_arguments(128, 128, 256, {{"out", {out}}}));
    const Answer answer = answer_of(kernel, {.work_limit = 10'000'000});
    CHECK(verdict(kernel, answer, sums_of(kernel, {.backward = true}), epilogue).empty());
    CHECK_FALSE(verdict(kernel, answer, sums_of(kernel, {.dropped = 16}), epilogue).empty());
  };
  passes("T.cast(x, 'float16') + b", "float32", [](double x, double b) { return ir::round_to(ir::kFloat16, x) + b; });
  passes("T.round(x * 1000)", "int32", [](double x, double) { return std::nearbyint(x * 1000); });
}

TEST_CASE("integer results must be exact") {
  const TileKernel kernel(
      gemm_text(), gemm_arguments(20, 20, 50, {{"dtype", {"int8"s}}, {"accum", {"int32"s}}, {"out", {"int32"s}}}));
  CHECK(answer_of(kernel).outputs.at(0).tolerance == Tolerance{});
}

TEST_CASE("expected outputs are the answer, and the user's tolerances replace the measured ones") {
  const TileKernel kernel(gemm_text(), gemm_arguments(20, 20, 50));
  const Tensor expected = test::tensor_of("float32", {20, 20}, sums_of(kernel, {.dropped = 1}));
  AnswerOptions options{.expected = {{"C", expected.view()}}};
  const Answer answer = answer_of(kernel, options);
  CHECK(to_string(answer.basis) == "checked against expected outputs");
  CHECK(to_string(answer_of(kernel).basis) == "self-consistent");
  CHECK(verdict(kernel, answer, sums_of(kernel, {.dropped = 1})).empty());
  CHECK_FALSE(verdict(kernel, answer, sums_of(kernel, {})).empty());

  options.atol = 100;
  const Answer loose = answer_of(kernel, options);
  CHECK(loose.outputs.at(0).tolerance == Tolerance{answer.outputs.at(0).tolerance.rtol, 100});
  CHECK_THAT(warnings_of(loose), HasText("as large as its values"));
}

TEST_CASE("bad options are refused") {
  const TileKernel kernel(gemm_text(), gemm_arguments(2, 2, 2));
  const Tensor other = test::tensor_of("float32", {3});
  CHECK_THROWS_WITH(answer_of(kernel, {.rtol = -1}), HasText("rtol must be a finite number and not negative"));
  CHECK_THROWS_WITH(answer_of(kernel, {.atol = NAN}), HasText("atol must be"));
  CHECK_THROWS_WITH(answer_of(kernel, {.expected = {{"A", other.view()}}}), HasText("the kernel writes only: C"));
  CHECK_THROWS_WITH(answer_of(kernel, {.expected = {{"C", other.view()}}}),
                    HasText("is float32[3], but the kernel's is float32[2, 2]"));
}

TEST_CASE("an answer that proves little says so") {
  const auto answer = [](const std::string& epilogue) {
    return answer_of(TileKernel(gemm_text(epilogue), gemm_arguments(4, 4, 4)));
  };
  CHECK_FALSE(answer("x").proves_nothing);
  CHECK(answer("x - x").proves_nothing);
  CHECK_THAT(warnings_of(answer("x - x")), HasText("every number in the answer for 'C' is 0"));
  CHECK(answer("x / (x - x)").proves_nothing);
  CHECK_THAT(warnings_of(answer("x / T.min(i, 1)")), HasText("4 of the 16 elements of 'C' are NaN or infinite"));
  CHECK_THAT(warnings_of(answer_of(TileKernel(R"(
@T.prim_func
def main(X: T.Tensor((10,), 'float32'), Y: T.Tensor((10,), 'float32')):
    with T.Kernel(10 // 4) as g:
        T.copy(X[g * 4:g * 4 + 4], Y[g * 4:g * 4 + 4])
)"))),
             HasText("never writes 2 of the 10 elements of 'Y'"));
}

/// Options under which no whole run is quick. The plain run is the interpreter's, followed by `tamper`.
AnswerOptions slow(const TileKernel& kernel, int& calls, const PlainRun& tamper = {}) {
  const auto plain_run = [&kernel, &calls, tamper](const std::vector<TensorView>& tensors) {
    ++calls;
    reference::Interpreter(kernel.function, tensors).run();
    if (tamper) tamper(tensors);
  };
  return {.plain_run = plain_run, .work_limit = 1000};
}

TEST_CASE("a slow problem takes its answer from the plain run, if sampled blocks bear that out") {
  const TileKernel kernel(gemm_text(), gemm_arguments(100, 100, 20));
  const Numbers interpreted = test::numbers_in(answer_of(kernel).outputs.at(0).values.view());
  int calls = 0;

  SECTION("a quick problem needs none") {
    answer_of(kernel, {.plain_run = slow(kernel, calls).plain_run});
    CHECK(calls == 0);
  }
  SECTION("a run that is right is kept") {
    const double nudged = std::nextafter(static_cast<float>(interpreted[0]), 100.0F);
    const Answer answer =
        answer_of(kernel, slow(kernel, calls, [&](const auto& t) { tensors::set_element(t[3], 0, nudged); }));
    CHECK(calls == 1);
    CHECK(warnings_of(answer).empty());
    CHECK(tensors::get_element(answer.outputs.at(0).values.view(), 0) == nudged);
    CHECK(verdict(kernel, answer, sums_of(kernel, {})).empty());
  }
  SECTION("a run that is wrong in a corner or on a ragged edge is replaced") {
    const int64_t index = GENERATE(0, 99, 9900, 9999, 5099, 9950);
    const Answer answer =
        answer_of(kernel, slow(kernel, calls, [&](const auto& t) { tensors::set_element(t[3], index, 50); }));
    CHECK_THAT(warnings_of(answer), HasText("the plain CPU run differs from it"));
    CHECK((test::numbers_in(answer.outputs.at(0).values.view()) == interpreted));
  }
  SECTION("a run that fails is replaced") {
    const Answer answer = answer_of(kernel, slow(kernel, calls, [](const auto&) { throw Error({}, "no compiler"); }));
    CHECK_THAT(warnings_of(answer), HasText("the plain CPU run failed: no compiler"));
    CHECK((test::numbers_in(answer.outputs.at(0).values.view()) == interpreted));
  }
}

TEST_CASE("a slow kernel that clears a tensor and adds to it atomically is run and verified launch by launch") {
  const TileKernel kernel(R"(
@T.prim_func
def k(X: T.Tensor((40, 64), 'float32'), Sum: T.Tensor((64,), 'float32')):
    with T.Kernel(2) as half:
        T.clear(Sum[half * 32 : half * 32 + 32])
    with T.Kernel(40) as row:
        for i in T.Parallel(64):
            T.atomic_add(Sum[i], X[row, i])
)");
  Numbers sums(64);
  const Numbers x = kernel.numbers(0);
  for (size_t n = 0; n < x.size(); ++n) sums[n % 64] += x[n];

  const double fault = GENERATE(0.0, 0.5);
  size_t named_blocks = 0;
  AnswerOptions options{.work_limit = 100};
  options.plain_part = [&](size_t launch, const std::vector<int64_t>& blocks, const std::vector<TensorView>& tensors) {
    reference::Interpreter interpreter(kernel.function, tensors);
    for (int64_t block = 0; blocks.empty() && block < interpreter.grid(launch)[0]; ++block)
      interpreter.run_block(launch, block);
    for (const int64_t block : blocks) interpreter.run_block(launch, block);
    if (launch == 1) tensors::set_element(tensors[1], 5, tensors::get_element(tensors[1], 5) + fault);
    named_blocks += blocks.size();
  };
  const Answer answer = answer_of(kernel, options);
  CHECK((named_blocks > 0 && named_blocks < 40));
  const Numbers found = test::numbers_in(answer.outputs.at(0).values.view());
  for (size_t n = 0; n < sums.size(); ++n) CHECK(std::abs(found[n] - sums[n]) < 1e-5);
  CHECK(answer.outputs.at(0).tolerance.atol < 1e-3);
}

/// The first launch sets Y; the second reads other blocks' parts of Y, and updates the tensor `last`.
std::string two_launches(const std::string& last) {
  return R"(
V = T.Tensor((4096,), 'float32')
@T.prim_func
def main(X: V, Y: V, Z: V):
    with T.Kernel(256) as g:
        for i in T.Parallel(16):
            Y[g * 16 + i] = T.exp(X[g * 16 + i]) + 1000
    with T.Kernel(128) as g:
        for i in T.Parallel(16):
            )" +
         last + "[g * 16 + i] += Y[4095 - g * 16 - i] - 1000\n";
}

TEST_CASE("a later launch is sampled on the results of an earlier one, and inherits its error") {
  const TileKernel kernel(two_launches("Z"));
  int calls = 0;
  const Answer answer = answer_of(kernel, slow(kernel, calls));
  CHECK(calls == 1);
  CHECK(warnings_of(answer).empty());
  REQUIRE(answer.outputs.size() == 2);
  CHECK(answer.outputs[1].tolerance.atol > 0x1p-14);  // The last place of a number near 1000.
  CHECK(answer.outputs[1].tolerance.atol < 0.01);
  CHECK_THAT(
      warnings_of(answer_of(kernel, slow(kernel, calls, [](const auto& t) { tensors::set_element(t[2], 0, 50); }))),
      HasText("Z[0] is 50"));
}

TEST_CASE("launches that write one tensor in turn are interpreted whole") {
  const TileKernel kernel(two_launches("Y"));
  int calls = 0;
  const Answer answer = answer_of(kernel, slow(kernel, calls));
  CHECK(calls == 0);
  const Numbers x = kernel.numbers(0);
  CHECK(std::abs(tensors::get_element(answer.outputs.at(0).values.view(), 0) -
                 (std::exp(x[0]) + std::exp(x[4095]) + 1000)) < 0.001);
}

TEST_CASE("the order of sampling yields every block once") {
  for (const std::vector<int64_t>& grid : {std::vector<int64_t>{0}, {1}, {2}, {12}, {1, 9}, {10, 10}, {3, 4, 5}}) {
    BlockOrder order(grid);
    std::multiset<int64_t> blocks;
    while (const auto block = order.next()) blocks.insert(*block);
    std::multiset<int64_t> all;
    for (int64_t block = 0; block < ir::product(grid); ++block) all.insert(block);
    CHECK(blocks == all);
  }
}

}  // namespace
}  // namespace tw::check

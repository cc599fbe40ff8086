#include "runner/check/compare.h"

#include <cmath>

#include "runner/tensors/fill.h"
#include "tests/support/catch.h"
#include "tests/support/tensor_values.h"

namespace tw::check {
namespace {

using tensors::Tensor;
using test::tensor_of;

bool matches(const char* type, double actual, double expected, Tolerance tolerance) {
  return !compare(tensor_of(type, {1}, {actual}).view(), tensor_of(type, {1}, {expected}).view(), tolerance);
}

TEST_CASE("an element may be off by atol plus rtol of the expected value, and no more") {
  const char* type = GENERATE("float16", "bfloat16", "float32", "float64", "int8", "int64");
  CHECK(matches(type, -11, -8, {.rtol = 0.25, .atol = 1}));
  CHECK_FALSE(matches(type, -12, -8, {.rtol = 0.25, .atol = 1}));
  CHECK_FALSE(matches(type, -4, -8, {.rtol = 0.25, .atol = 1}));
  CHECK(matches(type, -0.0, 0, {}));
}

TEST_CASE("no tolerance lets a NaN or an infinity stand for anything else") {
  const char* type = GENERATE("float16", "bfloat16", "float32", "float64");
  const test::Numbers kinds = {1, NAN, INFINITY, -INFINITY};
  for (const Tolerance tolerance : {Tolerance{}, Tolerance{1e9, 1e9}}) {
    for (size_t a = 0; a < kinds.size(); ++a) {
      for (size_t e = 0; e < kinds.size(); ++e) CHECK(matches(type, kinds[a], kinds[e], tolerance) == (a == e));
    }
  }
  CHECK(matches(type, -NAN, NAN, {}));
}

TEST_CASE("a candidate must write the elements that the answer has, and no others") {
  const char* type = GENERATE("float16", "float32", "int32", "bool");
  const Tensor poison = tensor_of(type, {1});
  tensors::fill_poison(poison.view());
  const Tensor one = tensor_of(type, {1}, {1});
  CHECK_FALSE(compare(poison.view(), poison.view(), {}));
  CHECK_THAT(compare(poison.view(), one.view(), {}).value().message, HasText("X[0] is unwritten but should be 1"));
  CHECK_THAT(compare(one.view(), poison.view(), {}).value().message, HasText("X[0] is 1 but should be unwritten"));
  CHECK(compare(poison.view(), tensor_of(type, {1}, {NAN}).view(), {}));
}

TEST_CASE("64-bit integers are compared to the last bit") {
  const Tensor a = tensor_of("int64", {1}, {0x1p60});
  const Tensor b = tensors::copy_of(a.view());
  b.view().data[0] = std::byte{1};
  CHECK_THAT(compare(a.view(), b.view(), {}).value().message, HasText("should be 1152921504606846977"));
}

TEST_CASE("a mismatch names the tensor, the count and the first wrong element, wherever that is") {
  const Tensor expected = tensor_of("float32", {50, 61}, test::Numbers(50 * 61, 2));
  const Tensor actual = tensors::copy_of(expected.view());
  tensors::set_element(actual.view(), 50 * 61 - 1, 2.5);
  CHECK(compare(actual.view(), expected.view(), {0.01, 0.001}).value().message ==
        "'X' is wrong in 1 of 3050 elements; X[49, 60] is 2.5 but should be 2 (rtol 0.01, atol 0.001)");
  tensors::set_element(actual.view(), 62, NAN);
  CHECK_THAT(compare(actual.view(), expected.view(), {}).value().message,
             HasText("2 of 3050 elements; X[1, 1] is nan"));
}

TEST_CASE("wrong candidates agree if they have the same numbers in the same wrong places") {
  const Tolerance tolerance{.atol = 0.01};
  const Tensor expected = tensor_of("float32", {100000}, test::Numbers(100000, 1));
  const auto wrong = [&](int64_t first, int64_t last, double value) {
    const Tensor actual = tensors::copy_of(expected.view());
    for (int64_t index = first; index < last; ++index) tensors::set_element(actual.view(), index, value);
    return compare(actual.view(), expected.view(), tolerance).value();
  };
  CHECK(agree(wrong(0, 90000, 2), wrong(100, 91000, 2.001), tolerance));
  CHECK(agree(wrong(99999, 100000, 2), wrong(99999, 100000, 2), tolerance));
  CHECK_FALSE(agree(wrong(0, 90000, 2), wrong(0, 90000, 3), tolerance));
  CHECK_FALSE(agree(wrong(0, 90000, 2), wrong(0, 9000, 2), tolerance));
  CHECK_FALSE(agree(wrong(5, 6, 2), wrong(6, 7, 2), tolerance));
  CHECK_FALSE(agree(wrong(0, 9, NAN), wrong(0, 9, NAN), tolerance));
}

}  // namespace
}  // namespace tw::check

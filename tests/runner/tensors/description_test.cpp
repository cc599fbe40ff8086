#include "runner/tensors/description.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/support/catch.h"
#include "tests/support/tensor_values.h"

namespace tw::tensors {
namespace {

using Kind = Description::Kind;
using test::Numbers;

Numbers filled(std::string_view type, std::vector<int64_t> shape, const Description& description, uint64_t seed = 0) {
  const Tensor tensor = test::tensor_of(type, std::move(shape));
  fill_described(tensor.view(), description, seed);
  return test::numbers_in(tensor.view());
}

std::set<double> distinct(const Numbers& numbers) { return {numbers.begin(), numbers.end()}; }

double share_below(const Numbers& numbers, double bound) {
  return static_cast<double>(std::ranges::count_if(numbers, [&](double x) { return x < bound; })) / numbers.size();
}

TEST_CASE("A range is filled evenly, and for integers with both its ends") {
  CHECK(distinct(filled("int8", {500}, {Kind::Uniform, {-2, 1}})) == std::set<double>{-2, -1, 0, 1});
  CHECK(distinct(filled("bool", {99}, {Kind::Uniform, {0, 1}})) == std::set<double>{0, 1});
  CHECK(distinct(filled("int64", {99}, {Kind::Uniform, {INT64_MIN, INT64_MAX}})).size() == 99);
  const Numbers floats = filled("float32", {20'000}, {Kind::Uniform, {0.5, 2}});
  for (const double share : {0.0, 0.25, 0.5, 1.0})
    CHECK(std::abs(share_below(floats, 0.5 + 1.5 * share) - share) < 0.01);
}

TEST_CASE("Normal values follow the error function") {
  const Numbers numbers = filled("float32", {100'000}, {Kind::Normal, {3, 0.02}});
  for (const double z : {-3.0, -2.0, -1.0, 0.0, 0.3, 1.0, 2.0}) {
    CHECK(std::abs(share_below(numbers, 3 + 0.02 * z) - std::erfc(-z / std::sqrt(2)) / 2) < 0.004);
  }
}

TEST_CASE("A permutation repeats nothing") {
  Numbers counting(256);
  std::iota(counting.begin(), counting.end(), 0);
  const Numbers shuffled = filled("uint8", {4, 64}, {Kind::Permutation});
  CHECK(shuffled != counting);
  CHECK(std::ranges::is_permutation(shuffled, counting));
  for (const int high : {109, 150, 5000}) {
    const std::set<double> drawn = distinct(filled("int32", {100}, {Kind::Permutation, {10, high}}));
    CHECK((drawn.size() == 100 && *drawn.begin() >= 10 && *drawn.rbegin() <= high));
  }
}

TEST_CASE("Each row is sorted on its own, between its ends") {
  const Numbers rows = filled("int32", {2, 600}, {Kind::Uniform, {0, 1'000'000}, true, true});
  CHECK(std::is_sorted(rows.begin(), rows.begin() + 600));
  CHECK(std::is_sorted(rows.begin() + 600, rows.end()));
  CHECK(Numbers{rows[0], rows[599], rows[600], rows[1199]} == Numbers{0, 1e6, 0, 1e6});
  CHECK(filled("int32", {5}, {Kind::Permutation, {3, 7}, true, true}) == Numbers{3, 4, 5, 6, 7});
  CHECK(filled("int32", {2}, {Kind::Permutation, {0, 1}, true, true}) == Numbers{0, 1});
}

TEST_CASE("Constants and values are exact") {
  CHECK(filled("float16", {2}, {Kind::Constant, {-HUGE_VAL}}) == Numbers{-HUGE_VAL, -HUGE_VAL});
  CHECK(filled("int16", {1, 3}, {Kind::Values, {64, 128.0, -5}}) == Numbers{64, 128, -5});
  const Tensor wide = test::tensor_of("int64", {});
  fill_described(wide.view(), {Kind::Constant, {INT64_MAX - 1}}, 0);
  int64_t value = 0;
  decode(ir::kInt64, wide.view().data, 1, &value);
  CHECK(value == INT64_MAX - 1);
}

// Stored trials stand on these values. They are from a model of the generator in Python, with math.log.
TEST_CASE("Described values never change, but with the seed") {
  CHECK(filled("int32", {4}, {Kind::Uniform, {0, 999}}) == Numbers{281, 374, 208, 230});
  CHECK(filled("float16", {3}, {Kind::Normal, {0, 1}}) == Numbers{0.9248046875, -0.236083984375, -0.195556640625});
  CHECK(filled("int32", {4}, {Kind::Uniform, {0, 999}}, 1) != filled("int32", {4}, {Kind::Uniform, {0, 999}}));
}

TEST_CASE("A description that does not fit its tensor says why") {
  CHECK_THROWS_WITH(filled("int8", {4}, {Kind::Uniform, {0, 128}}),
                    HasText("128 does not fit in 'X', which is int8[4]") && HasText("from -128 to 127"));
  CHECK_THROWS_WITH(filled("uint32", {4}, {Kind::Constant, {-1}}), HasText("-1 does not fit"));
  CHECK_THROWS_WITH(filled("int64", {4}, {Kind::Constant, {1e19}}), HasText("does not fit"));
  CHECK_THROWS_WITH(filled("int32", {4}, {Kind::Constant, {0.5}}), HasText("no whole number"));
  CHECK_THROWS_WITH(filled("float16", {4}, {Kind::Uniform, {0, 70'000}}), HasText("70000 does not fit"));
  CHECK_THROWS_WITH(filled("float32", {4}, {Kind::Uniform, {0, HUGE_VAL}}), HasText("is not finite"));
  CHECK_THROWS_WITH(filled("int32", {4}, {Kind::Uniform, {3, 2}}), HasText("is empty"));
  CHECK_THROWS_WITH(filled("int32", {4}, {Kind::Normal, {0, 1}}), HasText("a normal distribution cannot fill"));
  CHECK_THROWS_WITH(filled("float16", {4}, {Kind::Normal, {0, 20'000}}), HasText("reaches 120000"));
  CHECK_THROWS_WITH(filled("int32", {4}, {Kind::Permutation, {1, 3}}), HasText("3 values, but a permutation needs 4"));
  CHECK_THROWS_WITH(filled("int8", {129}, {Kind::Permutation}), HasText("0 to 128 does not fit"));
  CHECK_THROWS_WITH(filled("int32", {4}, {Kind::Values, {1, 2}}), HasText("2 values are given for the 4 elements"));
  CHECK_THROWS_WITH(filled("int32", {4, 1}, {Kind::Uniform, {0, 9}, true, true}), HasText("no room for both ends"));
}

}  // namespace
}  // namespace tw::tensors

#include "runner/launch/formula.h"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "tests/support/catch.h"

namespace tw::launch {
namespace {

std::optional<int64_t> formula_at(const std::string& text, int64_t m, int64_t n = 0) {
  const std::vector<std::string> names = {"M", "N"};
  const std::optional<Formula> formula = Formula::parse(text, names);
  REQUIRE(formula);
  return (*formula)(std::vector{m, n}.data());
}

TEST_CASE("a formula computes as Python does") {
  CHECK(formula_at("M 63 + 64 //", 65) == 2);
  CHECK(formula_at("M N //", -7, 2) == -4);
  CHECK(formula_at("M N %", -7, 2) == 1);
  CHECK(formula_at("M N %", 7, -2) == -1);
  CHECK(formula_at("M 8 %", -3) == 5);
  CHECK(formula_at("M 8 //", -3) == -1);
  CHECK(formula_at("10 M N * -", 3, 4) == -2);
  CHECK(formula_at("M N <? 5 >?", 9, 7) == 7);
  CHECK(formula_at("M 2 << N 1 >> ^", 3, 10) == 9);
  CHECK(formula_at("M 1 >= N 0 != &", 1, 0) == 0);
}

TEST_CASE("a name and any run of operations with numbers give what each step would") {
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    const int64_t m = static_cast<int64_t>(random() % 2000) - 1000;
    std::string text = "M";
    auto value = static_cast<double>(m);
    for (int step = 0; step < 4; ++step) {
      const int number = std::array{-3, 1, 2, 8, 63, 1024}[random() % 6];
      const size_t op = random() % 4;
      text += fmt::format(" {} {}", number, "+-*/"[op]) + (op == 3 ? "/" : "");
      value = std::array{value + number, value - number, value * number, std::floor(value / number)}[op];
    }
    INFO(text << " for " << m);
    REQUIRE(formula_at("N " + text + " -", m, 5) == 5 - static_cast<int64_t>(value));
  }
}

TEST_CASE("a formula has no value after an overflow or a division by zero") {
  CHECK_FALSE(formula_at("M N *", INT64_MAX, 2));
  CHECK_FALSE(formula_at("M 8 *", INT64_MAX / 4));
  CHECK_FALSE(formula_at("M 6 -", INT64_MIN + 5));
  CHECK_FALSE(formula_at("M N +", INT64_MAX, 1));
  CHECK_FALSE(formula_at("M N //", 1, 0));
  CHECK_FALSE(formula_at("M N //", INT64_MIN, -1));
  CHECK_FALSE(formula_at("M N <<", 1, 64));
}

TEST_CASE("text that is no formula is refused") {
  const std::vector<std::string> names = {"M"};
  std::string deep;
  for (int count = 0; count < 10000; ++count) deep.insert(0, "M ").append(" +");
  for (const std::string& text : std::vector<std::string>{"", "+", "M +", "M M", "K", "1.5", "M 2 **", deep + " +"})
    CHECK_FALSE(Formula::parse(text, names));
}

}  // namespace
}  // namespace tw::launch

#include "compiler/ir/analyzer.h"

#include <array>
#include <cmath>
#include <random>

#include "compiler/ir/printer.h"
#include "compiler/ir/verifier.h"
#include "tests/support/catch.h"

namespace tw::ir {
namespace {

struct Variables {
  Variables() {
    analyzer.bind(a, 12);
    analyzer.bind(b, 8);
    analyzer.bind(c, Interval{-5, 5});
  }

  std::string simplified(const Expr& expr) const { return Printer().text(analyzer.simplify(expr)); }

  Expr a = variable("a", kInt32, {});
  Expr b = variable("b", kInt32, {});
  Expr c = variable("c", kInt32, {});
  Analyzer analyzer;
};

/// In doubles, so that it shares no arithmetic with the compiler.
double evaluate(const Expr& expr, const std::array<int, 3>& values) {
  if (expr->op == Op::Int) return static_cast<double>(expr->int_value);
  if (expr->op == Op::Var) return values.at(expr->name[0] - 'a');
  const double x = evaluate(expr->args[0], values);
  const double y = evaluate(expr->args.back(), values);
  switch (expr->op) {
    case Op::Cast: return x;
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::FloorDiv: return std::floor(x / y);
    case Op::FloorMod: return x - std::floor(x / y) * y;
    case Op::Min: return std::min(x, y);
    case Op::Max: return std::max(x, y);
    case Op::BitXor: return static_cast<int>(x) ^ static_cast<int>(y);
    case Op::Lt: return x < y ? 1 : 0;
    case Op::Le: return x <= y ? 1 : 0;
    case Op::Eq: return x == y ? 1 : 0;
    default: throw std::logic_error("unexpected operation");
  }
}

Expr random_index(std::mt19937& random, const Variables& v, int depth) {
  constexpr std::array kFactors = {2, 3, 4, 6, 8, 12, 16, 24, -4};
  if (depth == 0)
    return std::array{v.a, v.b, v.c, index_constant(static_cast<int>(random() % 20) - 4, {})}[random() % 4];
  const Expr x = random_index(random, v, depth - 1);
  const Expr y = random_index(random, v, static_cast<int>(random() % depth));
  const int factor = kFactors[random() % kFactors.size()];
  switch (random() % 10) {
    case 0: return x - y;
    case 1: return x / factor;
    case 2: return x % factor;
    case 3: return x / factor * factor + y + x % factor;
    case 4: return binary(std::array{Op::Min, Op::Max, Op::BitXor}[random() % 3], x, y);
    case 5: return x * (y % 3);
    case 6: return x + y;
    case 7: return cast(kInt32, (cast(kInt64, x) * factor + y) / 4);
    default: return x * factor + y;
  }
}

TEST_CASE("simplifying keeps the value of random indices and comparisons, and bounds contain it") {
  std::mt19937 random(1);
  const Variables v;
  for (int round = 0; round < 3000; ++round) {
    Expr expr = random_index(random, v, 4);
    if (round % 3 == 0)
      expr = binary(std::array{Op::Lt, Op::Le, Op::Eq}[random() % 3], expr, random_index(random, v, 2));
    const Expr simpler = v.analyzer.simplify(expr);
    const Interval range = v.analyzer.bounds(expr);
    for (int point = 0; point < 20; ++point) {
      const std::array values = {static_cast<int>(random() % 12), static_cast<int>(random() % 8),
                                 static_cast<int>(random() % 11) - 5};
      const double value = evaluate(expr, values);
      if (evaluate(simpler, values) == value && range.low <= value && value <= range.high) continue;
      FAIL(Printer().text(expr) << " became " << Printer().text(simpler) << " at " << values[0] << ", " << values[1]
                                << ", " << values[2]);
    }
  }
}

TEST_CASE("digits come apart and go back together") {
  const Variables v;
  CHECK(v.simplified((v.a * 8 + v.b) / 8) == "a");
  CHECK(v.simplified((v.a * 8 + v.b) % 8) == "b");
  CHECK(v.simplified((v.a * 8 + v.b) % 32) == "a %% 4 * 8 + b");
  CHECK(v.simplified(v.a / 3 * 3 + v.a % 3) == "a");
}

TEST_CASE("a comparison drops the digits that cannot decide it") {
  const Variables v;
  CHECK(v.simplified(less(v.a * 8 + v.b, 40)) == "a < 5");
  CHECK(v.simplified(less(v.a * 8 + v.b, 41)) == "a * 8 + b < 41");
  CHECK(v.simplified(less(v.a * 8 + v.b, 96)) == "true");
}

TEST_CASE("an assumption proves weaker conditions, and only while it lives") {
  Variables v;
  {
    const Analyzer::Assumption assumption(v.analyzer, less(v.a + v.c, 7));
    CHECK(v.analyzer.proves(less(v.a + v.c, 9)));
    CHECK_FALSE(v.analyzer.proves(less(v.a + v.c, 6)));
  }
  CHECK_FALSE(v.analyzer.proves(less(v.a + v.c, 9)));
}

TEST_CASE("narrow floats round to nearest even, through the subnormals and into infinity") {
  CHECK(encode_narrow_float(kFloat16, 1.0) == 0x3C00);
  CHECK(encode_narrow_float(kFloat16, 2049) == 0x6800);
  CHECK(encode_narrow_float(kFloat16, 2051) == 0x6802);
  CHECK(encode_narrow_float(kFloat16, 0x1p-24) == 0x0001);
  CHECK(encode_narrow_float(kFloat16, 65519) == 0x7BFF);
  CHECK(encode_narrow_float(kFloat16, -65520) == 0xFC00);
  CHECK(encode_narrow_float(kBFloat16, 257) == 0x4380);
  CHECK(decode_narrow_float(kBFloat16, 0xC040) == -3.0);
  CHECK(std::isnan(round_to(kFloat16, NAN)));
}

TEST_CASE("the verifier finds a variable outside its loop, and a node with no span") {
  const Span span = make_span(std::make_shared<SourceFile>(), 1, 1);
  const Buffer tensor = make_buffer("X", kInt32, {4}, Scope::Global, span);
  const Expr i = variable("i", kInt32, span);
  const auto verify = [&](const Stmt& body) { Verifier().verify({{{"f", {tensor}, {}, body, span}}}); };
  const Stmt store(Store{tensor, {i}, i}, span);
  CHECK_NOTHROW(verify(loop(i, 4, store)));
  CHECK_THROWS_WITH(verify(seq({loop(i, 4, store), store})), HasText("variable out of scope: i"));
  CHECK_THROWS_WITH(verify(loop(i, 4, {Store{tensor, {i}, index_constant(7, {})}, span})), HasText("no span: 7"));
}

}  // namespace
}  // namespace tw::ir

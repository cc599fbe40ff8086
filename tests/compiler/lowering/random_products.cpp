#include <utility>

#include "tests/compiler/lowering/random_launch.h"

namespace tw::test::draft {

using fmt::format;

Type Launch::operand_type() {
  if (d_.is_tidy() && !d_.one_in(4)) return d_.one_of({kFloat16, kBfloat16});
  return d_.one_of({kFloat16, kFloat16, kFloat16, kBfloat16, kFloat32, kInt8, kE4m3, kE5m2});
}

Type Launch::sum_type(const Type& operand, int bound) {
  return !operand.is_float ? kInt32 : operand == kFloat16 && bound <= operand.most && d_.one_in(4) ? operand : kFloat32;
}

Tile Launch::load_operand(int rows, int columns, bool flipped, const Type& type) {
  if (flipped) std::swap(rows, columns);
  const Scope scope = d_.awkward(8) ? Scope::Fragment : Scope::Shared;
  if (!d_.awkward(10)) return load({rows, columns}, type, scope);
  const int top = d_.one_of({0, 8, 16});
  const int left = d_.one_of({0, 16, 32});
  Tile part = load({top + rows, left + columns}, type, scope);
  part.name = format("{}[{}:{}, {}:{}]", d_.consume(part), top, top + rows, left, left + columns);
  return part;
}

void Launch::gemm(const Tile& a, bool flip_a, const Tile& b, bool flip_b, const Tile& c, const std::string& clear) {
  d_.line("T.gemm({}, {}, {}, {}, {}, T.GemmWarpPolicy.{}, {})", d_.consume(a), d_.consume(b), c.name,
          flip_a ? "True" : "False", flip_b ? "True" : "False", d_.one_of({"Square", "FullRow", "FullCol"}), clear);
}

void Launch::product() {
  const Type type = operand_type();
  const bool flip_old = d_.one_in(4);
  const bool flip_new = d_.one_in(2);
  const bool is_chained = !d_.tiles().empty() && d_.tiles().back().shape.size() == 2;
  const Tile old =
      converted(is_chained ? Tile(d_.tiles().back()) : load(any_matrix(), type, d_.any_scope()), type, 100);
  const int length = old.shape[flip_old ? 1 : 0];
  const int depth = old.shape[flip_old ? 0 : 1];
  if (depth > 128) return;
  const int breadth = extent_beside(length);
  const Tile other = load_operand(depth, breadth, flip_new, type);
  const int bound = (old.bound * depth + kSmall * 32 + 1) * kSmall;
  const bool is_a = !d_.one_in(5);
  const Shape shape = is_a ? Shape{length, breadth} : Shape{breadth, length};
  const bool clears = d_.one_in(3);
  const Type sums = sum_type(type, bound);
  const Tile c =
      clears ? d_.allocate(shape, sums, Scope::Fragment, bound) : accumulator(shape, sums, Scope::Fragment, bound);
  gemm(is_a ? old : other, is_a ? flip_old : !flip_new, is_a ? other : old, is_a ? flip_new : !flip_old, c,
       clears ? "True" : "False");
  if (d_.one_in(4)) {
    const Tile a = load_operand(shape[0], 32, false, type);
    gemm(a, false, load_operand(32, shape[1], flip_new, type), flip_new, c, "False");
  }
  d_.add(c);
  if (d_.one_in(3)) steps(1);
}

void Launch::pipeline() {
  if (nesting_ > 1) return product();
  const Type type = operand_type();
  const int m = threads_ >= 128 && !d_.awkward(2) ? threads_ / 2 : matrix_extent();
  const int n = extent_beside(m);
  const int k = d_.awkward(6) ? 24 : d_.one_of({16, 32, 32, 64, 64});
  const int trips = any_trip_count();
  const int bound = kSmall * kSmall * k * trips + kSmall;
  const Tile c = accumulator({m, n}, sum_type(type, bound), Scope::Fragment, bound);
  const bool flip_a = d_.one_in(4);
  const bool flip_b = d_.one_in(2);
  std::optional<Tile> fixed;
  if (d_.one_in(4)) fixed = load_operand(m, k, flip_a, type);
  const bool is_reloaded = fixed && fixed->name == fixed->storage && d_.one_in(3);
  const auto multiply = [&] {
    const Tile a = fixed ? *fixed : load_operand(m, k, flip_a, type);
    gemm(a, flip_a, load_operand(k, n, flip_b, type), flip_b, c, d_.one_in(5) ? counter_ + " == 0" : "False");
    if (is_reloaded) load_into(a);
    if (!d_.one_in(3)) return;
    ++nesting_;
    steps(1 + d_.below(2));
    --nesting_;
  };
  repeat("Pipelined", trips,
         [&] { d_.awkward(4) ? d_.block(format("if {} > -2", number_from_tensor(d_)), multiply) : multiply(); });
  d_.add(c);
}

void Launch::chain() {
  const Type type = d_.one_of({kFloat16, kBfloat16});
  const int m = threads_ / 2;
  const int n = d_.one_of({16, 32, 64});
  const int k = d_.one_of({32, 64});
  const int trips = any_trip_count();
  const Tile a = load_operand(m, k, false, type);
  const Tile c = accumulator({m, k}, kFloat32, Scope::Fragment, 8 * kSmall * n * trips + kSmall);
  repeat("Pipelined", trips, [&] {
    const Tile b = load_operand(k, n, true, type);
    const Tile first = d_.allocate({m, n}, kFloat32, Scope::Fragment, kSmall * kSmall * k);
    gemm(a, false, b, true, d_.add(first), "True");
    const Tile weights = d_.allocate({m, n}, type, d_.one_in(6) ? Scope::Shared : Scope::Fragment, 8);
    const Tile reduced = d_.allocate({m, n}, kFloat32, Scope::Fragment, 8);
    parallel(d_, first.shape, [&](const Nest& nest) {
      d_.line("{} = {}", element(reduced, nest.vars).text, fitted(element(first, nest.vars), kFloat32, 8).text);
    });
    if (d_.one_in(2)) parallel(d_, c.shape, [&](const Nest& nest) { d_.line("{} *= -1", element(c, nest.vars).text); });
    ++nesting_;
    steps(d_.below(2));
    --nesting_;
    d_.line("T.copy({}, {})", reduced.name, weights.name);
    gemm(weights, false, d_.one_in(3) ? b : load_operand(n, k, false, type), false, c, "False");
  });
  d_.add(c);
}

}  // namespace tw::test::draft

#include <algorithm>
#include <utility>

#include "tests/compiler/lowering/random_launch.h"

namespace tw::test::draft {

using fmt::format;

int Launch::most_elements() const { return std::min(threads_ * 64, 8192); }

int Launch::any_extent() { return d_.one_of({1, 2, 3, 5, 8, 16, 16, 24, 32, 32, 33, 48, 64, 64, 96, 128}); }

int Launch::matrix_extent() {
  if (d_.is_tidy()) return d_.one_of({32, 64, 64, 128});
  return d_.one_in(12) ? any_extent() : d_.one_of({16, 32, 32, 48, 64, 64, 64, 96, 128});
}

int Launch::extent_beside(int other) { return std::min(matrix_extent(), std::max(most_elements() / other / 8 * 8, 1)); }

Shape Launch::any_shape() {
  Shape shape(d_.one_of({1, 2, 2, 2, 3}));
  for (int& extent : shape) extent = any_extent();
  return element_count(shape) <= most_elements() / 2 ? shape : any_shape();
}

Shape Launch::any_matrix() {
  const Shape shape = {matrix_extent(), matrix_extent()};
  return element_count(shape) <= most_elements() ? shape : any_matrix();
}

Tile Launch::pick() {
  const std::vector<Tile>& tiles = d_.tiles();
  if (!tiles.empty() && !d_.one_in(8)) return d_.one_in(3) ? tiles[d_.below(tiles.size())] : tiles.back();
  const Shape shape = any_shape();
  const Type type = d_.type_for(kSmall, true);
  return load(shape, type, d_.any_scope());
}

Tile Launch::load(const Shape& shape, const Type& type, Scope scope) {
  Tile tile = d_.allocate(shape, type, scope, kSmall);
  load_into(tile);
  return d_.add(tile);
}

void Launch::load_into(const Tile& tile) {
  const Shape& shape = tile.shape;
  Shape whole = shape;
  Texts origin(shape.size(), "0");
  const int axis = d_.below(shape.size());
  std::string part = d_.turn();
  if (d_.one_in(d_.is_tidy() ? 2 : 4)) part = d_.one_of({"x", "y"}) + (counter_.empty() ? "" : " + " + counter_);
  if (d_.awkward(6)) part = number_from_tensor(d_) + " + 2";
  if (d_.awkward(6)) {
    const std::string name = d_.fresh("part");
    d_.line("{} = {}", name, std::exchange(part, name));
  }
  origin[axis] = format("({}) * {}", part, shape[axis]);
  whole[axis] *= d_.turns() + 1;
  if (d_.awkward(8) && shape[axis] > 8) origin[axis] += d_.one_of({" + 1", " - 2", " + 8"});
  for (int& extent : whole) extent -= extent > 8 && d_.one_in(4) ? (d_.is_tidy() ? 8 : d_.one_of({1, 3, 8})) : 0;
  const std::string tensor = d_.tensor("In", whole, d_.awkward(5) ? d_.type_for(kSmall, true) : tile.type);
  if (!d_.awkward(4)) return d_.line("T.copy({}[{}], {})", tensor, joined(origin), tile.name);
  parallel(d_, shape, [&](const Nest& nest) {
    for (size_t n = 0; n < shape.size(); ++n) origin[n] += " + " + nest.vars[n];
    if (d_.one_in(2)) {
      origin[0] += format(" + {}[{} + i]", d_.tensor("Index", {shape[0] + 4}, kInt32), d_.turn());
    } else if (!d_.tiles().empty() && d_.one_in(2)) {
      const Tile& index = d_.tiles()[d_.below(d_.tiles().size())];
      if (index.storage != tile.storage)
        origin[0] += " + " + fitted(any_element(d_, index, {{"i"}, {shape[0]}, ""}), kInt32, kSmall).text;
    }
    d_.line("{} = {}[{}]", element(tile, nest.vars).text, tensor, joined(origin));
  });
}

Tile Launch::converted(const Tile& tile, const Type& type, int most) {
  most = std::min(most, type.most);
  if (tile.type == type && tile.bound <= most) return tile;
  Tile result = d_.allocate(tile.shape, type, d_.any_scope(), tile.bound <= most ? tile.bound : kSmall);
  d_.consume(tile);
  if (tile.bound <= most) {
    d_.line("T.copy({}, {})", tile.name, result.name);
  } else {
    parallel(d_, tile.shape, [&](const Nest& nest) {
      d_.line("{} = {}", element(result, nest.vars).text, fitted(element(tile, nest.vars), type, most).text);
    });
  }
  return d_.add(result);
}

Tile Launch::accumulator(const Shape& shape, const Type& type, Scope scope, int bound) {
  Tile tile = d_.allocate(shape, type, scope, bound);
  if (d_.one_in(3)) {
    d_.line("T.copy({}, {})", d_.tensor("In", shape, type), tile.name);
  } else {
    d_.line("T.fill({}, {})", tile.name, d_.one_of({0, 0, 1, -2}));
  }
  return tile;
}

}  // namespace tw::test::draft

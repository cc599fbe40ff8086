#include <algorithm>

#include "tests/compiler/lowering/random_launch.h"

namespace tw::test::draft {

using fmt::format;

void Launch::copy() {
  const Tile source = pick();
  const Type type = d_.type_for(source.bound, true);
  const Tile result = d_.allocate(source.shape, type, d_.any_scope(), source.bound);
  d_.line("T.copy({}, {})", d_.consume(source), d_.add(result).name);
}

void Launch::copy_part() {
  const Tile source = pick();
  Shape shape = source.shape;
  Texts from;
  Texts to;
  for (int& extent : shape) {
    const int length = d_.one_of({extent, extent, (extent + 1) / 2, 1 + d_.below(extent)});
    const auto slice = [&] {
      if (d_.one_in(5)) return format("{0} % {1}:{0} % {1} + {2}", d_.turn(), extent - length + 1, length);
      const int start = d_.one_of({0, extent - length, d_.below(extent - length + 1)});
      return format("{}:{}", start, start + length);
    };
    from.push_back(slice());
    if (d_.one_in(2)) extent = length;
    to.push_back(slice());
  }
  const Type type = d_.type_for(source.bound);
  const Tile result = d_.add(accumulator(shape, type, d_.any_scope(), source.bound));
  d_.line("T.copy({}[{}], {}[{}])", source.name, joined(from), result.name, joined(to));
}

void Launch::overwrite() {
  const Tile tile = pick();
  if (d_.one_in(2)) {
    d_.write_out(tile);
  } else {
    converted(tile, tile.type == kFloat32 ? kInt32 : kFloat32, kMost);
  }
  if (d_.one_in(4)) {
    Texts half(tile.shape.size(), ":");
    const int axis = d_.below(half.size());
    half[axis] = format("{}:{}", tile.shape[axis] / 2, tile.shape[axis]);
    d_.line("T.fill({}[{}], {})", tile.name, joined(half), d_.below(3));
  } else {
    load_into(tile);
  }
  d_.touch(tile);
}

void Launch::through_tensor() {
  const Tile source = pick();
  Shape shape = source.shape;
  shape.insert(shape.begin(), d_.turns());
  const std::string tensor = d_.tensor("Out", shape, d_.type_for(source.bound));
  const std::string place = format("{}[{}, {}]", tensor, d_.turn(), joined(Texts(source.shape.size(), ":")));
  d_.line("T.copy({}, {})", d_.consume(source), place);
  const Type type = d_.type_for(source.bound);
  d_.line("T.copy({}, {})", place, d_.add(d_.allocate(source.shape, type, d_.any_scope(), source.bound)).name);
}

void Launch::two_results() {
  const Tile old = pick();
  const Type type = d_.type_for(100);
  const Tile result = d_.allocate(old.shape, type, d_.any_scope(), 100);
  parallel(d_, old.shape, [&](Nest nest) {
    nest.written = old.storage;
    const Term value = mixed(d_, element(old, nest.vars), nest);
    const Term kept{d_.fresh("kept"), value.bound};
    d_.line("{} = {}", kept.text, value.text);
    d_.line("{} = {}", element(old, nest.vars).text, fitted(mixed(d_, kept, nest), old.type, old.bound).text);
    d_.block("if " + any_condition(d_, nest),
             [&] { d_.line("{} = {}", element(result, nest.vars).text, fitted(kept, type, 100).text); });
    d_.block("else", [&] {
      d_.line("{} = {}", element(result, nest.vars).text, fitted(element(old, nest.vars), type, 100).text);
    });
  });
  d_.touch(old);
  d_.add(result);
}

void Launch::pairs() {
  const Tile tile = pick();
  Shape shape = tile.shape;
  const int axis = d_.below(shape.size());
  if (shape[axis] == 1) return update(tile);
  const int half = shape[axis] /= 2;
  parallel(d_, shape, [&](const Nest& nest) {
    const auto at = [&](const std::string& index) {
      Texts indices = nest.vars;
      indices[axis] = index;
      return element(tile, indices).text;
    };
    const std::string& var = nest.vars[axis];
    const bool are_neighbours = d_.one_in(2);
    const std::string first = at(are_neighbours ? var + " * 2" : var);
    const std::string second = at(are_neighbours ? var + " * 2 + 1" : format("{} + {}", var, half));
    const Term gap{format("T.int32({}) - T.int32({})", first, second), 2 * tile.bound};
    d_.line("{0}, {1} = {2}, {0}", first, second, fitted(gap, tile.type, tile.bound).text);
  });
  d_.touch(tile);
}

void Launch::sum_by_hand() {
  const Tile source = pick();
  if (source.shape.size() == 1) return update(source);
  const int axis = d_.below(source.shape.size());
  const int length = source.shape[axis];
  Shape shape = source.shape;
  shape.erase(shape.begin() + axis);
  const Type type = d_.one_of({kFloat32, kInt32, kFloat16});
  const Tile result = accumulator(shape, type, d_.any_scope(), 15 * length + kSmall);
  const std::string header = format("for m in T.{}({})", length <= 8 && d_.one_in(2) ? "unroll" : "serial", length);
  const auto term = [&](const Nest& nest) {
    Texts at = nest.vars;
    at.insert(at.begin() + axis, "m");
    return fitted(element(source, at), type, 15).text;
  };
  const auto add = [&](const Nest& nest) { d_.line("{} += {}", element(result, nest.vars).text, term(nest)); };
  if (d_.one_in(3)) {
    d_.block(header, [&] { parallel(d_, shape, add); });
  } else if (d_.one_in(2)) {
    parallel(d_, shape, [&](const Nest& nest) {
      const std::string total = d_.fresh("total");
      d_.line("{} = T.alloc_var('{}', init={})", total, type.name, element(result, nest.vars).text);
      d_.block(header, [&] { d_.line("{} += {}", total, term(nest)); });
      d_.line("{} = {}", element(result, nest.vars).text, total);
    });
  } else {
    parallel(d_, shape, [&](const Nest& nest) { d_.block(header, [&] { add(nest); }); });
  }
  d_.add(result);
}

void Launch::compute() {
  const Tile source = pick();
  Shape shape = source.shape;
  if (d_.one_in(5)) std::ranges::reverse(shape);
  if (const int extent = any_extent();
      shape.size() < 3 && element_count(shape) * extent <= most_elements() / 2 && d_.one_in(2)) {
    shape.insert(shape.begin() + d_.below(shape.size() + 1), extent);
  }
  const int bound = d_.one_of({8, 100, 2000});
  const Type type = d_.type_for(bound, true);
  const Tile result = d_.allocate(shape, type, d_.any_scope(), bound);
  parallel(d_, shape, [&](const Nest& nest) {
    const Term value = fitted(mixed(d_, any_element(d_, source, nest), nest), type, bound);
    d_.line("{} = {}", element(result, nest.vars).text, value.text);
  });
  d_.add(result);
}

void Launch::update() { update(pick()); }

void Launch::update(const Tile& tile) {
  parallel(d_, tile.shape, [&](Nest nest) {
    nest.written = tile.storage;
    const Term own = element(tile, nest.vars);
    const auto assign = [&] { d_.line("{} = {}", own.text, fitted(mixed(d_, own, nest), tile.type, tile.bound).text); };
    switch (d_.below(6)) {
      case 0: return d_.block("if " + any_condition(d_, nest), assign);
      case 1:
        nest.vars.emplace_back("m");
        nest.extents.push_back(3);
        return d_.block("for m in T.serial(3)", assign);
      default: return assign();
    }
  });
  d_.touch(tile);
}

void Launch::reduce() {
  Tile source = pick();
  const int rank = static_cast<int>(source.shape.size());
  const int axis = d_.below(rank);
  const std::string kind =
      d_.one_of({"sum", "sum", "max", "max", "min", "absmax", "abssum", "bitand", "bitor", "bitxor"});
  const bool is_bitwise = kind.starts_with("bit");
  const int growth = kind.ends_with("sum") ? source.shape[axis] : is_bitwise ? 2 : 1;
  source = converted(source, source.type, (kMost - kSmall) / growth);
  const int bound = source.bound * growth + kSmall;
  Type type = source.type.most >= bound && source.type != kBool && d_.one_in(2) ? source.type : d_.type_for(bound);
  if (is_bitwise && type.is_float) type = d_.one_of({kInt32, kBool});
  Shape shape = source.shape;
  shape[axis] = 1;
  if (rank > 1 && !d_.one_in(4)) shape.erase(shape.begin() + axis);
  const bool clears = kind == "abssum" || !d_.one_in(3);
  const Scope scope = d_.any_scope();
  const Tile result = d_.add(clears ? d_.allocate(shape, type, scope, bound) : accumulator(shape, type, scope, bound));
  d_.line("T.reduce_{}({}, {}, dim={}{})", kind, source.name, result.name, axis - rank * d_.below(2),
          clears ? "" : ", clear=False");
  if (d_.one_in(3)) update(source);
}

void Launch::scan() {
  Tile source = pick();
  if (source.shape.size() > 2) return reshape(source);
  const int axis = d_.below(source.shape.size());
  const int growth = d_.one_in(3) ? 1 : source.shape[axis];
  source = converted(source, source.type, kMost / growth);
  const Type type = d_.type_for(source.bound * growth);
  const Tile result = d_.add(d_.allocate(source.shape, type, d_.any_scope(), source.bound * growth));
  const bool is_in_place = d_.one_in(2);
  if (is_in_place) d_.line("T.copy({}, {})", source.name, result.name);
  d_.line("T.{}({}{}, dim={}, reverse={})", growth == 1 ? "cummax" : "cumsum", is_in_place ? "" : source.name + ", ",
          result.name, axis, d_.one_of({"False", "True"}));
  if (growth > 1) d_.consume(source);
}

void Launch::reshape() { reshape(pick()); }

void Launch::reshape(const Tile& source) {
  Tile view = source;
  view.name = d_.fresh("view");
  view.shape = {element_count(source.shape)};
  for (int tries = 0; tries < 3 && view.shape.size() < 3; ++tries) {
    const int extent = any_extent();
    if (view.shape[0] % extent != 0) continue;
    view.shape[0] /= extent;
    view.shape.push_back(extent);
  }
  d_.line("{} = T.reshape({}, [{}])", view.name, source.name, joined(view.shape));
  d_.add(view);
  steps(1);
}

}  // namespace tw::test::draft

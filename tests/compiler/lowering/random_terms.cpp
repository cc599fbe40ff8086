#include "tests/compiler/lowering/random_terms.h"

#include <algorithm>

namespace tw::test::draft {
namespace {

using fmt::format;

std::string any_index(Draft& draft, int extent, const Nest& nest) {
  if (extent == 1 || nest.vars.empty() || draft.one_in(8)) return std::to_string(draft.below(extent));
  const int axis = draft.below(nest.vars.size());
  const std::string& var = nest.vars[axis];
  switch (draft.below(6)) {
    case 0: return format("({} - {}) % {}", var, 1 + draft.below(9), extent);
    case 1: return format("{} - {} % {}", extent - 1, var, extent);
    case 2: return format("{} // {}", var, (nest.extents[axis] + extent - 1) / extent * (1 + draft.below(2)));
    case 3: return format("({} + {}) % {}", var, draft.turn(), extent);
    case 4: return format("({} * 2 + {}) % {}", var, nest.vars.back(), extent);
    default:
      return nest.extents[axis] <= extent ? format("{} + {}", var, draft.below(extent - nest.extents[axis] + 1))
                                          : format("{} % {}", var, extent);
  }
}

Term any_leaf(Draft& draft, const Nest& nest) {
  if (!draft.tiles().empty() && !draft.one_in(3)) {
    const Tile& tile = draft.tiles()[draft.below(draft.tiles().size())];
    if (tile.storage != nest.written) return any_element(draft, tile, nest);
  }
  if (nest.vars.empty()) return {number_from_tensor(draft), kSmall};
  const int axis = draft.below(nest.vars.size());
  const int extent = nest.extents[axis];
  if (draft.one_in(2)) return {format("({} - {})", nest.vars[axis], draft.below(extent)), extent};
  const std::string tensor = draft.tensor("In", {extent}, draft.type_for(kSmall, true));
  return {format("{}[{} + {}]", tensor, nest.vars[axis], extent > 2 ? draft.one_of({0, 0, 1, -1}) : 0), kSmall};
}

/// `a` is of `type` and at most a third of what that holds.
Term combined(Draft& draft, const Term& a, const Type& type, const Nest& nest) {
  const int kind = draft.below(type.is_float ? 7 : 10);
  if (kind == 7) return {format("({} // {})", a.text, draft.one_of({2, 3, 4, -2, -3})), a.bound};
  if (kind == 8) return {format("({} % {})", a.text, draft.one_of({5, 8, 11, -4, -7})), 11};
  const Term b = fitted(any_leaf(draft, nest), type, kind == 2 || kind == 9 ? kSmall : type.most / 2);
  switch (kind) {
    case 2: return {format("({} * {})", a.text, b.text), a.bound * b.bound};
    case 3: return {format("T.{}({}, {})", draft.one_of({"min", "max"}), a.text, b.text), std::max(a.bound, b.bound)};
    case 4:
      return {format("T.if_then_else({}, {}, {})", any_condition(draft, nest), a.text, b.text),
              std::max(a.bound, b.bound)};
    case 5: return {format("(T.abs({}) - {})", b.text, a.text), a.bound + b.bound};
    case 9: return {format("({} {} ({} * 2 + 1))", a.text, draft.one_of({"//", "%"}), b.text), std::max(a.bound, 7)};
    default: return {format("({} {} {})", a.text, draft.one_of({"+", "-"}), b.text), a.bound + b.bound};
  }
}

}  // namespace

void parallel(Draft& draft, const Shape& shape, const std::function<void(Nest)>& body) {
  Nest nest{{"i", "j", "l"}, shape, ""};
  nest.vars.resize(shape.size());
  draft.block(format("for {} in T.Parallel({})", joined(nest.vars), joined(shape)), [&] { body(nest); });
}

Term element(const Tile& tile, const Texts& indices) {
  return {format("{}[{}]", tile.name, joined(indices)), tile.bound};
}

Term any_element(Draft& draft, const Tile& tile, const Nest& nest) {
  Texts indices;
  for (const int extent : tile.shape) {
    Texts fitting;
    for (size_t axis = 0; axis < nest.vars.size(); ++axis) {
      if (nest.extents[axis] == extent && std::ranges::count(indices, nest.vars[axis]) == 0)
        fitting.push_back(nest.vars[axis]);
    }
    indices.push_back(fitting.empty() || draft.one_in(8) ? any_index(draft, extent, nest)
                      : draft.one_in(4)                  ? fitting.back()
                                                         : fitting.front());
  }
  return element(tile, indices);
}

Term fitted(const Term& term, const Type& type, int most) {
  most = std::min(most, type.most);
  if (term.bound <= most) return {format("T.cast({}, '{}')", term.text, type.name), term.bound};
  return {format("T.cast(T.cast({}, 'int32') % 7 - 3, '{}')", term.text, type.name), kSmall};
}

Term mixed(Draft& draft, const Term& term, const Nest& nest) {
  Term result = term;
  for (int count = 1 + draft.below(2); count > 0; --count) {
    const Type type = draft.one_of({kFloat32, kFloat32, kFloat16, kBfloat16, kInt32, kInt32, kInt64, kInt8});
    result = combined(draft, fitted(result, type, type.most / kSmall), type, nest);
  }
  return result;
}

std::string any_condition(Draft& draft, const Nest& nest) {
  const Term left = fitted(any_leaf(draft, nest), draft.one_of({kInt32, kFloat32}));
  const char* comparison = draft.one_of({"<", ">=", "!=", "<="});
  std::string test = format("({} {} {})", left.text, comparison, draft.below(3) - 1);
  if (!draft.one_in(4)) return test;
  const char* joint = draft.one_of({"and", "or", "&", "|"});
  return format("({} {} {})", test, joint, any_condition(draft, nest));
}

std::string number_from_tensor(Draft& draft) {
  return format("{}[{}]", draft.tensor("Number", {draft.turns()}, draft.one_of({kInt32, kInt32, kInt64})),
                draft.turn());
}

}  // namespace tw::test::draft

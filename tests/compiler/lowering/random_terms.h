#pragma once

#include "tests/compiler/lowering/kernel_draft.h"

// Random expressions that are exact, and in bounds wherever that is not checked.
namespace tw::test::draft {

/// An integer whose magnitude is at most `bound`.
struct Term {
  std::string text;
  int bound;
};

/// The indices that an expression may use.
struct Nest {
  Texts vars;
  Shape extents;
  std::string written;  ///< The storage that other iterations write, which is not to be read.
};

/// Writes a T.Parallel over `shape`.
void parallel(Draft& draft, const Shape& shape, const std::function<void(Nest)>& body);

/// The tile's element at the nest's own indices.
Term element(const Tile& tile, const Texts& indices);
/// An element of the tile: most often the one that the nest runs along, else a broadcast, shifted or scattered one.
Term any_element(Draft& draft, const Tile& tile, const Nest& nest);

/// The term as `type`, reduced if it might pass `most` or what the type holds.
Term fitted(const Term& term, const Type& type, int most = kMost);

/// An expression that depends on `term`, and on random tiles, tensors and indices.
Term mixed(Draft& draft, const Term& term, const Nest& nest);
std::string any_condition(Draft& draft, const Nest& nest);

/// An element of a new tensor, from -3 to 3, that depends on the turn alone.
std::string number_from_tensor(Draft& draft);

}  // namespace tw::test::draft

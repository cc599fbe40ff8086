#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/python/literal.h"

namespace tw::tuner {

using python::Arguments;
using python::Literal;

/// A searched argument.
struct Axis {
  std::string name;
  std::vector<Literal> values;  ///< Not empty.
};

/// The configs of one problem, by number. A product is never listed, so its size costs nothing.
class Space {
 public:
  /// The product of the axes, the last varying fastest; with no axes, the one empty config. Repeated values count once.
  /// Throws Error past 2^62 configs.
  static Space product(const std::vector<Axis>& axes);
  /// Repeated configs count once. `configs` is not empty.
  static Space list(const std::vector<Arguments>& configs);

  uint64_t size() const { return size_; }
  Arguments at(uint64_t index) const;
  /// The inverse of `at`; nothing for a config outside the space. It reads through the choices of each dimension.
  std::optional<uint64_t> find(const Arguments& config) const;
  /// Every name that some config sets, in the order of the axes.
  std::vector<std::string> names() const;
  /// A config is the union of one choice from each dimension: a product has one for each axis, and a list has one.
  const std::vector<std::vector<Arguments>>& dimensions() const { return *dimensions_; }

 private:
  using Dimensions = std::vector<std::vector<Arguments>>;

  static Space of(const Dimensions& dimensions);

  std::shared_ptr<const Dimensions> dimensions_ = std::make_shared<Dimensions>();  ///< Shared, so that a copy is cheap.
  uint64_t size_ = 1;
};

/// `base` with the names of `changes` set too.
Arguments merged(Arguments base, const Arguments& changes);

/// "block_M=64 dtype='float16'".
std::string describe(const Arguments& arguments);

}  // namespace tw::tuner

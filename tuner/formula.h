#pragma once

#include <optional>
#include <vector>

#include "compiler/python/expression.h"
#include "runner/tensors/description.h"
#include "tuner/json.h"

namespace tw::tuner {

/// A number in a job, or a Python expression in a string that gives it for each problem.
class Formula {
 public:
  /// Throws Error for a node that is neither, and for bad syntax. `name` is what errors call it.
  Formula(const JsonNode& node, const std::string& name);

  const Span& place() const { return place_; }

  // Both throw Error for an unknown name and for a value of another kind. A bool counts as 0 or 1.
  tensors::Number number(const Arguments& problem) const;
  std::vector<tensors::Number> list(const Arguments& problem) const;

 private:
  Literal value(const Arguments& problem) const;

  Literal literal_;
  std::optional<python::Expression> expression_;
  Span place_;
};

}  // namespace tw::tuner

#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/python/literal.h"
#include "compiler/source/span.h"

namespace tw::python {

/// The value of `text` if it is a Python literal (`64`, `True`, `"a"`, `(1, 2)`), else nothing.
std::optional<Literal> parse_literal(std::string_view text);

/// A Python expression that stands alone, such as a `where` rule. It sees the builtins, `math` and the given names.
/// Parsed once, it may be evaluated from many threads.
class Expression {
 public:
  /// `place` is where `text` starts in a file of the user's; if it is null, errors quote `text` under the name
  /// `origin`.
  Expression(std::string text, std::string origin, Span place = {});

  const std::string& text() const;
  /// The names that it reads and that are neither builtins nor `math`.
  std::vector<std::string> free_names() const;
  /// Whether its value is true. Throws Error, also for a name that is not given.
  bool holds(const Arguments& names) const;

  /// Formulas in the `watched` names (see watch.h). While all are true, it has the truth that it has for `names`.
  std::vector<std::string> conditions(const Arguments& names, const std::set<std::string>& watched) const;

 private:
  bool evaluate(const Arguments& names, const std::set<std::string>& watched, std::vector<std::string>& formulas) const;

  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace tw::python

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace tw::python {

/// A Python value that is plain data: what crosses between a kernel file and jobs, flags and the store.
/// A tuple crosses as a list, a dtype or string enum as its string, and an integer enum as its number.
struct Literal {
  using None = std::monostate;
  using List = std::vector<Literal>;
  using Dict = std::vector<std::pair<std::string, Literal>>;

  std::variant<None, bool, int64_t, double, std::string, List, Dict> value;

  bool operator==(const Literal&) const;
};

#if defined(__clang__) && _GLIBCXX_RELEASE >= 12
// Clang must instantiate the variant's destructor before the pair in Dict, or it finds that pair incomplete.
static_assert([] { return Literal{}.value.index(); }() == 0);
#endif

using Arguments = std::map<std::string, Literal>;

/// The value as Python's `repr` writes it.
std::string repr(const Literal& literal);

}  // namespace tw::python

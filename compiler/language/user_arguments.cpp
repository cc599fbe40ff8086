#include "compiler/language/user_arguments.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/language/dtype.h"

namespace tw::language {

MissingArguments::MissingArguments(Span span, std::vector<std::string> names)
    : Error(std::move(span),
            fmt::format("missing argument{} '{}'", names.size() > 1 ? "s" : "", fmt::join(names, "', '")),
            fmt::format("give {} with {}", names.size() > 1 ? "them" : "it", flags_for(names))),
      names_(std::move(names)) {}

std::optional<Value> UserArguments::take(const std::string& name) {
  const auto found = given_.find(name);
  if (found == given_.end()) return std::nullopt;
  used_.insert(name);
  return py_.watch().argument(name, argument_value(py_, found->second));
}

void UserArguments::require(const std::vector<std::string>& names, const Span& span) const {
  std::set<std::string_view> seen;
  std::vector<std::string> missing;
  for (const std::string& name : names) {
    if (!given_.contains(name) && seen.insert(name).second) missing.push_back(name);
  }
  if (!missing.empty()) throw MissingArguments(span, std::move(missing));
}

void UserArguments::reject_unknown(const std::vector<std::string>& known) const {
  for (const auto& [name, value] : given_) {
    if (used_.contains(name) || std::ranges::count(known, name) > 0) continue;
    std::string hint = suggest(name, known);
    if (hint.empty() && !known.empty()) hint = fmt::format("it takes {}", fmt::join(known, ", "));
    py_.fail(fmt::format("the kernel has no argument '{}'", name), hint);
  }
}

std::string flags_for(const std::vector<std::string>& names) {
  return fmt::format("--set {}=VALUE", fmt::join(names, "=VALUE --set "));
}

}  // namespace tw::language

#include "compiler/ir/names.h"

namespace tw::ir {

const std::string& NameTable::declare(const void* node, const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) name = wanted + "_" + std::to_string(++last_number_[wanted]);
  declared_.emplace_back(wanted, name);
  return names_[node] = std::move(name);
}

const std::string& NameTable::name_of(const void* node, const std::string& fallback) const {
  const auto found = names_.find(node);
  return found == names_.end() ? fallback : found->second;
}

void NameTable::close_scope() {
  for (; declared_.size() > scope_starts_.back(); declared_.pop_back()) {
    last_number_.erase(declared_.back().first);
    taken_.erase(declared_.back().second);
  }
  scope_starts_.pop_back();
}

}  // namespace tw::ir

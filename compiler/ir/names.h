#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace tw::ir {

/// Gives variables and buffers names for printing: their own, with a number added if that name is in scope already.
class NameTable {
 public:
  const std::string& declare(const void* node, const std::string& wanted);
  /// The name that `node` was declared with, or else `fallback`.
  const std::string& name_of(const void* node, const std::string& fallback) const;

  void open_scope() { scope_starts_.push_back(declared_.size()); }
  void close_scope();

 private:
  std::unordered_map<const void*, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_number_;
  std::vector<std::pair<std::string, std::string>> declared_;  ///< (wanted, given), innermost last.
  std::vector<size_t> scope_starts_;
};

}  // namespace tw::ir

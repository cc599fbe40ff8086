#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "deploy/index.h"
#include "deploy/value.h"

namespace tw::deploy {

using Problem = std::span<const tw_argument>;
using Tensors = std::span<const DLTensor* const>;

/// Texts and configs that callers hold pointers to, and that so outlive the tables. For one thread at a time.
class Keepsakes {
 public:
  const char* text(const std::string& text) { return texts_.insert(text).first->c_str(); }
  const Config& config(const std::string& json) { return configs_.try_emplace(json, json).first->second; }

 private:
  std::set<std::string> texts_;
  std::map<std::string, Config> configs_;
};

/// A table that is ready for questions. It allocates for none that it can answer, unless an argument is JSON.
class Shelf {
 public:
  /// The table must outlive it. Throws Refusal.
  Shelf(const Table& table, Keepsakes& keepsakes);
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;

  const Table& table() const { return table_; }
  const std::vector<std::string>& names() const { return names_; }

  /// Fills in the row of a problem; or gives an argument whose name or value no entry has.
  const tw_argument* place(Problem problem, Row& row) const;
  /// The same for a launch, whose tensors say what `problem` does not. False if no entry has such tensors and
  /// arguments. Throws Refusal if they leave the problem open.
  bool place(Tensors tensors, Problem problem, Row& row) const;
  /// Whether some entry has tensors of these types and ranks.
  bool takes(Tensors tensors) const;
  /// Whether that argument is the type of a tensor, so that a launch need not give it.
  bool is_type(size_t column) const { return is_type_[column]; }
  /// Whether a job could hold it: it has only this kernel's names, and every size.
  bool is_tunable(Problem problem) const;
  /// The arguments of a row. They point into this shelf.
  std::vector<tw_argument> problem_of(const Row& row) const;

  Found exact(const Row& row) const;
  Found nearest(const Row& row) const { return by_sizes_.choose(row.data()); }
  Found ranged(const Row& row) const { return by_ranges_.choose(row.data()); }

  void answer(const Found& found, tw_match match, tw_answer& answer) const;

 private:
  /// kAbsent if no entry has such a value.
  int64_t cell_of(size_t column, const tw_argument& argument) const;
  int64_t cell_of_json(size_t column, const tw_argument& argument) const;
  const tw_argument* put(Problem problem, Row& row) const;
  bool fits(size_t signature, Tensors tensors) const;
  void read_sizes(const Table::Signature& signature, Tensors tensors, Row& row) const;

  const Table& table_;
  std::vector<std::string> names_;
  std::array<uint8_t, 256> first_with_initial_{};  ///< Where the search for a name may start.
  std::vector<std::vector<Value>> values_;
  std::vector<std::vector<DLDataType>> types_;  ///< Of each signature's tensors.
  std::vector<bool> is_type_;
  std::vector<const Config*> configs_;
  std::vector<const char*> compilers_;
  const char* device_;
  Formulas formulas_;
  std::vector<Found> winners_;  ///< Of each entry. They are kept apart from the other choices, so as to stay in cache.
  RowSet rows_;
  Neighbourhood by_sizes_;
  Neighbourhood by_ranges_;
};

}  // namespace tw::deploy

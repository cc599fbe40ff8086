#pragma once

#include <array>
#include <optional>
#include <vector>

#include "deploy/table.h"
#include "runner/launch/formula.h"

namespace tw::deploy {

/// A table's formulas; nothing for one that does not parse, which then never holds.
using Formulas = std::vector<std::optional<launch::Formula>>;

/// What an answer needs of a choice and its entry.
struct Found {
  double time_us = 0;
  uint32_t config = 0;
  uint32_t compiler = 0;
  int32_t program = -1;
  bool is_found = false;

  static Found of(const Table::Entry& entry, const Table::Choice& choice) {
    return {choice.time_us, choice.config, entry.compiler, choice.program, true};
  }
  explicit operator bool() const { return is_found; }
};

/// Finds a table's entries by some of their cells, in constant time.
class RowSet {
 public:
  RowSet(const Table& table, std::vector<uint8_t> columns);

  /// The first entry that has those cells; -1 if there is none.
  int64_t find(const int64_t* row) const;

 private:
  uint64_t row_hash(const int64_t* row) const;
  size_t slot_of(const int64_t* row, uint64_t hash) const;

  const Table& table_;
  std::vector<uint8_t> columns_;
  uint32_t mask_;
  std::vector<uint32_t> slots_;  ///< Under the mask, an entry's number plus 1; above it, bits of its hash.
};

/// Chooses a config for sizes that were never tuned. It allocates only when it is made.
///
/// The neighbours are the three nearest entries, by the logarithms of their sizes, that have the same other arguments
/// and some choice whose condition holds. Each such choice's time is scaled by its work, and the least one wins.
class Neighbourhood {
 public:
  /// With `ranged`, it offers the binaries with run-time sizes, and only those sizes may differ.
  Neighbourhood(const Table& table, const Formulas& formulas, bool ranged);

  Found choose(const int64_t* row) const;

 private:
  class Query;
  /// A part of `order_`. Its middle splits it along that point's axis in `splits_`: a k-d tree.
  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  /// The little that a search reads of a choice, so that those of neighbours share cache lines.
  struct Offer {
    float us_per_work;
    uint32_t work;
    uint32_t condition;
    uint32_t choice;
  };

  void gather_offers(bool ranged);
  void arrange(Range range, const std::vector<float>& logs);

  const Table& table_;
  const Formulas& formulas_;
  std::vector<uint8_t> axes_;  ///< The columns that may differ.
  RowSet groups_;
  std::vector<Range> ranges_;  ///< By a group's first entry.
  std::vector<uint32_t> order_;
  std::vector<float> points_;  ///< In that order.
  std::vector<uint8_t> splits_;
  std::vector<Offer> offers_;  ///< In that order too.
  std::vector<uint32_t> first_offers_;
};

/// The numbers of the columns that pass.
template <typename Test>
std::vector<uint8_t> columns_where(const Table& table, Test test) {
  std::vector<uint8_t> columns;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    if (test(table.columns[column])) columns.push_back(column);
  }
  return columns;
}

}  // namespace tw::deploy

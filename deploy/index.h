#pragma once

#include <array>
#include <optional>
#include <vector>

#include "deploy/table.h"
#include "runner/launch/formula.h"

namespace tw::deploy {

/// A table's formulas; nothing for one that does not parse, which then never holds.
using Formulas = std::vector<std::optional<launch::Formula>>;

struct Found {
  const Table::Entry* entry = nullptr;  ///< Null if nothing was found.
  const Table::Choice* choice = nullptr;
};

/// Finds a table's entries by some of their cells, in constant time.
class RowSet {
 public:
  RowSet(const Table& table, std::vector<uint8_t> columns);

  /// The first entry that has those cells; -1 if there is none.
  int64_t find(const int64_t* row) const { return int64_t{slots_[slot_of(row)]} - 1; }

 private:
  size_t slot_of(const int64_t* row) const;

  const Table& table_;
  std::vector<uint8_t> columns_;
  std::vector<uint32_t> slots_;  ///< An entry's number plus 1.
};

/// Chooses a config for sizes that were never tuned. It allocates only when it is made.
///
/// The neighbours are the nearest entries, by the logarithms of their sizes, that have the same other arguments and
/// some choice whose condition holds. Each such choice's time is scaled by its work, and the least one wins.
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

  void arrange(Range range, const std::vector<float>& logs);

  const Table& table_;
  const Formulas& formulas_;
  bool ranged_;
  std::vector<uint8_t> axes_;  ///< The columns that may differ.
  RowSet groups_;
  std::vector<Range> ranges_;  ///< By a group's first entry.
  std::vector<uint32_t> order_;
  std::vector<float> points_;  ///< In that order.
  std::vector<uint8_t> splits_;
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

#include "deploy/index.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace tw::deploy {
namespace {

constexpr size_t kNeighbours = 3;
constexpr uint32_t kLeafPoints = 8;
/// By how much a time is doubted for each doubling of a size between where it was measured and where it is used.
constexpr double kDoubtPerDoubling = 0.1;

float log_of(int64_t size) { return std::log2(static_cast<float>(std::max<int64_t>(size, 1))); }

std::span<const Table::Choice> choices_of(const Table& table, uint32_t entry) {
  return std::span(table.choices).subspan(table.entries[entry].first, table.entries[entry].count);
}

}  // namespace

RowSet::RowSet(const Table& table, std::vector<uint8_t> columns)
    : table_(table), columns_(std::move(columns)), slots_(std::bit_ceil(2 * table.entries.size() + 2)) {
  for (uint32_t entry = 0; entry < table.entries.size(); ++entry) {
    uint32_t& slot = slots_[slot_of(table.row(entry))];
    if (slot == 0) slot = entry + 1;
  }
}

size_t RowSet::slot_of(const int64_t* row) const {
  uint64_t hash = 0;
  for (const uint8_t column : columns_)
    hash = (std::rotl(hash, 29) ^ static_cast<uint64_t>(row[column])) * 0x9E3779B97F4A7C15;
  for (size_t slot = hash >> std::countl_zero(slots_.size() - 1);; slot = (slot + 1) & (slots_.size() - 1)) {
    if (slots_[slot] == 0) return slot;
    const int64_t* held = table_.row(slots_[slot] - 1);
    if (std::ranges::all_of(columns_, [&](uint8_t column) { return held[column] == row[column]; })) return slot;
  }
}

class Neighbourhood::Query {
 public:
  Query(const Neighbourhood& index, const int64_t* row) : index_(index), row_(row) {
    for (size_t axis = 0; axis < index.axes_.size(); ++axis) point_[axis] = log_of(row[index.axes_[axis]]);
  }

  void search(Range range) {
    if (range.end - range.begin <= kLeafPoints) {
      for (uint32_t at = range.begin; at < range.end; ++at) visit(at);
      return;
    }
    const uint32_t middle = range.begin + (range.end - range.begin) / 2;
    const size_t axis = index_.splits_[middle];
    const float gap = point_[axis] - index_.points_[middle * index_.axes_.size() + axis];
    const Range below{range.begin, middle};
    const Range above{middle + 1, range.end};
    search(gap < 0 ? below : above);
    if (gap * gap >= nearest_.back().square) return;
    visit(middle);
    search(gap < 0 ? above : below);
  }

  Found best() {
    Found found;
    double least = HUGE_VAL;
    for (const auto& [square, entry] : nearest_) {
      if (square == HUGE_VALF) break;
      const double doubt = 1 + kDoubtPerDoubling * std::sqrt(square);
      for (const Table::Choice& choice : choices_of(index_.table_, entry)) {
        if ((choice.is_ranged != 0) != index_.ranged_) continue;
        const double time = choice.us_per_work * static_cast<double>(value_of(choice.work)) * doubt;
        if (time <= 0 || time >= least || value_of(choice.condition) == 0) continue;
        least = time;
        found = {&index_.table_.entries[entry], &choice};
      }
    }
    return found;
  }

 private:
  struct Neighbour {
    float square = HUGE_VALF;  ///< Of its distance.
    uint32_t entry = 0;
  };
  static constexpr size_t kRemembered = 64;

  /// 0 where it has none.
  int64_t value_of(uint32_t formula) {
    const size_t place = formula % kRemembered;
    if (remembered_[place] != formula + 1) {
      remembered_[place] = formula + 1;
      const auto& parsed = index_.formulas_[formula];
      values_[place] = parsed ? (*parsed)(row_).value_or(0) : 0;
    }
    return values_[place];
  }

  void visit(uint32_t at) {
    const size_t axes = index_.axes_.size();
    float square = 0;
    for (size_t axis = 0; axis < axes; ++axis) {
      const float gap = point_[axis] - index_.points_[at * axes + axis];
      square += gap * gap;
    }
    if (square >= nearest_.back().square) return;
    const auto serves = [&](const Table::Choice& choice) {
      return (choice.is_ranged != 0) == index_.ranged_ && value_of(choice.condition) != 0;
    };
    if (std::ranges::none_of(choices_of(index_.table_, index_.order_[at]), serves)) return;
    size_t place = kNeighbours - 1;
    for (; place > 0 && nearest_[place - 1].square > square; --place) nearest_[place] = nearest_[place - 1];
    nearest_[place] = {square, index_.order_[at]};
  }

  const Neighbourhood& index_;
  const int64_t* row_;
  std::array<float, kMostColumns> point_;
  std::array<Neighbour, kNeighbours> nearest_;
  std::array<uint32_t, kRemembered> remembered_{};  ///< A formula's number plus 1.
  std::array<int64_t, kRemembered> values_;
};

Neighbourhood::Neighbourhood(const Table& table, const Formulas& formulas, bool ranged)
    : table_(table),
      formulas_(formulas),
      ranged_(ranged),
      axes_(columns_where(table, [&](const auto& column) { return ranged ? column.is_ranged : column.is_size; })),
      groups_(table,
              columns_where(table, [&](const auto& column) { return !(ranged ? column.is_ranged : column.is_size); })),
      ranges_(table.entries.size()) {
  if (axes_.empty()) return;
  std::vector<uint32_t> group_of;
  std::vector<float> logs;
  for (uint32_t entry = 0; entry < table.entries.size(); ++entry) {
    ++ranges_[group_of.emplace_back(groups_.find(table.row(entry)))].end;
    for (const uint8_t column : axes_) logs.push_back(log_of(table.row(entry)[column]));
  }
  uint32_t placed = 0;
  for (Range& range : ranges_) {
    const uint32_t count = range.end;
    range = {placed, placed};
    placed += count;
  }
  order_.resize(placed);
  splits_.resize(placed);
  for (uint32_t entry = 0; entry < placed; ++entry) order_[ranges_[group_of[entry]].end++] = entry;
  for (const Range range : ranges_) arrange(range, logs);
  for (const uint32_t entry : order_) {
    const auto point = std::span(logs).subspan(entry * axes_.size(), axes_.size());
    points_.insert(points_.end(), point.begin(), point.end());
  }
}

void Neighbourhood::arrange(Range range, const std::vector<float>& logs) {
  if (range.end - range.begin <= kLeafPoints) return;
  const auto part = std::span(order_).subspan(range.begin, range.end - range.begin);
  const auto along = [&](size_t axis) {
    return [&, axis](uint32_t entry) { return logs[entry * axes_.size() + axis]; };
  };
  size_t widest = 0;
  float width = 0;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    float low = HUGE_VALF;
    float high = 0;
    for (const uint32_t entry : part) {
      low = std::min(low, along(axis)(entry));
      high = std::max(high, along(axis)(entry));
    }
    if (high - low > width) widest = axis;
    width = std::max(width, high - low);
  }
  const uint32_t half = part.size() / 2;
  std::ranges::nth_element(part, part.begin() + half, {}, along(widest));
  splits_[range.begin + half] = widest;
  arrange({range.begin, range.begin + half}, logs);
  arrange({range.begin + half + 1, range.end}, logs);
}

Found Neighbourhood::choose(const int64_t* row) const {
  if (axes_.empty() || std::ranges::any_of(axes_, [&](uint8_t column) { return row[column] < 1; })) return {};
  const int64_t group = groups_.find(row);
  if (group < 0) return {};
  Query query(*this, row);
  query.search(ranges_[group]);
  return query.best();
}

}  // namespace tw::deploy

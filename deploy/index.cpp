#include "deploy/index.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace tw::deploy {
namespace {

constexpr uint32_t kLeafPoints = 12;
/// By how much a time is doubted for each doubling of a size between where it was measured and where it is used.
constexpr float kDoubtPerDoubling = 0.1F;

float log_of(int64_t size) { return std::log2(static_cast<float>(std::max<int64_t>(size, 1))); }

}  // namespace

RowSet::RowSet(const Table& table, std::vector<uint8_t> columns)
    : table_(table),
      columns_(std::move(columns)),
      mask_(std::bit_ceil(2 * table.entries.size() + 2) - 1),
      slots_(size_t{mask_} + 1) {
  for (uint32_t entry = 0; entry < table.entries.size(); ++entry) {
    const uint64_t hash = row_hash(table.row(entry));
    uint32_t& slot = slots_[slot_of(table.row(entry), hash)];
    if (slot == 0) slot = (hash & ~mask_) | (entry + 1);
  }
}

inline uint64_t RowSet::row_hash(const int64_t* row) const {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  uint64_t hash = 0;
  for (const uint8_t column : columns_) hash = std::rotl(hash, 21) + static_cast<uint64_t>(row[column]) * kOdd;
  return (hash ^ hash >> 32) * kOdd;
}

inline size_t RowSet::slot_of(const int64_t* row, uint64_t hash) const {
  for (size_t slot = hash >> (32 + std::countl_zero(mask_));; slot = (slot + 1) & mask_) {
    const uint32_t held = slots_[slot];
    if (held == 0) return slot;
    if (((held ^ hash) & ~mask_) != 0) continue;
    const int64_t* cells = table_.row((held & mask_) - 1);
    int64_t differences = 0;
    for (const uint8_t column : columns_) differences |= cells[column] ^ row[column];
    if (differences == 0) return slot;
  }
}

int64_t RowSet::find(const int64_t* row) const { return int64_t{slots_[slot_of(row, row_hash(row))] & mask_} - 1; }

class Neighbourhood::Query {
 public:
  Query(const Neighbourhood& index, const int64_t* row) : index_(index), row_(row) {
    for (size_t axis = 0; axis < index.axes_.size(); ++axis) point_[axis] = log_of(row[index.axes_[axis]]);
  }

  /// Most neighbours can serve, so the first search reads no conditions, and those that it finds are asked after it.
  Found run(Range range) {
    search<false>(range);
    for (const Neighbour near : nearest_) __builtin_prefetch(offers_of(near).data());
    if (!std::ranges::all_of(nearest_, [&](Neighbour near) { return near == kNobody || serves(near); }))
      search<true>(range);
    return best();
  }

 private:
  /// The bits of a distance's square above a place in `order_`. So they order by distance, and sort with no branch.
  using Neighbour = uint64_t;
  static constexpr Neighbour kNobody = uint64_t{std::bit_cast<uint32_t>(HUGE_VALF)} << 32;
  static float square_of(Neighbour near) { return std::bit_cast<float>(static_cast<uint32_t>(near >> 32)); }
  static uint32_t place_of(Neighbour near) { return static_cast<uint32_t>(near); }

  template <bool kIsChoosy>
  void search(Range range) {
    nearest_.fill(kNobody);
    descend<kIsChoosy>(range);
  }

  template <bool kIsChoosy>
  void descend(Range range) {
    if (range.end - range.begin <= kLeafPoints) return visit<kIsChoosy>(range);
    const uint32_t middle = range.begin + (range.end - range.begin) / 2;
    const size_t axis = index_.splits_[middle];
    const float gap = point_[axis] - index_.points_[middle * index_.axes_.size() + axis];
    const std::array<Range, 2> halves = {Range{range.begin, middle}, {middle + 1, range.end}};
    descend<kIsChoosy>(halves[gap >= 0]);
    if (gap * gap >= square_of(nearest_.back())) return;
    visit<kIsChoosy>({middle, middle + 1});
    descend<kIsChoosy>(halves[gap < 0]);
  }

  template <bool kIsChoosy>
  void visit(Range range) {
    const size_t axes = index_.axes_.size();
    auto [first, second, third] = nearest_;
    for (uint32_t at = range.begin; at < range.end; ++at) {
      float square = 0;
      for (size_t axis = 0; axis < axes; ++axis) {
        const float gap = point_[axis] - index_.points_[at * axes + axis];
        square += gap * gap;
      }
      const Neighbour next = uint64_t{std::bit_cast<uint32_t>(square)} << 32 | at;
      if (kIsChoosy && (next >= third || !serves(next))) continue;
      third = std::min(third, std::max(second, next));
      second = std::min(second, std::max(first, next));
      first = std::min(first, next);
    }
    nearest_ = {first, second, third};
  }

  Found best() {
    const Offer* chosen = nullptr;
    Neighbour giver = kNobody;
    float least = HUGE_VALF;
    for (const Neighbour near : nearest_) {
      if (near == kNobody) break;
      const float doubt = 1 + kDoubtPerDoubling * std::sqrt(square_of(near));
      for (const Offer& offer : offers_of(near)) {
        const float time = offer.us_per_work * static_cast<float>(evaluate(offer.work)) * doubt;
        if (time <= 0 || time >= least || !holds(offer.condition)) continue;
        least = time;
        chosen = &offer;
        giver = near;
      }
    }
    if (chosen == nullptr) return {};
    const Table& table = index_.table_;
    return Found::of(table.entries[index_.order_[place_of(giver)]], table.choices[chosen->choice]);
  }

  std::span<const Offer> offers_of(Neighbour near) const {
    const uint32_t* first = &index_.first_offers_[place_of(near)];
    return {index_.offers_.data() + first[0], first[1] - first[0]};
  }

  bool serves(Neighbour near) {
    return std::ranges::any_of(offers_of(near), [&](const Offer& offer) { return holds(offer.condition); });
  }

  /// 0 where it has none.
  int64_t evaluate(uint32_t formula) const {
    const auto& parsed = index_.formulas_[formula];
    return parsed ? (*parsed)(row_).value_or(0) : 0;
  }

  bool holds(uint32_t condition) {
    if (condition != last_condition_) last_holds_ = evaluate(condition) != 0;
    last_condition_ = condition;
    return last_holds_;
  }

  const Neighbourhood& index_;
  const int64_t* row_;
  std::array<float, kMostColumns> point_;
  std::array<Neighbour, 3> nearest_;
  uint32_t last_condition_ = UINT32_MAX;  ///< Most offers share one.
  bool last_holds_ = false;
};

Neighbourhood::Neighbourhood(const Table& table, const Formulas& formulas, bool ranged)
    : table_(table),
      formulas_(formulas),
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
  gather_offers(ranged);
}

void Neighbourhood::gather_offers(bool ranged) {
  offers_.reserve(table_.choices.size());
  for (const uint32_t number : order_) {
    first_offers_.push_back(offers_.size());
    const Table::Entry& entry = table_.entries[number];
    for (uint32_t at = entry.first; at < entry.first + entry.count; ++at) {
      const Table::Choice& choice = table_.choices[at];
      if ((choice.is_ranged != 0) != ranged) continue;
      offers_.push_back({static_cast<float>(choice.us_per_work), choice.work, choice.condition, at});
    }
  }
  first_offers_.push_back(offers_.size());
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
  return Query(*this, row).run(ranges_[group]);
}

}  // namespace tw::deploy

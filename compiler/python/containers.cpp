#include "compiler/python/containers.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/classes.h"
#include "compiler/python/format.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/operators.h"
#include "compiler/python/unicode.h"

namespace tw::python {
namespace {

constexpr size_t kSmallTable = 12;

/// Where the hash `decides`, only keys that share it are compared, so it counts as a use of their numbers.
size_t hash_of(Interpreter& py, Value key, bool decides) {
  const Interpreter::Step step(py);
  if (decides) py.watch().took_number(py, key);
  if (const auto number = key.real()) return std::hash<double>()(*number);
  if (const std::string* text = key.text()) {
    py.spend(text->size() / 16);
    return std::hash<std::string>()(*text);
  }
  const auto* sequence = key.as<Sequence>();
  if (sequence ? !sequence->is_tuple : key.as<Table>() != nullptr) py.mismatch(key, "a value that can be a key");
  if (key.object()) key.object()->require_known(py);
  if (const auto* range = key.as<Range>()) return range->size;
  size_t hash = 0;
  if (const auto fields = fields_of(py, key)) {
    for (const auto& field : fields->keywords) hash = hash * 1000003 + hash_of(py, field.second, decides);
    return hash;
  }
  if (!sequence) return key.as<Slice>() ? 0 : std::hash<Object*>()(key.object());
  for (const Value item : sequence->items) hash = hash * 1000003 + hash_of(py, item, decides);
  return hash;
}

}  // namespace

size_t position_in(Interpreter& py, Value index, size_t size) {
  const int64_t given = py.to_int(index, "an index");
  const int64_t position = given < 0 ? given + static_cast<int64_t>(size) : given;
  if (position < 0 || position >= static_cast<int64_t>(size)) {
    py.fail(fmt::format("the index {} is out of range for a length of {}", given, size));
  }
  return position;
}

Value Sequence::item(Interpreter& py, Value index) {
  const auto* slice = index.as<Slice>();
  if (!slice) return items[position_in(py, index, items.size())];
  const Range positions = slice->positions(py, std::ssize(items));
  std::vector<Value> picked(positions.size);
  for (int64_t n = 0; n < positions.size; ++n) picked[n] = items[positions.at(n)];
  return py.sequence(std::move(picked), is_tuple);
}

void Sequence::set_item(Interpreter& py, Value index, Value value) {
  if (is_tuple) py.fail("the items of a tuple cannot be assigned");
  items[position_in(py, index, items.size())] = value;
}

void Sequence::append(Interpreter& py, Value value) {
  py.reserve(1, sizeof(Value));
  items.push_back(value);
}

std::optional<size_t> Table::position(Interpreter& py, Value key) const {
  const size_t hash = hash_of(py, key, !index_.empty());
  for (size_t n = 0; index_.empty() && n < entries_.size(); ++n) {
    if (equal(py, entries_[n].key, key)) return n;
  }
  for (auto [match, end] = index_.equal_range(hash); match != end; ++match) {
    if (equal(py, entries_[match->second].key, key)) return match->second;
  }
  return std::nullopt;
}

void Table::extend_index(Interpreter& py) {
  constexpr size_t kBytesPerEntry = 48;
  for (size_t n = index_.size(); entries_.size() > kSmallTable && n < entries_.size(); ++n) {
    py.reserve(1, kBytesPerEntry);
    index_.emplace(hash_of(py, entries_[n].key, true), n);
  }
}

std::optional<Value> Table::find(Interpreter& py, Value key) const {
  const auto found = position(py, key);
  return found ? std::optional(entries_[*found].value) : std::nullopt;
}

Value Table::item(Interpreter& py, Value key) {
  if (is_set_) return Object::item(py, key);
  if (const auto value = find(py, key)) return *value;
  py.fail(fmt::format("the dict has no key {}", python::repr(py, key)));
}

void Table::set_item(Interpreter& py, Value key, Value value) {
  if (const auto found = position(py, key)) {
    entries_[*found].value = value;
    return;
  }
  py.reserve(1, sizeof(Entry));
  entries_.push_back({key, value});
  extend_index(py);
}

void Table::erase(Interpreter& py, Value key) {
  const auto found = position(py, key);
  if (!found) py.fail(fmt::format("the {} has no key {}", type_name(), python::repr(py, key)));
  entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(*found));
  if (entries_.size() <= kSmallTable) {
    if (!index_.empty()) index_ = {};
    return;
  }
  py.spend(index_.size() / 2);
  std::erase_if(index_, [&](const auto& slot) { return slot.second == *found; });
  for (auto& slot : index_) slot.second -= slot.second > *found ? 1 : 0;
}

void Table::update(Interpreter& py, Value source) {
  if (const auto* table = source.as<Table>(); table && !table->is_set_ && !is_set_) {
    for (const Entry& entry : table->entries_) set_item(py, entry.key, entry.value);
    return;
  }
  for (const Value item : items_of(py, source)) {
    const std::vector<Value> pair = is_set_ ? std::vector{item, Value()} : items_of(py, item);
    if (pair.size() != 2) py.fail(fmt::format("expected a key and a value, not {} items", pair.size()));
    set_item(py, pair[0], pair[1]);
  }
}

Range::Range(Interpreter& py, int64_t start, int64_t stop, int64_t step) : start(start), stop(stop), step(step) {
  if (step == 0) py.fail("the step must not be 0");
  const __int128 distance = __int128{stop} - start;
  size = checked(py, std::max<__int128>((distance + step - (step > 0 ? 1 : -1)) / step, 0));
}

std::string Range::repr() const {
  return step == 1 ? fmt::format("range({}, {})", start, stop) : fmt::format("range({}, {}, {})", start, stop, step);
}

Value Range::item(Interpreter& py, Value index) {
  if (const auto* slice = index.as<Slice>()) {
    const Range picked = slice->positions(py, size);
    const auto value_at = [&](int64_t position) { return checked(py, start + __int128{position} * step); };
    return py.make<Range>(py, value_at(picked.start), value_at(picked.stop), checked(py, __int128{step} * picked.step));
  }
  return at(static_cast<int64_t>(position_in(py, index, size)));
}

Range Slice::positions(Interpreter& py, int64_t size) const {
  const int64_t stride = step.is_none() ? 1 : py.to_int(step, "the step of a slice");
  const int64_t low = stride < 0 ? -1 : 0;
  const int64_t high = size + low;
  const auto bound = [&](Value value, int64_t fallback) {
    if (value.is_none()) return fallback;
    const int64_t given = py.to_int(value, "the bound of a slice");
    return std::clamp(given < 0 ? given + size : given, low, high);
  };
  return {py, bound(start, stride < 0 ? high : low), bound(stop, stride < 0 ? low : high), stride};
}

std::optional<Value> Record::attribute(Interpreter& /*py*/, const std::string& field) {
  for (const auto& [known, value] : fields) {
    if (known == field) return value;
  }
  return std::nullopt;
}

std::vector<Value> items_of(Interpreter& py, Value value) {
  std::vector<Value> items;
  if (const auto* sequence = value.as<Sequence>()) {
    items = sequence->items;
  } else if (const auto* table = value.as<Table>()) {
    for (const Table::Entry& entry : table->entries()) items.push_back(entry.key);
  } else if (const auto* range = value.as<Range>()) {
    py.reserve(range->size, sizeof(Value));
    for (int64_t n = 0; n < range->size; ++n) items.emplace_back(range->at(n));
  } else if (const std::string* text = value.text()) {
    py.reserve(text->size(), sizeof(Value));
    for (const std::string_view character : characters(*text)) items.push_back(py.string(std::string(character)));
  } else {
    py.mismatch(value, "a value that can be iterated over");
  }
  py.spend(items.size());
  return items;
}

Value item_of(Interpreter& py, Value container, Value index) {
  if (!container.text()) {
    if (!container.object()) py.mismatch(container, "a value that can be indexed");
    return container.object()->item(py, index);
  }
  py.spend(container.text()->size() / 4);
  const std::vector<std::string_view> parts = characters(*container.text());
  const auto* slice = index.as<Slice>();
  if (!slice) return py.string(std::string(parts[position_in(py, index, parts.size())]));
  const Range positions = slice->positions(py, std::ssize(parts));
  std::string text;
  for (int64_t n = 0; n < positions.size; ++n) text += parts[positions.at(n)];
  return py.string(std::move(text));
}

}  // namespace tw::python

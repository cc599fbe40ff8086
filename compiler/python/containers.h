#pragma once

#include <unordered_map>

#include "compiler/python/value.h"

namespace tw::python {

/// A list or a tuple.
struct Sequence final : Object {
  Sequence(std::vector<Value> items, bool is_tuple) : items(std::move(items)), is_tuple(is_tuple) {}

  std::string type_name() const override { return is_tuple ? "tuple" : "list"; }
  bool truth(Interpreter& /*py*/) const override { return !items.empty(); }
  Value item(Interpreter& py, Value index) override;
  void set_item(Interpreter& py, Value index, Value value) override;
  void append(Interpreter& py, Value value);

  std::vector<Value> items;
  bool is_tuple;
};

/// A dict, or a set, whose values are None. Both keep the order of insertion.
class Table final : public Object {
 public:
  struct Entry {
    Value key;
    Value value;
  };

  explicit Table(bool is_set = false) : is_set_(is_set) {}

  std::string type_name() const override { return is_set_ ? "set" : "dict"; }
  bool truth(Interpreter& /*py*/) const override { return !entries_.empty(); }
  Value item(Interpreter& py, Value key) override;
  void set_item(Interpreter& py, Value key, Value value) override;

  bool is_set() const { return is_set_; }
  const std::vector<Entry>& entries() const { return entries_; }
  std::optional<Value> find(Interpreter& py, Value key) const;
  void erase(Interpreter& py, Value key);
  /// Adds the entries of a dict or a list of pairs; to a set, the items of any iterable.
  void update(Interpreter& py, Value source);

 private:
  std::optional<size_t> position(Interpreter& py, Value key) const;
  void extend_index(Interpreter& py);

  bool is_set_;
  std::vector<Entry> entries_;
  std::unordered_multimap<size_t, size_t> index_;  ///< From hash to position; empty while the table is small.
};

struct Range final : Object {
  Range(Interpreter& py, int64_t start, int64_t stop, int64_t step);

  std::string type_name() const override { return "range"; }
  std::string repr() const override;
  bool truth(Interpreter& /*py*/) const override { return size > 0; }
  Value item(Interpreter& py, Value index) override;
  int64_t at(int64_t position) const { return static_cast<int64_t>(start + __int128{position} * step); }

  int64_t start;
  int64_t stop;
  int64_t step;
  int64_t size;
};

struct Slice final : Object {
  Slice(Value start, Value stop, Value step) : start(start), stop(stop), step(step) {}

  std::string type_name() const override { return "slice"; }
  /// The positions that it picks from a sequence of that size.
  Range positions(Interpreter& py, int64_t size) const;

  Value start;
  Value stop;
  Value step;
};

/// Values by attribute name.
struct Record final : Object {
  using Fields = std::vector<std::pair<std::string, Value>>;

  Record(std::string name, Fields fields) : name(std::move(name)), fields(std::move(fields)) {}

  std::string type_name() const override { return name; }
  std::optional<Value> attribute(Interpreter& py, const std::string& field) override;

  std::string name;
  Fields fields;
};

/// The position that `index` names in a sequence of that size; a negative one counts from the end.
size_t position_in(Interpreter& py, Value index, size_t size);

/// What iterating over the value yields.
std::vector<Value> items_of(Interpreter& py, Value value);

/// `container[index]`.
Value item_of(Interpreter& py, Value container, Value index);

}  // namespace tw::python

#include "deploy/shelf.h"

#include <fmt/core.h>

#include <algorithm>

#include "deploy/refusal.h"
#include "deploy/tensor_types.h"

namespace tw::deploy {
namespace {

/// Names are so short that a call of strcmp would cost more than this.
bool is_named(const char* own, const char* other) {
  for (; *own == *other; ++own, ++other) {
    if (*own == '\0') return true;
  }
  return false;
}

/// Calls `visit` with the number of each of a signature's tensors and the tensor that is given for it, until that
/// returns false. Too few tensors are taken to lack the results.
template <typename Visit>
bool for_each_given(const Table::Signature& signature, Tensors tensors, Visit visit) {
  const bool has_results = tensors.size() >= signature.tensors.size();
  size_t next = 0;
  for (size_t own = 0; own < signature.tensors.size(); ++own) {
    if (!has_results && signature.tensors[own].is_result) continue;
    if (next == tensors.size() || !visit(own, *tensors[next++])) return false;
  }
  return has_results || next == tensors.size();
}

}  // namespace

Shelf::Shelf(const Table& table, Keepsakes& keepsakes)
    : table_(table),
      device_(keepsakes.text(table.origin.device)),
      rows_(table, columns_where(table, [](const Table::Column&) { return true; })),
      by_sizes_(table, formulas_, false),
      by_ranges_(table, formulas_, true) {
  for (const Table::Column& column : table.columns) {
    names_.push_back(column.name);
    values_.emplace_back();
    for (const std::string& text : column.values) values_.back().push_back(Value::parse(column.name, text));
  }
  for (size_t column = names_.size(); column-- > 0;)
    first_with_initial_[static_cast<uint8_t>(names_[column][0])] = column;
  for (const Table::Signature& signature : table.signatures) {
    types_.emplace_back();
    for (const auto& tensor : signature.tensors) types_.back().push_back(dlpack_type(tensor.dtype));
  }
  for (size_t column = 0; column < names_.size(); ++column) {
    is_type_.push_back(std::ranges::all_of(table.signatures, [&](const Table::Signature& signature) {
      const auto cell = static_cast<uint64_t>(signature.cells[column]);
      return cell < values_[column].size() && values_[column][cell].kind == TW_STRING &&
             std::ranges::any_of(signature.tensors,
                                 [&](const auto& tensor) { return tensor.dtype == values_[column][cell].text; });
    }));
  }
  for (const Table::Entry& entry : table.entries) winners_.push_back(Found::of(entry, table.choices[entry.first]));
  for (const std::string& text : table.configs) configs_.push_back(&keepsakes.config(text));
  for (const std::string& text : table.compilers) compilers_.push_back(keepsakes.text(text));
  for (const std::string& text : table.formulas) formulas_.push_back(launch::Formula::parse(text, names_));
}

[[gnu::always_inline]] inline int64_t Shelf::cell_of(size_t column, const tw_argument& argument) const {
  if (argument.kind == TW_JSON) return cell_of_json(column, argument);
  if (table_.columns[column].is_size) return argument.kind == TW_INT ? argument.integer : kAbsent;
  const std::vector<Value>& values = values_[column];
  for (size_t index = 0; index < values.size(); ++index) {
    const bool is_text = argument.kind == TW_STRING && values[index].kind == TW_STRING;
    if (is_text ? is_named(values[index].text.c_str(), argument.text) : values[index].equals(argument))
      return static_cast<int64_t>(index);
  }
  return kAbsent;
}

[[gnu::cold]] int64_t Shelf::cell_of_json(size_t column, const tw_argument& argument) const {
  const Value parsed = Value::parse(argument.name, argument.text);
  if (parsed.kind != TW_JSON) return cell_of(column, parsed.view());
  const auto value = std::ranges::find_if(values_[column], [&](const Value& own) { return own.equals(parsed.view()); });
  return value == values_[column].end() ? kAbsent : value - values_[column].begin();
}

const tw_argument* Shelf::put(Problem problem, Row& row) const {
  for (const tw_argument& argument : problem) {
    size_t column = first_with_initial_[static_cast<uint8_t>(argument.name[0])];
    while (column < names_.size() && !is_named(names_[column].c_str(), argument.name)) ++column;
    if (column == names_.size()) return &argument;
    row[column] = cell_of(column, argument);
    if (row[column] == kAbsent) return &argument;
  }
  return nullptr;
}

const tw_argument* Shelf::place(Problem problem, Row& row) const {
  for (size_t column = 0; column < names_.size(); ++column) row[column] = table_.columns[column].fallback;
  return put(problem, row);
}

bool Shelf::fits(size_t signature, Tensors tensors) const {
  return for_each_given(table_.signatures[signature], tensors, [&](size_t own, const DLTensor& given) {
    return is_same(given.dtype, types_[signature][own]) &&
           given.ndim == std::ssize(table_.signatures[signature].tensors[own].axes);
  });
}

void Shelf::read_sizes(const Table::Signature& signature, Tensors tensors, Row& row) const {
  for_each_given(signature, tensors, [&](size_t own, const DLTensor& given) {
    const Table::Signature::Tensor& tensor = signature.tensors[own];
    for (size_t axis = 0; axis < tensor.axes.size(); ++axis) {
      if (tensor.axes[axis] < 0) continue;
      int64_t& size = row[tensor.axes[axis]];
      if (size != kAbsent && size != given.shape[axis]) {
        throw Refusal(TW_BAD_TENSOR, fmt::format("the tensor '{}' has {} on axis {}, and {} is {}", tensor.name,
                                                 given.shape[axis], axis, names_[tensor.axes[axis]], size));
      }
      size = given.shape[axis];
    }
    return true;
  });
  for (size_t column = 0; column < names_.size(); ++column) {
    if (row[column] == kAbsent) row[column] = signature.cells[column];
    if (row[column] != kAbsent || !table_.columns[column].is_size) continue;
    throw Refusal(TW_BAD_ARGUMENT, fmt::format("the tensors do not tell {}; give it as an argument", names_[column]));
  }
}

bool Shelf::place(Tensors tensors, Problem problem, Row& row) const {
  std::fill_n(row.begin(), names_.size(), kAbsent);
  if (put(problem, row) != nullptr) return false;
  const auto agrees = [&](const Table::Signature& signature) {
    for (size_t column = 0; column < names_.size(); ++column) {
      const int64_t meant = row[column] != kAbsent || is_type_[column] ? row[column] : table_.columns[column].fallback;
      if (!table_.columns[column].is_size && meant != kAbsent && meant != signature.cells[column]) return false;
    }
    return true;
  };
  const Table::Signature* chosen = nullptr;
  for (size_t index = 0; index < table_.signatures.size(); ++index) {
    const Table::Signature& signature = table_.signatures[index];
    if (!fits(index, tensors) || !agrees(signature)) continue;
    if (chosen == nullptr) chosen = &signature;
    for (size_t column = 0; column < names_.size(); ++column) {
      if (table_.columns[column].is_size || chosen->cells[column] == signature.cells[column]) continue;
      // No argument can say that it is absent, so that is what leaving it out means.
      if (signature.cells[column] == kAbsent) chosen = &signature;
      if (chosen->cells[column] == kAbsent) break;
      throw Refusal(TW_BAD_ARGUMENT,
                    fmt::format("problems with these tensors differ in {}; give it as an argument", names_[column]));
    }
  }
  if (chosen != nullptr) read_sizes(*chosen, tensors, row);
  return chosen != nullptr;
}

bool Shelf::takes(Tensors tensors) const {
  for (size_t signature = 0; signature < table_.signatures.size(); ++signature) {
    if (fits(signature, tensors)) return true;
  }
  return false;
}

bool Shelf::is_tunable(Problem problem) const {
  size_t named = 0;
  for (const Table::Column& column : table_.columns) {
    const auto given = std::ranges::find(problem, column.name, &tw_argument::name);
    named += size_t{given != problem.end()};
    const int64_t size = given == problem.end() ? column.fallback : given->kind == TW_INT ? given->integer : 0;
    if (column.is_size && size < 1) return false;
  }
  return named == problem.size();
}

std::vector<tw_argument> Shelf::problem_of(const Row& row) const {
  std::vector<tw_argument> problem;
  for (size_t column = 0; column < names_.size(); ++column) {
    const int64_t cell = row[column];
    if (table_.columns[column].is_size) {
      problem.push_back(tw_int(names_[column].c_str(), cell));
    } else if (cell != table_.columns[column].fallback && static_cast<uint64_t>(cell) < values_[column].size()) {
      problem.push_back(values_[column][cell].view());
    }
  }
  return problem;
}

Found Shelf::exact(const Row& row) const {
  const int64_t entry = rows_.find(row.data());
  return entry < 0 ? Found() : winners_[entry];
}

void Shelf::answer(const Found& found, tw_match match, tw_answer& answer) const {
  const Config& config = *configs_[found.config];
  // One by one: GCC would first clear the whole with an instruction that takes as long as the rest of a lookup.
  answer.match = match;
  answer.time_us = found.time_us;
  answer.config_json = config.text.c_str();
  answer.config = config.views.data();
  answer.config_count = config.views.size();
  answer.device = device_;
  answer.compiler = compilers_[found.compiler];
}

}  // namespace tw::deploy

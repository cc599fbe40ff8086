#include "deploy/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "deploy/json.h"

namespace tw::deploy {
namespace {

class Numbering {
 public:
  uint32_t number(const std::string& text) {
    const auto [known, is_new] = numbers_.try_emplace(text, texts.size());
    if (is_new) texts.push_back(text);
    return known->second;
  }

  std::vector<std::string> texts;

 private:
  std::unordered_map<std::string, uint32_t> numbers_;
};

bool may_share_a_table(const Origin& a, const Origin& b) {
  const auto agrees = [&](const auto& file) {
    return !b.hashes.contains(file.first) || b.hashes.at(file.first) == file.second;
  };
  return std::tie(a.kernel, a.file, a.device, a.threads) == std::tie(b.kernel, b.file, b.device, b.threads) &&
         a.hashes.empty() == b.hashes.empty() && std::ranges::all_of(a.hashes, agrees);
}

class TableMaker {
 public:
  TableMaker(Origin origin, const std::vector<const Tuned*>& problems)
      : table_{std::move(origin)}, problems_(problems) {}

  Table run() && {
    survey();
    make_columns();
    std::map<std::vector<int64_t>, const Tuned*> rows;
    for (size_t index = 0; index < problems_.size(); ++index) {
      const Tuned*& held = rows[row_of(arguments_[index])];
      const Tuned* next = problems_[index];
      if (!held || next->advice.options.at(0).time_us < held->advice.options.at(0).time_us) held = next;
    }
    for (const auto& [row, problem] : rows) add_entry(row, *problem);
    for (size_t column = 0; column < values_.size(); ++column) table_.columns[column].values = values_[column].texts;
    for (auto& [group, signature] : signatures_) table_.signatures.push_back(std::move(signature));
    table_.configs = std::move(configs_.texts);
    table_.formulas = std::move(formulas_.texts);
    table_.compilers = std::move(compilers_.texts);
    return std::move(table_);
  }

 private:
  void survey() {
    std::set<std::string> defaults;
    for (const Tuned* problem : problems_) {
      arguments_.push_back(parse_json(problem->arguments).get<Json::object_t>());
      sizes_.insert(problem->advice.sizes.begin(), problem->advice.sizes.end());
      defaults.insert(problem->advice.defaults);
      for (const Option& option : problem->advice.options) configs_.number(option.config);
    }
    for (const std::string& text : defaults) defaults_.merge(parse_json(text).get<Json::object_t>());
    // Where one problem fixes what another searched, leaving it out does not mean its default.
    for (const std::string& text : configs_.texts) {
      for (const auto& [name, value] : parse_json(text).get<Json::object_t>()) defaults_.erase(name);
    }
  }

  void make_columns() {
    std::set<std::string> names;
    for (const auto& [name, value] : defaults_) names.insert(name);
    for (const Json::object_t& arguments : arguments_) {
      for (const auto& [name, value] : arguments) {
        names.insert(name);
        if (!value.is_number_integer()) sizes_.erase(name);
      }
    }
    if (names.size() > kMostColumns) {
      throw Refusal(TW_UNSUPPORTED, fmt::format("'{}' has more than {} arguments", table_.origin.kernel, kMostColumns));
    }
    values_.resize(names.size());
    for (const std::string& name : names) {
      Table::Column& column = table_.columns.emplace_back(Table::Column{name, sizes_.contains(name)});
      if (defaults_.contains(name)) column.fallback = cell_of(table_.columns.size() - 1, defaults_.at(name));
      names_.push_back(name);
    }
  }

  int64_t cell_of(size_t column, const Json& value) {
    if (table_.columns[column].is_size) return value.is_number_integer() ? value.get<int64_t>() : kAbsent;
    // As in Python, True is 1 and 2.0 is 2.
    const double number = value.is_boolean()        ? double{value == true ? 1.0 : 0.0}
                          : value.is_number_float() ? value.get<double>()
                                                    : 0.5;
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p53;
    return values_[column].number(text_of(is_whole ? Json(static_cast<int64_t>(number)) : value));
  }

  std::vector<int64_t> row_of(const Json::object_t& arguments) {
    std::vector<int64_t> row;
    for (const Table::Column& column : table_.columns) {
      const auto given = arguments.find(column.name);
      row.push_back(given == arguments.end() ? column.fallback : cell_of(row.size(), given->second));
    }
    return row;
  }

  void add_entry(const std::vector<int64_t>& row, const Tuned& problem) {
    const std::vector<Option>& options = problem.advice.options;
    table_.cells.insert(table_.cells.end(), row.begin(), row.end());
    table_.entries.push_back({static_cast<uint32_t>(table_.choices.size()), static_cast<uint32_t>(options.size()),
                              compilers_.number(problem.compiler)});
    for (const Option& option : options) {
      table_.choices.push_back({option.time_us, option.us_per_work, configs_.number(option.config),
                                formulas_.number(option.condition), formulas_.number(option.work), option.program,
                                uint64_t{option.is_ranged}});
    }
    for (Table::Column& column : table_.columns) {
      column.is_ranged = column.is_ranged || (column.is_size && std::ranges::count(problem.ranged, column.name) > 0);
    }
    if (!problem.tensors.empty()) add_signature(row, problem.tensors);
  }

  void add_signature(const std::vector<int64_t>& row, const std::vector<TensorForm>& tensors) {
    Table::Signature own{row};
    std::string kinds;
    for (const TensorForm& form : tensors) {
      if (form.role == TensorForm::Role::Scratch) continue;
      auto& tensor = own.tensors.emplace_back(
          Table::Signature::Tensor{form.name, form.dtype, form.role == TensorForm::Role::Result});
      for (const std::string& formula : form.shape) {
        const auto column = std::ranges::find(names_, formula) - names_.begin();
        tensor.axes.push_back(column < std::ssize(names_) && sizes_.contains(formula) ? static_cast<int>(column) : -1);
      }
      kinds += fmt::format("{} {} {};", form.dtype, form.shape.size(), tensor.is_result);
    }
    std::vector<int64_t> group = row;
    for (size_t column = 0; column < row.size(); ++column) {
      if (table_.columns[column].is_size) group[column] = 0;
    }
    Table::Signature& shared = signatures_.try_emplace({group, kinds}, own).first->second;
    for (size_t column = 0; column < row.size(); ++column) {
      if (shared.cells[column] != row[column]) shared.cells[column] = kAbsent;
    }
    for (size_t tensor = 0; tensor < own.tensors.size(); ++tensor) {
      std::vector<int>& axes = shared.tensors[tensor].axes;
      std::ranges::transform(axes, own.tensors[tensor].axes, axes.begin(),
                             [](int a, int b) { return a == b ? a : -1; });
    }
  }

  Table table_;
  const std::vector<const Tuned*>& problems_;
  std::vector<Json::object_t> arguments_;
  Json::object_t defaults_;
  std::set<std::string> sizes_;
  std::vector<std::string> names_;
  std::vector<Numbering> values_;
  Numbering configs_;
  Numbering formulas_;
  Numbering compilers_;
  std::map<std::pair<std::vector<int64_t>, std::string>, Table::Signature> signatures_;
};

}  // namespace

std::vector<Table> make_tables(const std::vector<Tuned>& problems) {
  std::vector<std::pair<Origin, std::vector<const Tuned*>>> groups;
  for (const Tuned& problem : problems) {
    auto group =
        std::ranges::find_if(groups, [&](const auto& known) { return may_share_a_table(problem.origin, known.first); });
    if (group == groups.end()) group = groups.insert(group, {problem.origin, {}});
    group->first.hashes.insert(problem.origin.hashes.begin(), problem.origin.hashes.end());
    group->second.push_back(&problem);
  }
  std::vector<Table> tables;
  try {
    for (auto& [origin, members] : groups) tables.push_back(TableMaker(std::move(origin), members).run());
  } catch (const Json::exception& error) {
    throw Refusal(TW_BAD_FILE, std::string("a problem or a config is damaged: ") + error.what());
  }
  return tables;
}

void require_sound(const Table& table, size_t programs) {
  const size_t width = table.columns.size();
  require_sound(width <= kMostColumns && table.cells.size() == width * table.entries.size(),
                "a table has the wrong shape");
  uint64_t end = 0;
  for (const Table::Entry& entry : table.entries) {
    require_sound(entry.first == end && entry.count > 0 && entry.compiler < table.compilers.size(),
                  "an entry points to nothing");
    end += entry.count;
  }
  require_sound(end == table.choices.size(), "an entry points to nothing");
  for (const Table::Choice& choice : table.choices) {
    require_sound(choice.config < table.configs.size() &&
                      std::max(choice.condition, choice.work) < table.formulas.size() &&
                      choice.program >= -int{choice.is_ranged == 0} && choice.program < static_cast<int64_t>(programs),
                  "a choice points to nothing");
  }
  for (const Table::Signature& signature : table.signatures) {
    require_sound(signature.cells.size() == width && signature.tensors.size() <= TW_MOST_TENSORS,
                  "a signature has the wrong shape");
    for (const Table::Signature::Tensor& tensor : signature.tensors) {
      const auto is_known = [&](int axis) { return axis >= -1 && axis < static_cast<int>(width); };
      require_sound(tensor.axes.size() <= TW_MOST_AXES && std::ranges::all_of(tensor.axes, is_known),
                    "an axis points to nothing");
    }
  }
}

}  // namespace tw::deploy

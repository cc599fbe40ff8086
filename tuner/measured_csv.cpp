#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/measured_formats.h"
#include "tuner/parse_number.h"

namespace tw::tuner {
namespace {

using File = std::shared_ptr<const SourceFile>;

using Row = CsvRow;

/// "Time (ms)" is "timems".
std::string heading(const std::string& cell) {
  std::string word = lower_case(cell);
  std::erase_if(word, [](char letter) { return std::string_view(" _-()[]").find(letter) != std::string_view::npos; });
  return word;
}

std::optional<size_t> column_of(const Row& header, std::initializer_list<std::string_view> headings) {
  for (const std::string_view wanted : headings) {
    const auto found = std::ranges::find(header.cells, wanted, heading);
    if (found != header.cells.end()) return found - header.cells.begin();
  }
  return std::nullopt;
}

struct Table {
  Row header;
  size_t time = 0;
  char separator = 0;
  std::vector<Row> rows;
};

Table read_table(const File& file) {
  for (const char separator : csv_separators(file->text)) {
    CsvRows rows(file->text, separator);
    for (int skipped = 0; skipped < CsvRows::kMostTitleRows; ++skipped) {
      const std::optional<Row> header = rows.next();
      if (!header) break;
      const std::optional<size_t> time = column_of(*header, {"timems", "timeus", "timens", "time", "times"});
      if (!time || header->cells.size() < 2) continue;
      Table table{*header, *time, separator};
      while (std::optional<Row> row = rows.next()) {
        if (row->cells != header->cells) table.rows.push_back(std::move(*row));
      }
      return table;
    }
  }
  throw Error({}, file->path + " has no header with a column time_ms",
              "a measured space has a column for each parameter, then time_ms and status");
}

void require_full_rows(const File& file, Table& table) {
  const std::vector<std::string>& names = table.header.cells;
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (name.empty() || seen.insert(name).second) continue;
    throw Error(make_span(file, table.header.line, 1), fmt::format("two columns are named '{}'", name));
  }
  for (Row& row : table.rows) {
    if (row.unclosed) throw Error(make_span(file, row.line, 1), "a quote is not closed");
    while (row.cells.size() > names.size() && row.cells.back().empty()) row.cells.pop_back();
    const bool is_cut_short = &row == &table.rows.back() && row.cells.size() <= table.time;
    if (row.cells.size() > names.size() || row.cells.size() < table.time || is_cut_short) {
      throw Error(make_span(file, row.line, 1),
                  fmt::format("this row has {} cells, and the header {}", row.cells.size(), names.size()));
    }
    row.cells.resize(names.size());
  }
}

std::optional<double> number_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_number<double>(text);
}

Literal value_in(const std::string& cell) {
  constexpr double kLargestWhole = 0x1p53;
  if (const std::optional<double> number = number_in(cell); number && std::abs(*number) < kLargestWhole) {
    return *number == std::floor(*number) ? Literal{static_cast<int64_t>(*number)} : Literal{*number};
  }
  const std::string word = lower_case(cell);
  if (word == "true" || word == "false") return {word == "true"};
  return word.empty() || word == "none" ? Literal{} : Literal{cell};
}

/// Those before the time; and, where these do not tell the rows apart, the later ones that hold no fractions, as other
/// measurements would. A column with no name numbers the rows.
std::vector<size_t> parameter_columns(const Table& table) {
  std::vector<size_t> before;
  std::vector<size_t> all;
  for (size_t column = 0; column < table.header.cells.size(); ++column) {
    const std::string name = heading(table.header.cells[column]);
    if (column == table.time || name.empty() || name == "status" || name == "compilems") continue;
    const auto is_fraction = [&](const Row& row) {
      return std::holds_alternative<double>(value_in(row.cells[column]).value);
    };
    if (column < table.time) before.push_back(column);
    if (column < table.time || std::ranges::none_of(table.rows, is_fraction)) all.push_back(column);
  }
  if (all == before) return all;
  std::set<std::string> keys;
  for (const Row& row : table.rows) {
    std::string key;
    for (const size_t column : before) key += row.cells[column] + '\n';
    if (!keys.insert(key).second) return all;
  }
  return before;
}

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// Not if a time has a point; nor, where commas also part the cells, if each comma of a time could group thousands.
bool has_decimal_commas(const Table& table) {
  const auto has_point = [&](const Row& row) { return row.cells[table.time].find('.') != std::string::npos; };
  const auto rules_out_thousands = [&](const Row& row) {
    const std::string& cell = row.cells[table.time];
    const size_t comma = cell.find(',');
    return comma != std::string::npos && (cell.size() - comma != 4 || cell.starts_with("0,"));
  };
  return std::ranges::none_of(table.rows, has_point) &&
         (table.separator != ',' || std::ranges::any_of(table.rows, rules_out_thousands));
}

std::optional<double> time_of(const File& file, const Row& row, size_t column, std::optional<size_t> status_column,
                              bool decimal_comma) {
  std::string cell = row.cells[column];
  if (decimal_comma) std::ranges::replace(cell, ',', '.');
  const std::optional<double> time = number_in(cell);
  const bool is_time = time && std::isfinite(*time) && *time > 0;
  const std::string status = status_column ? heading(row.cells[*status_column]) : "";
  const auto says_failure = [](const std::string& word) {
    return std::ranges::any_of(
        std::array{"error", "fail", "invalid", "timeout", "crash", "wrong", "compile", "runtime"},
        [&](const char* part) { return word.find(part) != std::string::npos; });
  };
  const bool is_ok = is_one_of(status, {"ok", "correct", "success"});
  if (!is_ok && !status.empty()) {
    if (!is_time || says_failure(status)) return std::nullopt;
    throw Error(make_span(file, row.line, 1),
                fmt::format("this row has a time, but the status '{}'", row.cells[*status_column]),
                "a status is ok, compile_error or runtime_error");
  }
  if (is_time) return time;
  const std::string word = heading(cell);
  if (!is_ok && (is_one_of(word, {"", "nan", "inf", "na", "n/a", "null", "none"}) || says_failure(word))) {
    return std::nullopt;
  }
  throw Error(make_span(file, row.line, 1), fmt::format("the time '{}' is not a positive number", row.cells[column]),
              "write it as 1234.5; a config that failed has no time, and a status other than ok");
}

}  // namespace

std::vector<MeasuredRow> read_measured_csv(const File& file) {
  Table table = read_table(file);
  require_full_rows(file, table);
  const std::vector<size_t> parameters = parameter_columns(table);
  if (parameters.empty()) throw Error(make_span(file, table.header.line, 1), "no column holds a parameter");
  const std::optional<size_t> status = column_of(table.header, {"status"});
  const bool decimal_comma = has_decimal_commas(table);

  std::vector<MeasuredRow> rows;
  for (const Row& row : table.rows) {
    Prior::Trial trial{.time = time_of(file, row, table.time, status, decimal_comma)};
    for (const size_t column : parameters) trial.config[table.header.cells[column]] = value_in(row.cells[column]);
    rows.push_back({std::move(trial), row.line});
  }
  return rows;
}

}  // namespace tw::tuner

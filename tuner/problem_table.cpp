#include "tuner/problem_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "compiler/compile/compile.h"
#include "compiler/python/expression.h"
#include "compiler/source/error.h"
#include "tuner/csv.h"
#include "tuner/sheet_number.h"

namespace tw::tuner {
namespace {

using python::Arguments;
using python::Literal;

constexpr size_t kMostTableRows = 5000;

template <typename... Types>
bool holds_any_of(const Literal& literal) {
  return (std::holds_alternative<Types>(literal.value) || ...);
}

/// Such as #N/A and #DIV/0!, or the ### of a column that was too narrow.
bool is_sheet_error(const std::string& cell) {
  if (!cell.starts_with('#') || cell.size() < 3 || cell.find(' ') != std::string::npos) return false;
  return cell == "#N/A" || cell.ends_with('!') || cell.ends_with('?') || cell.ends_with("###");
}

bool has_number(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) { return read_sheet_number(cell).is_number(); });
}

class TableReader {
 public:
  TableReader(std::shared_ptr<const SourceFile> file, const language::Kernel& kernel, const Target& target)
      : file_(std::move(file)), kernel_name_(kernel.name()), defaults_(kernel.defaults(target)) {
    for (const language::Parameter& parameter : kernel.parameters(target)) parameters_.push_back(parameter.name);
    known_ = parameters_;
    for (const std::string& knob : knob_names()) known_.push_back(knob);
  }

  ProblemTable read() && {
    CsvRows below = find_header();
    name_columns();
    take_rows(below);
    decide_decimal_mark();
    table_.problems.resize(rows_.size());
    for (size_t column = 0; column < names_.size(); ++column) {
      if (!names_[column].empty()) read_column(column);
    }
    for (size_t index = 0; index < rows_.size(); ++index) {
      if (!table_.problems[index].empty()) table_.rows.push_back(place(rows_[index], 0));
    }
    std::erase(table_.problems, Arguments());
    if (table_.problems.empty()) throw Error(place(header_, 0), "there is no problem below this header");
    return std::move(table_);
  }

 private:
  Span place(const CsvRow& row, size_t column) const {
    const CsvRow::Start start = row.starts[std::min(column, row.starts.size() - 1)];
    return make_span(file_, start.line, start.column);
  }

  /// The argument of that very name; else those that differ from it only in case, or have '_' for its spaces.
  std::vector<std::string> arguments_headed(std::string heading, size_t column) const {
    // NumPy writes its header as a comment.
    if (column == 0 && heading.starts_with("# ")) heading.erase(0, 2);
    if (std::ranges::count(known_, heading) > 0) return {heading};
    std::ranges::replace(heading, ' ', '_');
    heading = lower_case(std::move(heading));
    std::vector<std::string> alike = known_;
    std::erase_if(alike, [&](const std::string& name) { return lower_case(name) != heading; });
    return alike;
  }

  size_t arguments_in(const CsvRow& row) const {
    std::set<std::vector<std::string>> named = {{}};
    for (size_t column = 0; column < row.cells.size(); ++column)
      named.insert(arguments_headed(row.cells[column], column));
    return named.size() - 1;
  }

  /// Takes the row and the separator that name the most arguments, and returns what follows. If none names any, it is
  /// the widest row above the first numbers, so that its columns are reported.
  CsvRows find_header() {
    std::optional<CsvRows> below;
    std::pair<size_t, size_t> best;
    for (const char separator : csv_separators(file_->text)) {
      CsvRows rows(file_->text, separator, CsvRows::Comments::Kept);
      bool has_named = false;
      for (int above = 0; above <= CsvRows::kMostTitleRows; ++above) {
        std::optional<CsvRow> row = rows.next();
        if (!row) break;
        const size_t named = arguments_in(*row);
        const bool has_values = has_number(*row);
        if (has_named && named == 0 && has_values) break;
        has_named = has_named || (named > 0 && !has_values);
        // Of two that name the same, "# M,N" is a comment on "M,N".
        const std::pair<size_t, size_t> score = {named,
                                                 named > 0 ? !row->cells[0].starts_with("# ") : row->cells.size()};
        if (score <= best || (named == 0 && has_values)) continue;
        best = score;
        header_ = std::move(*row);
        separator_ = separator;
        below = rows;
      }
    }
    if (below) return *below;
    throw Error({}, fmt::format("{} has no header", file_->path),
                fmt::format("its first row names arguments of the kernel: {}", fmt::join(parameters_, ",")));
  }

  void name_columns() {
    if (header_.unclosed) throw Error(place(header_, header_.cells.size()), "a quote is not closed");
    for (size_t column = 0; column < header_.cells.size(); ++column) {
      const std::string& name = names_.emplace_back(name_of(column));
      if (name.empty() || table_.places.emplace(name, place(header_, column)).second) continue;
      throw Error(place(header_, column), fmt::format("two columns are named '{}'", name));
    }
  }

  /// Empty for a column that holds no argument.
  std::string name_of(size_t column) const {
    const std::string& heading = header_.cells[column];
    const std::vector<std::string> named = arguments_headed(heading, column);
    if (named.size() == 1) return named[0];
    if (named.size() > 1) {
      throw Error(place(header_, column),
                  fmt::format("the column '{}' may be '{}'", heading, fmt::join(named, "' or '")),
                  "write it in the kernel's letter case");
    }
    const std::set<std::string> notes = {"", "note", "notes", "comment", "comments"};
    if (heading.starts_with('#') || notes.contains(lower_case(heading))) return {};
    const std::string nearest = suggest(heading, known_);
    throw Error(
        place(header_, column), fmt::format("the column '{}' is no argument of {}", heading, kernel_name_),
        fmt::format("{} To keep a column of notes, name it '#{}'",
                    nearest.empty() ? fmt::format("it takes {}.", fmt::join(parameters_, ", ")) : nearest, heading));
  }

  bool is_comment(const CsvRow& row) const {
    const std::string& first = row.cells[0];
    // A first column of notes may hold "#1" and "#2".
    const bool is_note = names_[0].empty() && row.cells.size() > 1 && !first.starts_with("# ");
    return first.starts_with('#') && !is_sheet_error(first) && !is_note;
  }

  void take_rows(CsvRows& rows) {
    while (std::optional<CsvRow> row = rows.next()) {
      if (row->unclosed) throw Error(place(*row, row->cells.size()), "a quote is not closed");
      if (is_comment(*row) || row->cells == header_.cells) continue;
      // A first column with no name numbers the rows.
      for (size_t column = 1; column < row->cells.size(); ++column) {
        if (row->cells[column].empty() || (column < names_.size() && !header_.cells[column].empty())) continue;
        throw Error(place(*row, column), "this cell's column has no name",
                    fmt::format("name it, or put quotes around a value that holds a '{}'", separator_));
      }
      if (rows_.size() == kMostTableRows) {
        throw Error(place(*row, 0), fmt::format("a table may have at most {} problems", kMostTableRows));
      }
      row->cells.resize(names_.size());
      rows_.push_back(std::move(*row));
    }
  }

  Literal default_of(size_t column) const {
    const auto found = defaults_.find(names_[column]);
    return found == defaults_.end() ? Literal() : found->second;
  }

  /// "64,128" is a tuple where the default is one.
  SheetNumber number_at(const CsvRow& row, size_t column) const {
    if (names_[column].empty() || holds_any_of<Literal::List, std::string>(default_of(column))) return {};
    return read_sheet_number(row.cells[column]);
  }

  /// The mark that some number needs, if none needs the other.
  void decide_decimal_mark() {
    for (const CsvRow& row : rows_) {
      for (size_t column = 0; column < names_.size(); ++column) {
        const SheetNumber number = number_at(row, column);
        needs_point_ = needs_point_ || (number.with_point && !number.with_comma);
        needs_comma_ = needs_comma_ || (number.with_comma && !number.with_point);
      }
    }
  }

  Literal choose_number(const SheetNumber& number, const CsvRow& row, size_t column) const {
    if (!number.with_comma || number.with_point == number.with_comma) return *number.with_point;
    if (!number.with_point) return *number.with_comma;
    if (needs_point_ != needs_comma_) return needs_point_ ? *number.with_point : *number.with_comma;
    const std::string& cell = row.cells[column];
    const bool has_comma = cell.find(',') != std::string::npos;
    // Where commas part the cells they are no decimal marks, though LibreOffice may put such a fraction in quotes.
    if (separator_ == ',' && !needs_comma_ && !(has_comma && holds_any_of<double>(default_of(column)))) {
      return *number.with_point;
    }
    const std::string whole = repr(has_comma ? *number.with_point : *number.with_comma);
    throw Error(
        place(row, column),
        fmt::format("'{}' may be {} or {}", cell, whole, repr(has_comma ? *number.with_comma : *number.with_point)),
        fmt::format("write {} with no separator, or {}0 for the fraction", whole, cell));
  }

  /// Nothing for a bare word.
  std::optional<Literal> value_at(const CsvRow& row, size_t column) const {
    const std::string& cell = row.cells[column];
    if (is_sheet_error(cell)) throw Error(place(row, column), fmt::format("'{}' is a spreadsheet's error", cell));
    if (const SheetNumber number = number_at(row, column); number.is_number()) {
      const Literal value = choose_number(number, row, column);
      const auto* whole = std::get_if<int64_t>(&value.value);
      return whole && holds_any_of<double>(default_of(column)) ? Literal{static_cast<double>(*whole)} : value;
    }
    if (const std::string word = lower_case(cell); word == "true" || word == "false") return Literal{word == "true"};
    const std::optional<Literal> value = python::parse_literal(cell);
    // "1,00,000" is a tuple only to Python.
    const bool is_bare_tuple =
        value && holds_any_of<Literal::List>(*value) && !cell.ends_with(')') && !cell.ends_with(']');
    return is_bare_tuple && !holds_any_of<Literal::List>(default_of(column)) ? std::nullopt : value;
  }

  void read_column(size_t column) {
    const std::string& name = names_[column];
    Literal example = default_of(column);
    const CsvRow* first_word = nullptr;
    for (size_t index = 0; index < rows_.size(); ++index) {
      const CsvRow& row = rows_[index];
      if (row.cells[column].empty()) continue;
      const std::optional<Literal> value = value_at(row, column);
      table_.problems[index][name] = value.value_or(Literal{row.cells[column]});
      if (!value && !first_word) first_word = &row;
      if (value && example == Literal()) example = *value;
    }
    // A kernel would take "no" and "FALSCH" for true, and know no line to blame for "4k" or a row of totals.
    if (!first_word || !holds_any_of<bool, int64_t, double>(example)) return;
    const std::string& word = first_word->cells[column];
    throw Error(
        place(*first_word, column),
        fmt::format("'{}' takes {}, not '{}'", name, holds_any_of<bool>(example) ? "TRUE or FALSE" : "numbers", word),
        fmt::format("if it is meant as a string, write {} with the quotes", repr(Literal{word})));
  }

  std::shared_ptr<const SourceFile> file_;
  std::string kernel_name_;
  Arguments defaults_;
  std::vector<std::string> parameters_;
  std::vector<std::string> known_;  ///< Those and the knobs.

  char separator_ = ',';
  CsvRow header_;
  std::vector<std::string> names_;  ///< Of each column's argument; empty for notes.
  std::vector<CsvRow> rows_;
  bool needs_point_ = false;
  bool needs_comma_ = false;
  ProblemTable table_;
};

}  // namespace

std::shared_ptr<const SourceFile> read_problem_file(const std::string& path) {
  constexpr size_t kLimitMib = 1;
  std::shared_ptr<const SourceFile> file = read_table_file(path, kLimitMib);
  if (file->text.find('\0') == std::string::npos) return file;
  throw Error({}, fmt::format("{} is not a CSV file in UTF-8, or in UTF-16 with a byte order mark", path),
              "in a spreadsheet, save it as CSV UTF-8");
}

ProblemTable parse_problem_table(const std::shared_ptr<const SourceFile>& file, const language::Kernel& kernel,
                                 const Target& target) {
  return TableReader(file, kernel, target).read();
}

}  // namespace tw::tuner

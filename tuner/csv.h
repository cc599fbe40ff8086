#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/source/span.h"

// Tables as spreadsheets save them.
namespace tw::tuner {

/// The text of a file or a pipe, in UTF-8 if it starts with a byte order mark, and with each line ended by "\n".
/// Throws Error if it is unreadable or larger than `limit_mib`.
std::shared_ptr<const SourceFile> read_table_file(const std::string& path, size_t limit_mib);

/// Those that may part the cells, the likeliest first: only the one that a first line such as "sep=;" names.
std::string csv_separators(std::string_view text);

struct CsvRow {
  struct Start {
    int line = 0;
    int column = 0;
  };

  std::vector<std::string> cells;  ///< Without quotes and padding.
  std::vector<Start> starts;       ///< Of each cell.
  int line = 0;
  bool unclosed = false;  ///< A quote ran to the end of the file.
};

/// The rows of RFC 4180, without the empty ones, in a text from `read_table_file`.
class CsvRows {
 public:
  enum class Comments : uint8_t { Skipped, Kept };  ///< The lines that start with '#'.

  /// A header is among the first rows; those above it are a title.
  static constexpr int kMostTitleRows = 50;

  CsvRows(std::string_view text, char separator, Comments comments = Comments::Skipped);

  std::optional<CsvRow> next();

 private:
  CsvRow take_row();

  std::string_view text_;
  char separator_;
  Comments comments_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
};

std::string lower_case(std::string text);

}  // namespace tw::tuner

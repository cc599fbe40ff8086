#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace tw::tuner::cli {

enum class Flush : uint8_t { Left, Right };

/// Rows of one length, in columns.
inline std::string in_columns(const std::vector<std::vector<std::string>>& rows, Flush flush = Flush::Left) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string& cell = row[column];
      line += flush == Flush::Right ? fmt::format("  {:>{}}", cell, widths[column])
                                    : "  " + cell + std::string(widths[column] - cell.size(), ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace tw::tuner::cli

#include "compiler/source/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace tw {
namespace {

/// The source line and a caret under the column. A long line is cut to the part around the caret.
std::string quote_line(const Place& place) {
  constexpr size_t kContext = 100;
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  const std::string_view line = place.file->line(place.line);
  if (line.empty()) return {};
  const size_t column = std::min<size_t>(std::max(place.column, 1) - 1, line.size());
  size_t first = column > kContext ? column - kContext : 0;
  size_t last = std::min(line.size(), column + kContext);
  while (first < column && continues_character(line[first])) ++first;
  while (last < line.size() && continues_character(line[last])) ++last;

  std::string indent;
  for (const char byte : line.substr(first, column - first)) {
    if (!continues_character(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  return fmt::format("\n  {}\n  {}^", line.substr(first, last - first), indent);
}

std::string describe(std::string_view severity, const Span& span, const std::string& cause, const std::string& hint) {
  constexpr size_t kMaxFrames = 32;
  std::string text = fmt::format("{}: {}", severity, cause);
  if (span) {
    text = fmt::format("{}:{}:{}: {}{}", span->file->path, span->line, span->column, text, quote_line(*span));
    if (span->caller) text += stack_text(span, kMaxFrames);
  }
  if (!hint.empty()) text += "\nhint: " + hint;
  return text;
}

/// Edits between two names, ignoring letter case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j]));
      const size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

Error::Error(Span span, std::string cause, std::string hint)
    : std::runtime_error(describe("error", span, cause, hint)),
      span_(std::move(span)),
      cause_(std::move(cause)),
      hint_(std::move(hint)) {}

void throw_called_from(const Error& error, const Span& call) {
  const Span span = called_from(error.span(), call);
  if (const auto* unfit = dynamic_cast<const Unfit*>(&error))
    throw Unfit(span, unfit->reason(), error.cause(), error.hint());
  throw Error(span, error.cause(), error.hint());
}

std::string to_string(const Warning& warning) { return describe("warning", warning.span, warning.cause, warning.hint); }

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kLongestName = 100;
  if (name.size() > kLongestName) return {};
  const std::string* nearest = nullptr;
  size_t least = (name.size() + 1) / 3 + (name.size() > 3 ? 2 : 1);
  for (const std::string& candidate : known) {
    const size_t distance = edit_distance(name, candidate);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest ? fmt::format("did you mean '{}'?", *nearest) : std::string();
}

}  // namespace tw

#include "tuner/sheet_number.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "tuner/parse_number.h"

namespace tw::tuner {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// The digits of "1234567" or "1,234,567".
std::optional<std::string> ungrouped(std::string text, char decimal_mark) {
  const size_t first = text.find_first_not_of(kDigits);
  if (first == std::string::npos) return text;
  const char grouping = text[first];
  if (first == 0 || first > 3 || text[0] == '0' || (text.size() - first) % 4 != 0) return std::nullopt;
  if (grouping != ' ' && grouping != '\'' && grouping != (decimal_mark == '.' ? ',' : '.')) return std::nullopt;
  for (size_t at = first; at < text.size(); ++at) {
    const bool fits = (at - first) % 4 == 0 ? text[at] == grouping : kDigits.find(text[at]) != std::string::npos;
    if (!fits) return std::nullopt;
  }
  std::erase(text, grouping);
  return text;
}

std::optional<python::Literal> number_under(char decimal_mark, std::string text) {
  const std::string sign = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.erase(0, 1);
  const std::string exponent = text.substr(std::min(text.find_first_of("eE"), text.size()));
  text.resize(text.size() - exponent.size());
  const size_t mark = std::min(text.find(decimal_mark), text.size());
  const std::optional<std::string> whole = ungrouped(text.substr(0, mark), decimal_mark);
  const std::string fraction = text.substr(std::min(mark + 1, text.size()));
  if (!whole || fraction.find_first_not_of(kDigits) != std::string::npos) return std::nullopt;

  if (exponent.empty() && fraction.find_first_not_of('0') == std::string::npos) {
    if (const auto integer = parse_number<int64_t>(sign + *whole)) return python::Literal{*integer};
  }
  const std::optional<double> real = parse_number<double>(sign + *whole + "." + fraction + exponent);
  if (!real) return std::nullopt;
  const double written = std::pow(10.0, std::min<size_t>(whole->size() + fraction.size(), 15));
  const bool is_whole = *real == std::floor(*real) && std::abs(*real) < written;
  return is_whole ? python::Literal{static_cast<int64_t>(*real)} : python::Literal{*real};
}

}  // namespace

SheetNumber read_sheet_number(std::string cell) {
  // A narrow space, a typographic apostrophe and a minus sign.
  for (const auto& [typeset, plain] : {std::pair{"\u202F", " "}, {"\u2019", "'"}, {"\u2212", "-"}}) {
    for (size_t at = 0; (at = cell.find(typeset, at)) != std::string::npos;) cell.replace(at, 3, plain);
  }
  return {number_under('.', cell), number_under(',', cell)};
}

}  // namespace tw::tuner

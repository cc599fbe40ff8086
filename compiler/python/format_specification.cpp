#include "compiler/python/format_specification.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "compiler/python/format.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/text_search.h"
#include "compiler/python/unicode.h"

namespace tw::python {
namespace {

template <class Number, class... Style>
std::string digits_of(size_t most, Number number, Style... style) {
  std::string text(most, '\0');
  text.resize(std::to_chars(text.data(), text.data() + most, number, style...).ptr - text.data());
  return text;
}

std::string real_digits(double size, std::chars_format style, int precision) {
  constexpr size_t kLongestWholePart = 320;
  return digits_of(kLongestWholePart + precision, size, style, precision);
}

/// A finite number that is not negative.
std::string real_text(const FormatSpecification& s, double size) {
  const bool is_general = !is_one_of(s.type, "eEfF%");
  const int precision = s.precision.value_or(6);
  std::string text;
  if (s.type == 0 && !s.precision) {
    text = float_repr(size);
  } else if (!is_general) {
    text = real_digits(size, is_one_of(s.type, "eE") ? std::chars_format::scientific : std::chars_format::fixed,
                       precision);
  } else {
    const int decimals = std::max(precision, 1) - 1;
    text = real_digits(size, std::chars_format::scientific, decimals);
    const int exponent = std::stoi(text.substr(text.find('e') + 1));
    if (exponent >= -4 && exponent < decimals + (s.type == 0 ? 0 : 1)) {
      text = real_digits(size, std::chars_format::fixed, decimals - exponent);
    }
  }
  const std::string exponent = text.substr(std::min(text.find('e'), text.size()));
  text.resize(text.size() - exponent.size());
  if (text.find('.') == kNowhere) text += '.';
  if (is_general && !s.alternate) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.') && s.type == 0 && exponent.empty()) text += '0';
  if (text.ends_with('.') && !s.alternate) text.pop_back();
  return text + exponent;
}

/// The digits with separators, and with zeros before them up to `width`.
std::string grouped(std::string_view digits, char separator, size_t group, ptrdiff_t width) {
  std::string text;
  for (size_t n = 0; n < digits.size() || std::ssize(text) < width; ++n) {
    if (n > 0 && n % group == 0) text += separator;
    text += n < digits.size() ? digits[digits.size() - 1 - n] : '0';
  }
  return {text.rbegin(), text.rend()};
}

std::string padded(const FormatSpecification& s, const std::string& prefix, const std::string& body, char align) {
  const ptrdiff_t room = std::max<ptrdiff_t>(s.width - std::ssize(prefix) - std::ssize(characters(body)), 0);
  const ptrdiff_t before = align == '<' ? 0 : align == '^' ? room / 2 : room;
  const auto fill = [&](ptrdiff_t count) {
    std::string text;
    while (count-- > 0) text += s.fill;
    return text;
  };
  return (align == '=' ? prefix + fill(before) : fill(before) + prefix) + body + fill(room - before);
}

std::optional<std::string> number_text(const FormatSpecification& s, Value value) {
  const bool is_real = value.is_float() || is_one_of(s.type, "eEfFgG%");
  const int base = is_one_of(s.type, "xX") ? 16 : s.type == 'o' ? 8 : s.type == 'b' ? 2 : 10;
  if (s.type != 0 && !is_one_of(s.type, is_real ? "eEfFgGn%" : "bdnoxX")) return std::nullopt;
  if ((!is_real && s.precision) || (s.grouping == ',' && base != 10)) return std::nullopt;

  const double real = *value.real() * (s.type == '%' ? 100 : 1);
  std::string prefix = std::signbit(real) && !std::isnan(real) ? "-" : s.sign == '+' ? "+" : s.sign == ' ' ? " " : "";
  std::string body;
  if (is_real) {
    body = std::isfinite(real) ? real_text(s, std::abs(real)) : float_repr(std::abs(real));
    if (s.type == '%') body += '%';
  } else {
    const auto bits = static_cast<uint64_t>(*value.integer());
    body = digits_of(64, real < 0 ? -bits : bits, base);
    body.insert(0, std::max<ptrdiff_t>(s.least_digits - std::ssize(body), 0), '0');
    if (s.alternate && base != 10) prefix += {'0', s.type};
  }
  const char align = s.align != 0 ? s.align : s.zeros ? '=' : '>';
  if (s.grouping != 0 && std::isfinite(real)) {
    const size_t whole = std::min(body.find_first_of(is_real ? ".e%" : ""), body.size());
    const ptrdiff_t width = align == '=' && s.fill == "0" ? s.width - prefix.size() - (body.size() - whole) : 0;
    body.replace(0, whole, grouped(body.substr(0, whole), s.grouping, base == 10 ? 3 : 4, width));
  }
  if (is_one_of(s.type, "EFGX")) {
    for (char& letter : body) letter = static_cast<char>(std::toupper(letter));
  }
  return padded(s, prefix, body, align);
}

}  // namespace

std::optional<FormatSpecification> FormatSpecification::parse(std::string_view text) {
  const auto take = [&](std::string_view choices) {
    const char taken = !text.empty() && is_one_of(text[0], choices) ? text[0] : '\0';
    if (taken != 0) text.remove_prefix(1);
    return taken;
  };
  const auto take_number = [&]() -> std::optional<int> {
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || text[0] == '-') return std::nullopt;
    text.remove_prefix(end - text.data());
    return number;
  };
  FormatSpecification s;
  const size_t first = text.empty() ? 0 : first_character(text).value_or(Character{0, 1}).bytes;
  if (first < text.size() && is_one_of(text[first], "<>=^")) s.fill = text.substr(0, first);
  text.remove_prefix(s.fill.size());
  s.align = take("<>=^");
  s.sign = take("+- ");
  s.alternate = take("#") != 0;
  s.zeros = take("0") != 0;
  if (s.fill.empty()) s.fill = s.zeros ? "0" : " ";
  s.width = take_number().value_or(0);
  s.grouping = take(",_");
  if (take(".") != 0) {
    s.precision = take_number();
    if (!s.precision) return std::nullopt;
  }
  s.type = take("bdeEfFgGnosxX%");
  return text.empty() ? std::optional(s) : std::nullopt;
}

std::optional<std::string> FormatSpecification::apply(Interpreter& py, Value value) const {
  py.spend(size_t{0} + width + least_digits + (value.text() ? value.text()->size() : precision.value_or(0)));
  py.watch().took_number(py, value);
  if (value.real()) return number_text(*this, value);
  if (!value.text() || (type != 0 && type != 's') || align == '=' || sign != 0 || alternate || grouping != 0) {
    return std::nullopt;
  }
  std::string body = *value.text();
  if (const auto parts = characters(body); precision && *precision < std::ssize(parts)) {
    body.resize(parts[*precision].data() - body.data());
  }
  return padded(*this, "", body, align != 0 ? align : '<');
}

}  // namespace tw::python

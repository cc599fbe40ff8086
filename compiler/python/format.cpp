#include "compiler/python/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "compiler/python/containers.h"
#include "compiler/python/interpreter.h"

namespace tw::python {
namespace {

constexpr auto kNowhere = std::string_view::npos;

void write_repr(Interpreter& py, Value value, std::string& out) {
  const Interpreter::Step step(py);
  const auto write = [&](std::string_view text) {
    py.reserve(text.size(), 1);
    out += text;
  };
  if (const auto* sequence = value.as<Sequence>()) {
    write(sequence->is_tuple ? "(" : "[");
    for (const Value& item : sequence->items) {
      if (&item != sequence->items.data()) write(", ");
      write_repr(py, item, out);
    }
    write(!sequence->is_tuple ? "]" : sequence->items.size() == 1 ? ",)" : ")");
  } else if (const auto* table = value.as<Table>()) {
    if (table->is_set() && table->entries().empty()) return write("set()");
    write("{");
    for (const Table::Entry& entry : table->entries()) {
      if (&entry != table->entries().data()) write(", ");
      write_repr(py, entry.key, out);
      if (table->is_set()) continue;
      write(": ");
      write_repr(py, entry.value, out);
    }
    write("}");
  } else if (value.text()) {
    write(string_repr(*value.text()));
  } else if (value.object()) {
    value.object()->require_known(py);
    write(value.object()->repr());
  } else if (value.is_float()) {
    write(float_repr(*value.real()));
  } else if (value.is_bool()) {
    write(py.truth(value) ? "True" : "False");
  } else {
    write(value.is_none() ? "None" : std::to_string(*value.integer()));
  }
}

/// Puts `separator` between the thousands of the first run of digits.
void group_digits(std::string& text, char separator) {
  const size_t first = text.find_first_of("0123456789");
  if (first == kNowhere) return;
  for (size_t end = std::min(text.find_first_not_of("0123456789", first), text.size()); end > first + 3; end -= 3) {
    text.insert(end - 3, 1, separator);
  }
}

}  // namespace

std::string float_repr(double value) {
  if (std::isnan(value)) return "nan";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == kNowhere ? text + ".0" : text;
}

std::string string_repr(std::string_view text) {
  const char quote = text.find('\'') != kNowhere && text.find('"') == kNowhere ? '"' : '\'';
  std::string out(1, quote);
  for (const char c : text) {
    if (const size_t known = std::string_view("\n\r\t").find(c); known != kNowhere) {
      out += {'\\', "nrt"[known]};
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') {
      out += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      if (c == quote || c == '\\') out += '\\';
      out += c;
    }
  }
  return out + quote;
}

std::string repr(Interpreter& py, Value value) {
  std::string out;
  write_repr(py, value, out);
  return out;
}

std::string str(Interpreter& py, Value value) {
  if (!value.text()) return repr(py, value);
  py.reserve(value.text()->size(), 1);
  return *value.text();
}

std::string format(Interpreter& py, Value value, std::string_view specification) {
  if (specification.empty()) return str(py, value);
  const auto invalid = [&] {
    py.fail(fmt::format("the format '{}' is not supported for {}", specification, value.type_name()));
  };
  // fmt reads Python's specifications, but for the grouping of digits and percentages.
  std::string own(specification);
  const size_t flags = own.size() > 1 && std::string_view("<>^").find(own[1]) != kNowhere ? 2 : 0;
  const size_t grouping = own.find_first_of(",_", flags);
  if (grouping != kNowhere) own.erase(grouping, 1);
  const bool percent = own.ends_with('%');
  if (percent) own.back() = 'f';
  for (size_t n = 0, digits = 0; n < own.size(); ++n) {
    digits = own[n] >= '0' && own[n] <= '9' ? digits + 1 : 0;
    if (digits > 3 || own[n] == '{' || own[n] == '}') invalid();
  }
  const bool as_real = value.is_float() || (!own.empty() && std::string_view("eEfFgG").find(own.back()) != kNowhere);
  const std::string pattern = "{:" + own + "}";
  std::string text;
  try {
    if (value.real() && as_real) {
      text = fmt::format(fmt::runtime(pattern), *value.real() * (percent ? 100 : 1));
    } else if (value.integer()) {
      text = fmt::format(fmt::runtime(pattern), *value.integer());
    } else {
      text = fmt::format(fmt::runtime(pattern), str(py, value));
    }
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error&) {
    invalid();
  }
  if (grouping != kNowhere) group_digits(text, specification[grouping]);
  py.reserve(text.size(), 1);
  return percent ? text + "%" : text;
}

std::string format_with_percent(Interpreter& py, std::string_view pattern, Value operands) {
  const auto* tuple = operands.as<Sequence>();
  const std::vector<Value> values = tuple && tuple->is_tuple ? tuple->items : std::vector{operands};
  size_t used = 0;
  std::string out;
  for (size_t mark = 0; (mark = pattern.find('%')) != kNowhere;) {
    const size_t end = pattern.find_first_not_of("0123456789.+-# ", mark + 1);
    if (end == kNowhere) py.fail("the format is incomplete");
    out += pattern.substr(0, mark);
    std::string flags(pattern.substr(mark + 1, end - mark - 1));
    const char type = pattern[end];
    pattern.remove_prefix(end + 1);
    if (type == '%') {
      out += '%';
      continue;
    }
    if (used == values.size()) py.fail("the format has more fields than values");
    const Value value = values[used++];
    const std::string align = std::erase(flags, '-') > 0 ? "<" : type == 's' || type == 'r' ? ">" : "";
    if (type == 's' || type == 'r') {
      out += format(py, py.string(type == 's' ? str(py, value) : repr(py, value)), align + flags);
    } else {
      out += format(py, value, align + flags + (type == 'i' ? 'd' : type));
    }
  }
  if (used < values.size()) py.fail("the format has fewer fields than values");
  return out.append(pattern);
}

std::string format_with_braces(Interpreter& py, std::string_view pattern, const CallArguments& arguments) {
  size_t automatic = 0;
  std::string out;
  for (size_t open = 0; (open = pattern.find_first_of("{}")) != kNowhere;) {
    out += pattern.substr(0, open);
    pattern.remove_prefix(open);
    if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
      out += pattern[0];
      pattern.remove_prefix(2);
      continue;
    }
    const size_t close = pattern.find('}');
    if (close == 0 || close == kNowhere) py.fail("the braces of the format do not match");
    const std::string_view field = pattern.substr(1, close - 1);
    pattern.remove_prefix(close + 1);
    const std::string_view name = field.substr(0, field.find_first_of("!:"));
    size_t position = name.empty() ? automatic++ : arguments.positional.size();
    std::from_chars(name.begin(), name.end(), position);
    py.spend(arguments.keywords.size());
    const auto named = std::ranges::find_if(arguments.keywords, [&](const auto& pair) { return pair.first == name; });
    if (named == arguments.keywords.end() && position >= arguments.positional.size()) {
      py.fail(fmt::format("the format's field '{{{}}}' has no value", field));
    }
    Value value = named != arguments.keywords.end() ? named->second : arguments.positional[position];
    if (field.substr(name.size()).starts_with("!r")) value = py.string(repr(py, value));
    const size_t colon = field.find(':');
    out += format(py, value, colon == kNowhere ? "" : field.substr(colon + 1));
  }
  return out.append(pattern);
}

}  // namespace tw::python

#include "compiler/python/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <utility>
#include "compiler/python/builtins.h"
#include "compiler/python/classes.h"
#include "compiler/python/containers.h"
#include "compiler/python/format_specification.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/text_search.h"
#include "compiler/python/unicode.h"

namespace tw::python {
namespace {

/// What an instance's own `__repr__` or `__str__` returns; null if it has none.
const std::string* own_text(Interpreter& py, Value value, const std::string& method) {
  auto* object = value.as<UserObject>();
  const auto found = object && !object->is_class ? object->attribute(py, method) : std::nullopt;
  return found ? &py.to_text(py.call(*found, {}), "the result of " + method) : nullptr;
}

// A `__repr__` may change a container that is being written, so these loops go by position.
void write_repr(Interpreter& py, Value value, std::string& out) {
  const Interpreter::Step step(py);
  const auto write = [&](std::string_view text) {
    py.reserve(text.size(), 1);
    out += text;
  };
  if (const auto* sequence = value.as<Sequence>()) {
    write(sequence->is_tuple ? "(" : "[");
    for (size_t n = 0; n < sequence->items.size(); ++n) {
      if (n > 0) write(", ");
      write_repr(py, sequence->items[n], out);
    }
    write(!sequence->is_tuple ? "]" : sequence->items.size() == 1 ? ",)" : ")");
  } else if (const auto* table = value.as<Table>()) {
    if (table->is_set() && table->entries().empty()) return write("set()");
    write("{");
    for (size_t n = 0; n < table->entries().size(); ++n) {
      const Table::Entry entry = table->entries()[n];
      if (n > 0) write(", ");
      write_repr(py, entry.key, out);
      if (table->is_set()) continue;
      write(": ");
      write_repr(py, entry.value, out);
    }
    write("}");
  } else if (value.text()) {
    write(string_repr(*value.text()));
  } else if (const std::string* text = own_text(py, value, "__repr__")) {
    write(*text);
  } else if (const auto fields = fields_of(py, value)) {
    write(value.as<UserObject>()->definition.text + "(");
    for (const auto& field : fields->keywords) {
      write(fmt::format("{}{}=", &field == fields->keywords.data() ? "" : ", ", field.first));
      write_repr(py, field.second, out);
    }
    write(")");
  } else if (const auto* slice = value.as<Slice>()) {
    write("slice");
    write_repr(py, py.tuple({slice->start, slice->stop, slice->step}), out);
  } else if (value.object()) {
    value.object()->require_known(py);
    write(value.object()->repr());
  } else if (value.is_float()) {
    write(float_repr(*value.real()));
  } else if (value.is_bool()) {
    write(py.truth(value) ? "True" : "False");
  } else {
    write(value.is_none() ? "None" : std::to_string(py.to_int(value, "a number")));
  }
}

std::string applied(Interpreter& py, const std::optional<FormatSpecification>& parsed, std::string_view written,
                    Value value) {
  if (value.object() && !value.text()) {
    value.object()->require_known(py);
    if (const auto number = value.object()->index()) value = *number;
  }
  auto text = parsed ? parsed->apply(py, value) : std::nullopt;
  // What has no text of its own shows as its placeholder, which whoever takes the string can recognise.
  if (!text && value.object() && repr(py, value).starts_with('<')) text = repr(py, value);
  if (!text) py.fail(fmt::format("the format '{}' is not supported for {}", written, value.type_name()));
  py.reserve(text->size(), 1);
  return std::move(*text);
}

/// One field of the `%` operator, such as "-5.2f".
std::string percent_field(Interpreter& py, std::string_view field, Value value) {
  const std::string_view flags = field.substr(0, field.find_first_not_of("-+ #0"));
  const auto has = [&](char flag) { return flags.find(flag) != kNowhere; };
  const char type = field.back();
  const bool is_text = type == 's' || type == 'r' || type == 'a';
  const bool is_decimal = type == 'd' || type == 'i' || type == 'u';
  std::string own = has('-') ? "<" : is_text ? ">" : "";
  if (!is_text) own.append(has('+') ? "+" : has(' ') ? " " : "").append(has('#') ? "#" : "");
  if (!is_text && has('0') && !has('-')) own += '0';
  own += field.substr(flags.size(), field.size() - flags.size() - 1);
  if (own.ends_with('.')) own += '0';
  own += is_text ? 's' : is_decimal ? 'd' : type;

  auto parsed = type == '%' ? std::nullopt : FormatSpecification::parse(own);
  if (parsed && (is_decimal || type == 'o' || type == 'x' || type == 'X')) {
    parsed->least_digits = std::exchange(parsed->precision, std::nullopt).value_or(0);
  }
  if (is_decimal && value.is_float()) value = whole_number(py, *value.real());
  return applied(py, parsed, field, is_text ? py.string(converted(py, value, type)) : value);
}

/// Fills the fields of `str.format`.
class BraceFields {
 public:
  BraceFields(Interpreter& py, const CallArguments& arguments) : py_(py), arguments_(arguments) {}

  std::string fill(std::string_view pattern) {
    const Interpreter::Step step(py_);
    py_.spend(pattern.size() / 4);
    std::string out;
    for (size_t open = 0; (open = pattern.find_first_of("{}")) != kNowhere;) {
      out += pattern.substr(0, open);
      pattern.remove_prefix(open);
      if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
        out += pattern[0];
        pattern.remove_prefix(2);
        continue;
      }
      size_t close = 0;
      for (int depth = 0; close < pattern.size(); ++close) {
        depth += pattern[close] == '{' ? 1 : pattern[close] == '}' ? -1 : 0;
        if (depth <= 0) break;
      }
      if (close == 0 || close == pattern.size()) py_.fail("the braces of the format do not match");
      out += field(pattern.substr(1, close - 1));
      pattern.remove_prefix(close + 1);
    }
    return out.append(pattern);
  }

 private:
  std::string field(std::string_view text) {
    const size_t colon = text.find(':');
    const std::string_view head = text.substr(0, colon);
    const size_t mark = head.find('!');
    Value value = argument(head.substr(0, mark));
    if (mark != kNowhere) value = py_.string(converted(py_, value, head.size() == mark + 2 ? head.back() : '?'));
    return format(py_, value, colon == kNowhere ? "" : fill(text.substr(colon + 1)));
  }

  Value argument(std::string_view name) {
    if (name.find_first_of(".[") != kNowhere)
      py_.fail(fmt::format("the format's field '{{{}}}' is not supported", name));
    py_.spend(arguments_.keywords.size() + 1);
    size_t position = name.empty() ? automatic_++ : SIZE_MAX;
    if (std::from_chars(name.begin(), name.end(), position).ptr == name.end() &&
        position < arguments_.positional.size()) {
      return arguments_.positional[position];
    }
    for (const auto& [keyword, value] : arguments_.keywords) {
      if (keyword == name) return value;
    }
    py_.fail(fmt::format("the format's field '{{{}}}' has no value", name));
  }

  Interpreter& py_;
  const CallArguments& arguments_;
  size_t automatic_ = 0;
};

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
  const std::string* text = value.text() ? value.text() : own_text(py, value, "__str__");
  if (!text) return repr(py, value);
  py.reserve(text->size(), 1);
  return *text;
}

std::string converted(Interpreter& py, Value value, char conversion) {
  if (conversion == 's') return str(py, value);
  if (conversion == 'r') return repr(py, value);
  if (conversion != 'a') py.fail("the conversion of a field must be 's', 'r' or 'a'");
  const std::string text = repr(py, value);
  py.spend(text.size());
  std::string out;
  for (const std::string_view character : characters(text)) {
    const uint32_t code = first_character(character).value_or(Character{'?', 1}).code;
    if (code < 0x80) {
      out += character;
    } else {
      out += fmt::format("\\{}{:0{}x}",
                         code < 0x100     ? 'x'
                         : code < 0x10000 ? 'u'
                                          : 'U',
                         code,
                         code < 0x100     ? 2
                         : code < 0x10000 ? 4
                                          : 8);
    }
  }
  return out;
}

std::string format(Interpreter& py, Value value, std::string_view specification) {
  if (specification.empty()) return str(py, value);
  return applied(py, FormatSpecification::parse(specification), specification, value);
}

std::string format_with_percent(Interpreter& py, std::string_view pattern, Value operands) {
  py.spend(pattern.size() / 4);
  const auto* tuple = operands.as<Sequence>();
  const std::vector<Value> values = tuple && tuple->is_tuple ? tuple->items : std::vector{operands};
  size_t used = 0;
  std::string out;
  for (size_t mark = 0; (mark = pattern.find('%')) != kNowhere;) {
    out += pattern.substr(0, mark);
    pattern.remove_prefix(mark + 1);
    std::optional<Value> named;
    if (const size_t close = pattern.starts_with('(') ? pattern.find(')') : kNowhere; close != kNowhere) {
      named = item_of(py, operands, py.string(std::string(pattern.substr(1, close - 1))));
      pattern.remove_prefix(close + 1);
    }
    const size_t end = pattern.find_first_not_of("0123456789.+-# ");
    if (end == kNowhere) py.fail("the format is incomplete");
    const std::string_view field = pattern.substr(0, end + 1);
    pattern.remove_prefix(field.size());
    if (field == "%") {
      out += '%';
      continue;
    }
    if (!named && used == values.size()) py.fail("the format has more fields than values");
    out += percent_field(py, field, named ? *named : values[used++]);
  }
  if (used < values.size() && !operands.as<Table>()) py.fail("the format has fewer fields than values");
  return out.append(pattern);
}

std::string format_with_braces(Interpreter& py, std::string_view pattern, const CallArguments& arguments) {
  return BraceFields(py, arguments).fill(pattern);
}

}  // namespace tw::python

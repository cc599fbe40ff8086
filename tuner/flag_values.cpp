#include "tuner/flag_values.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "compiler/source/error.h"
#include "tuner/parse_number.h"
#include "tuner/pass_configs.h"

namespace tw::tuner {
namespace {

Span place_in(const std::string& flag, const std::string& text, size_t offset) {
  return make_span(std::make_shared<const SourceFile>(SourceFile{flag, text}), 1, static_cast<int>(offset) + 1);
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

/// The name, and the offset of what follows its '='.
std::pair<std::string, size_t> split_name(const std::string& flag, const std::string& text, std::string_view form) {
  const size_t equals = text.find('=');
  std::string name = trimmed(std::string_view(text).substr(0, equals));
  if (equals == std::string::npos || name.empty() || trimmed(text.substr(equals + 1)).empty()) {
    throw Error(place_in(flag, text, name.empty() ? 0 : text.size()), fmt::format("{} takes NAME={}", flag, form));
  }
  return {std::move(name), equals + 1};
}

Literal literal_or_string(std::string_view text) {
  const std::string value = trimmed(text);
  return python::parse_literal(value).value_or(Literal{value});
}

/// Where the value that starts at `start` ends: at a comma outside brackets and quotes, or at the end.
size_t value_end(const std::string& text, size_t start) {
  int depth = 0;
  char quote = 0;
  for (size_t at = start; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote != 0) {
      if (letter == '\\') ++at;
      if (letter == quote) quote = 0;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (letter == '(' || letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ')' || letter == ']' || letter == '}') {
      --depth;
    } else if (letter == ',' && depth == 0) {
      return at;
    }
  }
  if (depth != 0 || quote != 0) throw Error(place_in("--space", text, start), "a bracket or quote is not matched");
  return text.size();
}

}  // namespace

Arguments parse_values(const std::string& flag, const std::vector<std::string>& texts) {
  Arguments values;
  for (const std::string& text : texts) {
    const auto [name, start] = split_name(flag, text, "VALUE");
    values[name] = literal_or_string(text.substr(start));
  }
  return values;
}

Arguments parse_pass_configs(const std::vector<std::string>& texts) {
  const std::string flag = "--pass-config";
  Arguments configs;
  for (const std::string& text : texts) {
    const auto [key, start] = split_name(flag, text, "VALUE");
    const std::string word = trimmed(text.substr(start));
    const bool is_json_bool = language::takes_bool(key) && (word == "true" || word == "false");
    configs[key] = is_json_bool ? Literal{word == "true"} : literal_or_string(word);
    if (language::takes_text(key) && !std::holds_alternative<std::string>(configs[key].value)) configs[key] = {word};
    require_valid_pass_config(key, configs[key], place_in(flag, text, 0), place_in(flag, text, start));
  }
  return configs;
}

std::map<std::string, std::string> parse_files(const std::string& flag, const std::vector<std::string>& texts) {
  std::map<std::string, std::string> files;
  for (const std::string& text : texts) {
    const auto [name, start] = split_name(flag, text, "FILE.npy");
    if (!files.emplace(name, text.substr(start)).second) {
      throw Error(place_in(flag, text, 0), fmt::format("'{}' is given twice", name));
    }
  }
  return files;
}

Axis parse_axis(const std::string& text) {
  auto [name, start] = split_name("--space", text, "V1,V2,...");
  Axis axis{std::move(name), {}};
  while (start <= text.size()) {
    const size_t end = value_end(text, start);
    const std::string value = trimmed(std::string_view(text).substr(start, end - start));
    if (value.empty()) throw Error(place_in("--space", text, start), "a value is missing here");
    axis.values.push_back(literal_or_string(value));
    start = end + 1;
  }
  return axis;
}

Rule parse_rule(const std::string& text) { return {python::Expression(text, "--where"), place_in("--where", text, 0)}; }

int64_t parse_integer(const std::string& flag, const std::string& text, int64_t least, int64_t most) {
  const auto number = parse_number<int64_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  const std::string range = most == std::numeric_limits<int64_t>::max() ? fmt::format("of {} or more", least)
                                                                        : fmt::format("from {} to {}", least, most);
  throw Error({}, fmt::format("{} takes an integer {}, not '{}'", flag, range, text));
}

double parse_seconds(const std::string& text) {
  const auto number = parse_number<double>(text);
  if (number && std::isfinite(*number) && *number > 0) return *number;
  throw Error({}, fmt::format("--seconds takes a number above 0, not '{}'", text));
}

double parse_threshold(const std::string& text) {
  const bool has_sign = text.ends_with('%');
  const auto number = parse_number<double>(text.substr(0, text.size() - (has_sign ? 1 : 0)));
  if (!has_sign && number > 0.25 && number < 1) {
    throw Error({}, fmt::format("--threshold {0} may mean {0}% or {1:g}%", text, 100 * *number),
                "write it with a percent sign");
  }
  if (number && std::isfinite(*number) && *number >= 0) return has_sign || *number >= 1 ? *number / 100 : *number;
  throw Error({}, fmt::format("--threshold takes a share such as 5% or 0.05, not '{}'", text));
}

std::string parse_debug(const std::string& text) {
  if (text == "source" || text == "ir") return text;
  throw Error({}, fmt::format("--debug takes source or ir, not '{}'", text));
}

}  // namespace tw::tuner

#include "tuner/export/table_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/emit/identifier.h"

namespace tw::tuner {
namespace {

/// With the defaults that it leaves.
Arguments problem_of(const deploy::Tuned& tuned) {
  return merged(arguments_from_json(tuned.advice.defaults, "defaults"),
                arguments_from_json(tuned.arguments, "a problem"));
}

Arguments config_of(const deploy::Tuned& tuned) {
  return arguments_from_json(tuned.advice.options.front().config, "a config");
}

std::string string_literal(const std::string& text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    const bool is_plain = letter >= ' ' && letter < 0x7F && letter != '"' && letter != '\\' && letter != '?';
    literal += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:03o}", letter);
  }
  return literal + '"';
}

/// Gives names that differ, where several would be one identifier.
class Identifiers {
 public:
  std::string take(std::string name) {
    std::ranges::replace(name, '.', '_');
    name = emit::identifier(name);
    while (!taken_.insert(name).second) name += "_";
    return name;
  }

 private:
  std::set<std::string> taken_ = {"Problem", "Config", "std"};
};

/// A struct with a member for each name. One whose values are not of one plain type holds their JSON.
class Record {
 public:
  explicit Record(std::vector<Arguments> rows) : rows_(std::move(rows)) {
    for (const Arguments& row : rows_) {
      for (const auto& [name, value] : row) {
        Member& member = members_[name];
        const size_t kind = value.value.index();
        member.kind = member.count++ == 0 || member.kind == kind ? kind : kinds(member.kind, kind);
      }
    }
  }

  std::string definition(const std::string& type) const {
    std::string text = fmt::format("struct {} {{\n", type);
    Identifiers identifiers;
    for (const auto& [name, member] : members_) {
      const std::string plain = member.kind == kBool      ? "bool"
                                : member.kind == kInteger ? "std::int64_t"
                                : member.kind == kReal    ? "double"
                                                          : "const char*";
      text += fmt::format("  {} {};{}\n", member.count < rows_.size() ? "std::optional<" + plain + ">" : plain,
                          identifiers.take(name), member.is_json() ? "  // JSON" : "");
    }
    return text + "};\n";
  }

  std::string value(size_t row) const {
    std::vector<std::string> values;
    for (const auto& [name, member] : members_) {
      const auto given = rows_[row].find(name);
      if (given == rows_[row].end()) {
        values.emplace_back("std::nullopt");
      } else if (member.kind == kText) {
        values.push_back(string_literal(std::get<std::string>(given->second.value)));
      } else {
        const std::string json = to_json(given->second);
        values.push_back(member.is_json()       ? string_literal(json)
                         : member.kind == kReal ? "double(" + json + ")"
                                                : json);
      }
    }
    return fmt::format("{{{}}}", fmt::join(values, ", "));
  }

 private:
  // As in Literal::value.
  static constexpr size_t kBool = 1, kInteger = 2, kReal = 3, kText = 4;

  struct Member {
    size_t kind = 0;
    size_t count = 0;

    bool is_json() const { return kind < kBool || kind > kText; }
  };

  static size_t kinds(size_t a, size_t b) { return std::min(a, b) == kInteger && std::max(a, b) == kReal ? kReal : 0; }

  std::vector<Arguments> rows_;
  std::map<std::string, Member> members_;
};

std::string kernel_text(const std::string& name, const std::vector<const deploy::Tuned*>& entries) {
  std::vector<Arguments> problem_rows;
  std::vector<Arguments> config_rows;
  for (const deploy::Tuned* entry : entries) {
    problem_rows.push_back(problem_of(*entry));
    config_rows.push_back(config_of(*entry));
  }
  const Record problems(std::move(problem_rows));
  const Record configs(std::move(config_rows));
  std::string text = fmt::format("\nnamespace tilewright_tuned::{} {{\n\n{}\n{}\n", name,
                                 problems.definition("Problem"), configs.definition("Config"));
  text +=
      "struct Entry {\n  const char* device;\n  int threads;\n  Problem problem;\n  Config config;\n  double "
      "time_us;\n};\n\n";
  text += "inline constexpr Entry kEntries[] = {\n";
  for (size_t row = 0; row < entries.size(); ++row) {
    const deploy::Tuned& entry = *entries[row];
    text += fmt::format("    {{{}, {}, {}, {}, {}}},\n", string_literal(entry.origin.device), entry.origin.threads,
                        problems.value(row), configs.value(row), to_json({entry.advice.options.front().time_us}));
  }
  return text + fmt::format("}};\n\n}}  // namespace tilewright_tuned::{}\n", name);
}

}  // namespace

Literal::Dict entry_json(const deploy::Tuned& tuned) {
  return {{"kernel", {tuned.origin.kernel}},
          {"file", {tuned.origin.file}},
          {"device", {tuned.origin.device}},
          {"threads", {int64_t{tuned.origin.threads}}},
          {"problem", to_literal(problem_of(tuned))},
          {"config", to_literal(config_of(tuned))},
          {"time_us", {tuned.advice.options.front().time_us}},
          {"compiler", {tuned.compiler}}};
}

std::string json_table(const Shipment& shipment) {
  std::vector<std::string> lines;
  for (const Shipment::Item& item : shipment.items) lines.push_back("  " + to_json({entry_json(item.tuned)}));
  return fmt::format("{{\"format\": \"tilewright-table\", \"version\": 1, \"entries\": [\n{}\n]}}\n",
                     fmt::join(lines, ",\n"));
}

std::string header_table(const Shipment& shipment) {
  std::map<std::pair<std::string, std::string>, std::vector<const deploy::Tuned*>> kernels;
  for (const Shipment::Item& item : shipment.items)
    kernels[{item.tuned.origin.kernel, item.tuned.origin.file}].push_back(&item.tuned);
  std::string text =
      "// Tuned configs, written by tune export. Format version 1.\n#pragma once\n\n#include <cstdint>\n#include "
      "<optional>\n";
  Identifiers identifiers;
  for (const auto& [key, entries] : kernels) text += kernel_text(identifiers.take(key.first), entries);
  return text;
}

}  // namespace tw::tuner

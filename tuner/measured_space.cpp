#include "tuner/measured_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/measured_formats.h"

namespace tw::tuner {
namespace {

/// So that a space and its priors agree however their headers are written. Names that differ only in case stay.
Arguments with_lower_case_names(const Arguments& config) {
  Arguments lowered;
  for (const auto& [name, value] : config) lowered[lower_case(name)] = value;
  return lowered.size() == config.size() ? lowered : config;
}

Error repeated(const std::shared_ptr<const SourceFile>& file, const MeasuredRow& first, const MeasuredRow& again) {
  const std::string hint = "keep one outcome for each config";
  if (again.line == 0) {
    return {{},
            fmt::format("{}: {} has the config of {} with another outcome", file->path, again.entry, first.entry),
            hint};
  }
  return {make_span(file, again.line, 1), fmt::format("line {} has this config with another outcome", first.line),
          hint};
}

}  // namespace

MeasuredSpace read_measured_space(const std::string& path) {
  constexpr size_t kLimitMib = 1024;
  const auto file = read_table_file(path, kLimitMib);
  if (file->text.starts_with("\x1f\x8b")) throw Error({}, path + " is compressed", "unpack it with gunzip");
  const size_t start = file->text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos) throw Error({}, path + " is empty");
  const bool is_json = file->text[start] == '{' || file->text[start] == '[' || file->text[start] == '/';
  const std::vector<MeasuredRow> rows = is_json ? read_measured_json(file) : read_measured_csv(file);

  MeasuredSpace space;
  std::unordered_map<std::string, const MeasuredRow*> seen;
  for (const MeasuredRow& row : rows) {
    const auto [first, is_new] = seen.emplace(describe(row.trial.config), &row);
    if (is_new) space.push_back({with_lower_case_names(row.trial.config), row.trial.time});
    if (first->second->trial.time != row.trial.time) throw repeated(file, *first->second, row);
  }
  if (std::ranges::none_of(space, [](const Prior::Trial& trial) { return trial.time.has_value(); })) {
    throw Error({}, path + " has no config with a time");
  }
  return space;
}

}  // namespace tw::tuner

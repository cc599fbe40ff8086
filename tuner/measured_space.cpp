#include "tuner/measured_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <unordered_map>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/measured_formats.h"

namespace tw::tuner {
namespace {

/// Measurements are far larger than read_source_file allows.
std::shared_ptr<const SourceFile> read_file(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  std::error_code not_regular;
  const uintmax_t size = std::filesystem::file_size(path, not_regular);
  if (not_regular || size <= size_t{16} << 20) return read_source_file(path);
  if (size > kMaxBytes) throw Error({}, path + " is larger than the limit of 1 GiB");
  std::string text(size, '\0');
  if (!std::ifstream(path).read(text.data(), static_cast<std::streamsize>(size)))
    throw Error({}, "cannot read " + path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return std::make_shared<const SourceFile>(SourceFile{path, std::move(text)});
}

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

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

MeasuredSpace read_measured_space(const std::string& path) {
  const auto file = read_file(path);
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

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/measured_formats.h"

namespace tw::tuner {
namespace {

using Json = nlohmann::json;

/// Kernel Tuner leaves its cache without the last two braces until a run ends.
Json parse(const SourceFile& file) {
  try {
    return Json::parse(file.text, nullptr, true, true);
  } catch (const Json::exception& error) {
    Json closed = Json::parse(file.text.substr(0, file.text.find_last_not_of(", \t\r\n") + 1) + "}}", nullptr, false);
    if (closed.contains("cache")) return closed;
    constexpr size_t kLongest = 200;
    const std::string message = error.what();
    throw Error({}, fmt::format("{}: bad JSON: {}", file.path, message.substr(message.find("] ") + 2, kLongest)));
  }
}

/// One config's part of a file.
struct Entry {
  const SourceFile& file;
  std::string name;

  Error fault(const std::string& cause) const { return {{}, fmt::format("{}: {} {}", file.path, name, cause)}; }

  const Json& member(const Json& object, const std::string& key) const {
    if (!object.contains(key)) throw fault(fmt::format("has no '{}'", key));
    return object.at(key);
  }

  Literal literal(const Json& value, int depth = 0) const {
    constexpr int kDeepest = 8;
    if (value.is_object() || depth > kDeepest) throw fault("has a parameter that is neither a scalar nor a list");
    if (value.is_boolean()) return {value.get<bool>()};
    if (value.is_number_integer()) return {value.get<int64_t>()};
    if (value.is_number()) return {value.get<double>()};
    if (value.is_string()) return {value.get<std::string>()};
    if (value.is_null()) return {};
    Literal::List items;
    for (const Json& item : value) items.push_back(literal(item, depth + 1));
    return {std::move(items)};
  }

  /// A failure is a word in the place of the time, or 1e20 in old files.
  std::optional<double> time(const Json& value) const {
    constexpr double kFailed = 1e20;
    const Json number = value.is_string() ? Json::parse(value.get<std::string>(), nullptr, false) : Json();
    if (number.is_number()) return time(number);
    if (value.is_string() || value.is_null()) return std::nullopt;
    if (!value.is_number() || value.get<double>() <= 0) throw fault("has a time that is not a positive number");
    return value.get<double>() < kFailed ? std::optional(value.get<double>()) : std::nullopt;
  }
};

const Json& measured_time(const Entry& entry, const Json& result) {
  for (const Json& measurement : entry.member(result, "measurements")) {
    const Json& name = entry.member(measurement, "name");
    if (name.is_string() && lower_case(name.get<std::string>()) == "time") return entry.member(measurement, "value");
  }
  throw entry.fault("has no measurement named 'time'");
}

std::vector<MeasuredRow> read_t4(const SourceFile& file, const Json& results) {
  std::vector<MeasuredRow> rows;
  size_t number = 0;
  for (const Json& result : results) {
    const Entry entry{file, fmt::format("result {}", ++number)};
    const Json& config = entry.member(result, "configuration");
    if (!config.is_object()) throw entry.fault("has a 'configuration' that is not an object");
    const auto says = [&](const char* word) { return result.contains("invalidity") && result["invalidity"] == word; };
    if (says("constraints")) continue;
    MeasuredRow& row = rows.emplace_back(MeasuredRow{.entry = entry.name});
    for (const auto& [name, value] : config.items()) row.trial.config[name] = entry.literal(value);
    if (says("correct") || !result.contains("invalidity")) row.trial.time = entry.time(measured_time(entry, result));
  }
  return rows;
}

std::vector<MeasuredRow> read_cache(const SourceFile& file, const Json& root) {
  const Entry whole{file, "the cache file"};
  const Json& names = whole.member(root, "tune_params_keys");
  if (!names.is_array() ||
      !std::all_of(names.begin(), names.end(), [](const Json& name) { return name.is_string(); })) {
    throw whole.fault("has a 'tune_params_keys' that is not a list of names");
  }
  std::vector<MeasuredRow> rows;
  for (const auto& [key, result] : root.at("cache").items()) {
    const Entry entry{file, fmt::format("the entry '{}'", key)};
    const Json& time = entry.member(result, "time");
    if (time == "InvalidConfig") continue;  // It breaks a constraint.
    MeasuredRow& row = rows.emplace_back(MeasuredRow{.trial = {.time = entry.time(time)}, .entry = entry.name});
    for (const Json& each : names) {
      const auto& name = each.get_ref<const std::string&>();
      row.trial.config[name] = entry.literal(entry.member(result, name));
    }
  }
  return rows;
}

}  // namespace

std::vector<MeasuredRow> read_measured_json(const std::shared_ptr<const SourceFile>& file) {
  const Json root = parse(*file);
  if (root.contains("results") && root["results"].is_array()) return read_t4(*file, root["results"]);
  if (root.contains("cache") && root["cache"].is_object()) return read_cache(*file, root);
  throw Error({}, file->path + " is neither a T4 results file nor a Kernel Tuner cache file",
              "the first has a list 'results', and the second an object 'cache'");
}

}  // namespace tw::tuner

#include <fmt/format.h>

#include <unordered_map>

#include "results/report/document.h"
#include "results/report/page_parts.h"

namespace tw::results {
namespace {

/// Winners' sources are left out from there on, so that a report of thousands of problems still opens at once.
constexpr size_t kMostDataBytes = 9'000'000;

/// Numbers the distinct values that it is given.
class Pool {
 public:
  size_t number_of(const Json& value) {
    const auto [known, is_new] = numbers_.emplace(compact(value), values_.size());
    if (is_new) {
      values_.push_back(value);
      bytes_ += known->first.size() + 1;
    }
    return known->second;
  }
  const Json& values() const { return values_; }
  size_t bytes() const { return bytes_; }

 private:
  std::unordered_map<std::string, size_t> numbers_;
  Json values_ = Json::array();
  size_t bytes_ = 0;
};

/// As it is, or as its distinct "values" and a number for each row, which a single value does without.
Json packed_column(const Json& rows, size_t column) {
  std::unordered_map<Json, size_t> numbers;
  Json values = Json::array();
  Json codes = Json::array();
  for (const Json& row : rows) {
    const auto [known, is_new] = numbers.emplace(row[column], values.size());
    if (is_new) values.push_back(row[column]);
    codes.push_back(known->second);
    if (values.size() > rows.size() / 3 + 1) break;
  }
  if (codes.size() == rows.size())
    return values.size() == 1 ? Json{{"values", values}} : Json{{"values", values}, {"codes", codes}};
  values.clear();
  for (const Json& row : rows) values.push_back(row[column]);
  return values;
}

void pack_trials(Json& trials) {
  const Json rows = std::move(trials["rows"]);
  Json columns = Json::array();
  for (size_t column = 0; column < trials["columns"].size() + trials["parameters"].size(); ++column) {
    columns.push_back(packed_column(rows, column));
  }
  trials = {{"count", rows.size()}, {"parameters", trials["parameters"]}, {"columns", std::move(columns)}};
}

/// The page shows these only as text, which is much the same from problem to problem.
Json pooled_lines(const std::string& text, Pool& pool) {
  Json numbers = Json::array();
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    numbers.push_back(pool.number_of(text.substr(start, end - start)));
    start = end + 1;
  }
  return numbers;
}

void pool_members(Json& object, Pool& pool) {
  for (Json& member : object) member = pool.number_of(member);
}

/// With no '<', nothing in a script's text can end it or start a comment.
std::string script_text(const std::string& json) {
  std::string text;
  text.reserve(json.size());
  for (const char letter : json) letter == '<' ? text += "\\u003c" : text += letter;
  return text;
}

}  // namespace

bool has_charts() { return *kChartLibrary != '\0'; }

std::string html_report(const std::vector<Campaign>& campaigns, const Attachments& attachments) {
  Json document = report_document(campaigns, [&](const std::string& hash) {
    std::optional<std::string> bytes = attachments(hash);
    return bytes && bytes->find('\0') == std::string::npos ? bytes : std::nullopt;
  });
  Pool pool;
  std::vector<Json> sources;
  for (Json& problem : document["problems"]) {
    pack_trials(problem["trials"]);
    for (Json& failure : problem["failures"]) failure["message"] = pooled_lines(failure["message"], pool);
    if (!problem["manifest"]["job"].is_null()) pool_members(problem["manifest"]["job"], pool);
    sources.push_back(problem["winner"].is_null() ? Json() : std::exchange(problem["winner"]["source"], nullptr));
    pool_members(problem, pool);
  }
  size_t bytes = compact(document).size();
  document["sources"] = Json::array();
  for (const Json& source : sources) {
    if (bytes + pool.bytes() > kMostDataBytes && !document["sources"].empty()) break;
    document["sources"].push_back(source.is_null() ? source : pooled_lines(source, pool));
    bytes += compact(document["sources"].back()).size();
  }
  document["pool"] = pool.values();
  return fmt::format(fmt::runtime(kPageFrame), fmt::arg("style", kPageStyle), fmt::arg("charts", kChartLibrary),
                     fmt::arg("data", script_text(compact(document))), fmt::arg("script", kPageScript));
}

}  // namespace tw::results

#include "results/history.h"

#include <algorithm>
#include <map>

#include "results/outcome_rows.h"

namespace tw::results {
namespace {

void add_ids(Statement rows, std::vector<int64_t>& ids) {
  while (rows.step()) ids.push_back(rows.integer(0));
}

/// Of the trials with those ids, once each and oldest first.
std::vector<Sketch> sketches_of(const Database& database, std::vector<int64_t> ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  std::vector<Sketch> found;
  found.reserve(ids.size());
  for (const int64_t id : ids) {
    Statement row(database, R"sql(
      SELECT config, key, status, time_us, series, rank_beaten
      FROM trials JOIN outcomes ON outcomes.id = outcome WHERE trials.id = ?)sql",
                  id);
    if (!row.step()) throw database.damaged("a trial lacks its outcome");
    found.push_back({row.text(0), row.text(1), read_status(database, row.text(2)), row.real(3), row.integer(4),
                     row.integer(5) != 0});
  }
  return found;
}

}  // namespace

std::vector<Sketch> read_history(const Database& database, int64_t problem) {
  std::vector<int64_t> ids;
  add_ids({database, "SELECT id FROM trials WHERE problem = ? AND NOT disputed", problem}, ids);
  std::vector<Sketch> found = sketches_of(database, std::move(ids));
  std::map<int64_t, int64_t> versions;
  for (Sketch& trial : found) trial.version = versions.try_emplace(trial.version, std::ssize(versions)).first->second;
  return found;
}

std::vector<int64_t> read_series(const Database& database, int64_t problem, int64_t most) {
  std::vector<int64_t> ids;
  add_ids({database, R"sql(
    SELECT id FROM series WHERE problem = ? AND EXISTS (SELECT 1 FROM trials WHERE series = series.id AND NOT disputed)
    ORDER BY id DESC LIMIT ?)sql",
           problem, most},
          ids);
  return ids;
}

std::vector<Sketch> read_sample(const Database& database, int64_t series, int64_t most) {
  std::vector<int64_t> ids;
  add_ids({database, "SELECT id FROM trials WHERE series = ? AND NOT disputed ORDER BY created DESC, id DESC LIMIT ?",
           series, most},
          ids);
  add_ids({database, R"sql(
    SELECT id FROM trials WHERE series = ? AND rank_us IS NOT NULL AND NOT disputed
    ORDER BY rank_beaten, rank_us LIMIT ?)sql",
           series, most},
          ids);
  return sketches_of(database, std::move(ids));
}

std::vector<Sketch> read_sample(const Database& database, int64_t series, const std::vector<std::string>& configs) {
  const int64_t problem = first_integer({database, "SELECT problem FROM series WHERE id = ?", series}).value_or(0);
  std::vector<int64_t> ids;
  for (const std::string& config : configs) {
    // The plus keeps SQLite from walking the whole series by its index.
    add_ids({database, "SELECT id FROM trials WHERE (problem, config) = (?, ?) AND +series = ? AND NOT disputed",
             problem, config, series},
            ids);
  }
  return sketches_of(database, std::move(ids));
}

}  // namespace tw::results

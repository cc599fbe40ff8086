#include "results/store.h"

#include <map>

#include "results/recording.h"
#include "results/trial_rows.h"

namespace tw::results {

Store Store::in_memory() { return Store(StoreFile::in_memory()); }

Store Store::open(const std::string& path, const StoreOptions& options) {
  return Store(StoreFile::for_writing(path, options));
}

std::optional<Store> Store::open_existing(const std::string& path, const StoreOptions& options) {
  std::unique_ptr<StoreFile> file = StoreFile::for_reading(path, options);
  return file ? std::optional(Store(std::move(file))) : std::nullopt;
}

void Store::record(const Problem& problem, const Trial& trial) {
  file_->write([&](const Database& database) { record_trials(database, problem, {&trial, 1}); });
}

void Store::record(const Problem& problem, const std::vector<Trial>& trials) {
  if (!trials.empty()) file_->write([&](const Database& database) { record_trials(database, problem, trials); });
}

void Store::record_final(const Problem& problem, const std::vector<Trial>& finalists,
                         const std::vector<std::string>& left_out) {
  file_->write([&](const Database& database) { results::record_final(database, problem, finalists, left_out); });
}

void Store::set_disputed(const Problem& problem, const std::string& answer, bool disputed) {
  file_->write([&](const Database& database) { record_dispute(database, problem, answer, disputed); });
}

Merged Store::merge(const Store& other) {
  // With a lock on each, two merges in opposite directions would wait for each other.
  const Database source = other.file_->snapshot();
  Merged merged;
  file_->write([&](const Database& database) { merged = merge_rows(database, source, file_->waiting()); });
  return merged;
}

std::optional<Outcome> Store::find_outcome(const std::string& key, const std::string& answer) const {
  return file_->read([&](const Database& database) {
    const auto id = first_integer(
        {database,
         "SELECT id FROM outcomes WHERE key = ? ORDER BY answer = ? DESC, status = 'ok' DESC, id DESC LIMIT 1", key,
         answer});
    return id ? std::optional(read_outcome(database, *id).outcome) : std::nullopt;
  });
}

std::vector<Problem> Store::problems(const std::string& kernel) const {
  return file_->read([&](const Database& database) {
    Statement rows(database, "SELECT arguments, globals, device, threads FROM problems WHERE kernel = ? ORDER BY id",
                   kernel);
    std::vector<Problem> found;
    while (rows.step()) {
      found.push_back({kernel, rows.text(0), rows.text(1), rows.text(2), static_cast<int>(rows.integer(3))});
    }
    return found;
  });
}

std::vector<Trial> Store::winners(const Problem& problem, const SourceChoice& sources) const {
  return file_->read([&](const Database& database) {
    const auto id = find_problem(database, problem);
    return id ? read_winners(database, *id, sources) : std::vector<Trial>();
  });
}

std::vector<Sketch> Store::history(const Problem& problem) const {
  return file_->read([&](const Database& database) {
    Statement rows(database, R"sql(
      SELECT config, key, status, time_us, series, beaten FROM trials JOIN outcomes ON outcomes.id = trials.outcome
      WHERE problem = ? AND NOT disputed ORDER BY trials.id)sql",
                   find_problem(database, problem).value_or(0));
    std::vector<Sketch> found;
    std::map<int64_t, int64_t> versions;
    while (rows.step()) {
      const int64_t version = versions.try_emplace(rows.integer(4), std::ssize(versions)).first->second;
      found.push_back({rows.text(0), rows.text(1), read_status(database, rows.text(2)), rows.real(3), version,
                       rows.integer(5) != 0});
    }
    return found;
  });
}

std::optional<Cost> Store::typical_cost(const Problem& problem) const {
  return file_->read([&](const Database& database) -> std::optional<Cost> {
    // A sample will do, and keeps the work from growing with the store.
    for (const int64_t own : {1, 0}) {
      Statement mean(database, R"sql(
        SELECT avg(build_seconds), avg(run_seconds) FROM (
          SELECT build_seconds, run_seconds
          FROM problems CROSS JOIN trials ON trials.problem = problems.id CROSS JOIN costs USING (outcome)
          WHERE (kernel, device) = (?, ?) AND ((threads, arguments, globals) = (?, ?, ?)) = ? LIMIT 4096))sql",
                     problem.kernel, problem.device, int64_t{problem.threads}, problem.arguments, problem.globals, own);
      if (mean.step() && mean.real(0)) return Cost{mean.real(0).value_or(0), mean.real(1).value_or(0)};
    }
    return std::nullopt;
  });
}

void Store::set_converged(const std::string& key) {
  file_->write(
      [&](const Database& database) { Statement(database, "INSERT OR IGNORE INTO converged VALUES (?)", key).step(); });
}

bool Store::has_converged(const std::string& key) const {
  return file_->read([&](const Database& database) {
    return Statement(database, "SELECT 1 FROM converged WHERE key = ?", key).step();
  });
}

}  // namespace tw::results

#include "results/store.h"

#include "results/evidence_rows.h"
#include "results/history.h"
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

void Store::record(const Problem& problem, const std::vector<Trial>& trials, const std::vector<Shortcut>& shortcuts) {
  if (trials.empty() && shortcuts.empty()) return;
  file_->write([&](const Database& database) {
    record_trials(database, problem, trials);
    for (const Shortcut& shortcut : shortcuts) {
      Statement(database, R"sql(
        INSERT INTO shortcuts VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT (slot) DO UPDATE SET (basis, imports, source, result) = (?2, ?3, ?4, ?5) WHERE basis <> ?2)sql",
                shortcut.slot, shortcut.basis, shortcut.imports, save_source(database, shortcut.source),
                shortcut.result)
          .step();
    }
  });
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
    const auto id = find_problem(database, problem);
    return id ? read_history(database, *id) : std::vector<Sketch>();
  });
}

std::vector<int64_t> Store::series(const Problem& problem, int64_t most) const {
  return file_->read([&](const Database& database) {
    const auto id = find_problem(database, problem);
    return id ? read_series(database, *id, most) : std::vector<int64_t>();
  });
}

std::vector<Sketch> Store::sample(int64_t series, int64_t most) const {
  return file_->read([&](const Database& database) { return read_sample(database, series, most); });
}

std::vector<Sketch> Store::sample(int64_t series, const std::vector<std::string>& configs) const {
  return file_->read([&](const Database& database) { return read_sample(database, series, configs); });
}

std::optional<Shortcut> Store::find_shortcut(const std::string& slot) const {
  return file_->read([&](const Database& database) -> std::optional<Shortcut> {
    Statement row(
        database,
        "SELECT basis, imports, text, result FROM shortcuts JOIN sources ON sources.id = source WHERE slot = ?", slot);
    if (!row.step()) return std::nullopt;
    return Shortcut{slot, row.text(0), row.text(1), row.text(2), row.text(3)};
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

void Store::record_manifest(const Problem& problem, const Manifest& manifest, bool measured) {
  file_->write(
      [&](const Database& database) { write_manifest(database, save_problem(database, problem), manifest, measured); });
}

void Store::record_rematch(const Problem& problem, const Rematch& rematch) {
  file_->write([&](const Database& database) { write_rematch(database, save_problem(database, problem), rematch); });
}

void Store::record_listing(const Listing& listing) {
  file_->write([&](const Database& database) { write_listing(database, listing); });
}

void Store::record_advice(const Problem& problem, const Advice& advice) {
  file_->write([&](const Database& database) { write_advice(database, save_problem(database, problem), advice); });
}

std::vector<Advice> Store::advice(const Problem& problem) const {
  return file_->read([&](const Database& database) {
    const auto id = find_problem(database, problem);
    return id ? read_advice(database, *id) : std::vector<Advice>();
  });
}

void Store::record_peaks(const Problem& problem, const Readings& peaks) {
  file_->write([&](const Database& database) { write_peaks(database, problem.device, problem.threads, peaks); });
}

std::optional<Listing> Store::listing(const std::string& code) const {
  return file_->read([&](const Database& database) { return read_listing(database, code); });
}

Readings Store::peaks(const Problem& problem) const {
  return file_->read([&](const Database& database) { return read_peaks(database, problem.device, problem.threads); });
}

std::optional<std::string> Store::attachment(const std::string& hash) const {
  return file_->read([&](const Database& database) { return read_attachment(database, hash); });
}

std::vector<Campaign> Store::campaigns(const Survey& survey) const {
  return file_->read([&](const Database& database) { return read_campaigns(database, survey); });
}

}  // namespace tw::results

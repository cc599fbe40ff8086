#include "results/store.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "results/schema.h"

namespace tw::results {
namespace {

using Rounds = std::vector<std::vector<double>>;

/// The first version with the tables `resources`, `costs` and `converged`.
constexpr int kWithCosts = 2;

std::optional<int64_t> first_id(Statement query) {
  return query.step() ? std::optional(query.integer(0)) : std::nullopt;
}

std::optional<int64_t> find_problem(const Database& database, const Problem& problem) {
  return first_id({database,
                   "SELECT id FROM problems WHERE (kernel, device, threads, arguments, globals) = (?, ?, ?, ?, ?)",
                   problem.kernel, problem.device, int64_t{problem.threads}, problem.arguments, problem.globals});
}

int64_t save_problem(const Database& database, const Problem& problem) {
  Statement(database,
            "INSERT OR IGNORE INTO problems (kernel, device, threads, arguments, globals) VALUES (?, ?, ?, ?, ?)",
            problem.kernel, problem.device, int64_t{problem.threads}, problem.arguments, problem.globals)
      .step();
  return find_problem(database, problem).value();
}

int64_t save_source(const Database& database, const std::string& text) {
  Statement(database, "INSERT OR IGNORE INTO sources (text) VALUES (?)", text).step();
  return first_id({database, "SELECT id FROM sources WHERE text = ?", text}).value();
}

void save_resources(const Database& database, int64_t outcome, const Resources& resources) {
  Statement(database, "INSERT OR IGNORE INTO resources VALUES (?, ?, ?, ?, ?, ?, ?)", outcome, resources.registers,
            resources.spill_bytes, resources.stack_bytes, resources.shared_bytes, resources.resident_blocks,
            std::optional(resources.occupancy))
      .step();
}

void save_cost(const Database& database, int64_t outcome, const Cost& cost) {
  Statement(database, R"sql(
    INSERT INTO costs VALUES (?1, ?2, ?3)
    ON CONFLICT (outcome) DO UPDATE SET (build_seconds, run_seconds) = (?2, ?3)
    WHERE (build_seconds, run_seconds) <> (?2, ?3))sql",
            outcome, std::optional(cost.build_seconds), std::optional(cost.run_seconds))
      .step();
}

int64_t save_outcome(const Database& database, const Outcome& outcome) {
  const Answer& answer = outcome.answer;
  if (!answer.key.empty()) {
    Statement(database, "INSERT OR IGNORE INTO answers (key, basis, warnings, flops) VALUES (?, ?, ?, ?)", answer.key,
              answer.basis, answer.warnings, answer.flops)
        .step();
  }
  Statement(database, R"sql(
    INSERT INTO outcomes (key, status, reason, message, mismatch, answer, toolchain, timing, rounds_us, time_us, spread)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
    ON CONFLICT (key, answer) DO UPDATE
    SET (status, reason, message, mismatch, toolchain, timing, rounds_us, time_us, spread)
        = (?2, ?3, ?4, ?5, ?7, ?8, ?9, ?10, ?11)
    WHERE (status, message, rounds_us) <> (?2, ?4, ?9))sql",
            outcome.key, to_string(outcome.status), outcome.reason, outcome.message, outcome.mismatch, answer.key,
            outcome.toolchain, outcome.timing, nlohmann::json(outcome.rounds_us).dump(), time_us(outcome),
            spread(outcome))
      .step();
  const int64_t id =
      first_id({database, "SELECT id FROM outcomes WHERE (key, answer) = (?, ?)", outcome.key, answer.key}).value();
  if (outcome.resources) save_resources(database, id, *outcome.resources);
  if (outcome.cost) save_cost(database, id, *outcome.cost);
  return id;
}

std::optional<Resources> read_resources(const Database& database, int64_t outcome) {
  Statement row(database, R"sql(
    SELECT registers, spill_bytes, stack_bytes, shared_bytes, resident_blocks, occupancy
    FROM resources WHERE outcome = ?)sql",
                outcome);
  if (!row.step()) return std::nullopt;
  return Resources{.registers = row.integer(0),
                   .spill_bytes = row.integer(1),
                   .stack_bytes = row.integer(2),
                   .shared_bytes = row.integer(3),
                   .resident_blocks = row.integer(4),
                   .occupancy = row.real(5).value_or(0)};
}

std::optional<Cost> first_cost(Statement query) {
  if (!query.step()) return std::nullopt;
  return Cost{.build_seconds = query.real(0).value_or(0), .run_seconds = query.real(1).value_or(0)};
}

Status read_status(const Database& database, const std::string& text) {
  const auto status = parse_status(text);
  if (!status) throw database.damaged("an outcome has the unknown status '" + text + "'");
  return *status;
}

Rounds read_rounds(const Database& database, const std::string& text) {
  try {
    auto rounds = nlohmann::json::parse(text).get<Rounds>();
    std::erase(rounds, std::vector<double>());
    return rounds;
  } catch (const nlohmann::json::exception&) {
    throw database.damaged("an outcome's rounds_us is not a list of lists of numbers");
  }
}

}  // namespace

Store::Store(Database database) : database_(std::move(database)), version_(schema_version(database_)) {}

Store Store::in_memory() {
  Database database = Database::in_memory();
  migrate(database);
  return Store(std::move(database));
}

Store Store::open(const std::string& path) {
  Database database(path, true);
  migrate(database);
  database.execute("PRAGMA foreign_keys = ON");
  return Store(std::move(database));
}

std::optional<Store> Store::open_existing(const std::string& path) {
  std::error_code unreadable;
  if (std::filesystem::status(path, unreadable).type() == std::filesystem::file_type::not_found) return std::nullopt;
  Database database(path, false);
  database.execute("PRAGMA query_only = ON");
  if (schema_version(database) == 0) return std::nullopt;
  return Store(std::move(database));
}

void Store::record(const Problem& problem, const Trial& trial) {
  Transaction transaction(database_);
  const int64_t problem_id = save_problem(database_, problem);
  const int64_t source_id = save_source(database_, trial.source);
  // Two builds of one version may emit different code for one source; the earlier build's trial must not win.
  Statement(database_, "DELETE FROM trials WHERE (problem, config, source, compiler) = (?, ?, ?, ?) AND code <> ?",
            problem_id, trial.config, source_id, trial.compiler, trial.code)
      .step();
  Statement(database_, R"sql(
    INSERT INTO trials (problem, config, code, outcome, path, source, compiler, answer)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
    ON CONFLICT (problem, config, code, answer) DO UPDATE SET (outcome, path, source, compiler) = (?4, ?5, ?6, ?7)
    WHERE (outcome, path, source, compiler) <> (?4, ?5, ?6, ?7))sql",
            problem_id, trial.config, trial.code, save_outcome(database_, trial.outcome), trial.path, source_id,
            trial.compiler, trial.outcome.answer.key)
      .step();
  transaction.commit();
}

void Store::record(const Problem& problem, const std::vector<Trial>& trials) {
  for (const Trial& trial : trials) record(problem, trial);
}

void Store::record_final(const Problem& problem, const std::vector<Trial>& finalists,
                         const std::vector<std::string>& /*left_out*/) {
  record(problem, finalists);
}

void Store::set_disputed(const Problem& problem, const std::string& answer, bool disputed) {
  Transaction transaction(database_);
  const auto id = find_problem(database_, problem);
  if (!id) return;
  // A run that merely leaves the dissenters out settles nothing.
  const bool stays_disputed = first_id({database_, R"sql(
    SELECT max(disputed) AND total(status = 'wrong') >= total(status = 'ok')
    FROM trials JOIN outcomes ON outcomes.id = trials.outcome WHERE (problem, trials.answer) = (?, ?))sql",
                                        *id, answer}) == 1;
  Statement(database_, "UPDATE trials SET disputed = ?3 WHERE (problem, answer) = (?1, ?2) AND disputed <> ?3", *id,
            answer, int64_t{disputed || stays_disputed})
      .step();
  transaction.commit();
}

std::optional<Outcome> Store::find_outcome(const std::string& key, const std::string& answer) const {
  Statement row(database_, R"sql(
    SELECT status, reason, message, mismatch, answer, basis, warnings, flops, toolchain, timing, rounds_us, id
    FROM outcomes LEFT JOIN answers ON answers.key = outcomes.answer WHERE outcomes.key = ?
    ORDER BY answer = ? DESC, status = 'ok' DESC, id DESC LIMIT 1)sql",
                key, answer);
  if (!row.step()) return std::nullopt;
  Outcome outcome{.key = key,
                  .status = read_status(database_, row.text(0)),
                  .reason = row.text(1),
                  .message = row.text(2),
                  .mismatch = row.text(3),
                  .answer = {row.text(4), row.text(5), row.text(6), row.integer(7)},
                  .toolchain = row.text(8),
                  .timing = row.text(9),
                  .rounds_us = read_rounds(database_, row.text(10))};
  if (version_ < kWithCosts) return outcome;
  const int64_t id = row.integer(11);
  outcome.resources = read_resources(database_, id);
  outcome.cost = first_cost({database_, "SELECT build_seconds, run_seconds FROM costs WHERE outcome = ?", id});
  return outcome;
}

std::vector<Problem> Store::problems(const std::string& kernel) const {
  Statement rows(database_, "SELECT arguments, globals, device, threads FROM problems WHERE kernel = ? ORDER BY id",
                 kernel);
  std::vector<Problem> found;
  while (rows.step()) {
    found.push_back({kernel, rows.text(0), rows.text(1), rows.text(2), static_cast<int>(rows.integer(3))});
  }
  return found;
}

std::vector<Trial> Store::winners(const Problem& problem) const {
  const auto id = find_problem(database_, problem);
  if (!id) return {};
  Statement rows(database_, R"sql(
    SELECT source, config, code, path, compiler, own.key, own.answer
    FROM trials JOIN outcomes AS own ON own.id = trials.outcome JOIN answers ON answers.key = own.answer
    WHERE problem = ? AND status = 'ok' AND time_us IS NOT NULL AND NOT disputed AND NOT EXISTS (
      SELECT 1 FROM outcomes AS other JOIN trials AS failed ON failed.outcome = other.id
      WHERE other.key = own.key AND other.status = 'wrong' AND NOT failed.disputed)
    ORDER BY basis = ?, max(trials.id) OVER (PARTITION BY own.answer) DESC, time_us, config)sql",
                 *id, kSelfConsistent);
  std::vector<Trial> found;
  std::set<std::pair<int64_t, std::string>> versions;
  while (rows.step()) {
    if (!versions.emplace(rows.integer(0), rows.text(4)).second) continue;
    Statement source(database_, "SELECT text FROM sources WHERE id = ?", rows.integer(0));
    const auto outcome = find_outcome(rows.text(5), rows.text(6));
    if (!source.step() || !outcome || outcome->rounds_us.empty()) {
      throw database_.damaged("a trial lacks its source or its samples");
    }
    found.push_back({rows.text(1), rows.text(2), rows.text(3), source.text(0), rows.text(4), *outcome});
  }
  return found;
}

std::vector<Sketch> Store::history(const Problem& problem) const {
  const auto id = find_problem(database_, problem);
  if (!id) return {};
  Statement rows(database_, R"sql(
    SELECT config, key, status, time_us, printf('%d %s %s %s %s', source, compiler, toolchain, timing, trials.answer)
    FROM trials JOIN outcomes ON outcomes.id = trials.outcome
    WHERE problem = ? AND NOT disputed ORDER BY trials.id)sql",
                 *id);
  std::vector<Sketch> found;
  std::map<std::string, int64_t> versions;
  while (rows.step()) {
    const int64_t version = versions.try_emplace(rows.text(4), std::ssize(versions)).first->second;
    found.push_back({rows.text(0), rows.text(1), read_status(database_, rows.text(2)), rows.real(3), version});
  }
  return found;
}

std::optional<Cost> Store::typical_cost(const Problem& problem) const {
  if (version_ < kWithCosts) return std::nullopt;
  return first_cost({database_, R"sql(
    SELECT avg(build_seconds), avg(run_seconds), (threads, arguments, globals) = (?, ?, ?) AS own
    FROM problems JOIN trials ON trials.problem = problems.id JOIN costs USING (outcome)
    WHERE (kernel, device) = (?, ?) GROUP BY own ORDER BY own DESC)sql",
                     int64_t{problem.threads}, problem.arguments, problem.globals, problem.kernel, problem.device});
}

void Store::set_converged(const std::string& key) {
  Statement(database_, "INSERT OR IGNORE INTO converged VALUES (?)", key).step();
}

bool Store::has_converged(const std::string& key) const {
  return version_ >= kWithCosts && Statement(database_, "SELECT 1 FROM converged WHERE key = ?", key).step();
}

}  // namespace tw::results

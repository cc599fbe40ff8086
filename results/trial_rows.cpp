#include "results/trial_rows.h"

namespace tw::results {
namespace {

template <typename... Values>
int64_t find_or_add(const Database& database, const char* find, const char* add, const Values&... values) {
  if (const auto id = first_integer({database, find, values...})) return *id;
  Statement(database, add, values...).step();
  return database.last_id();
}

constexpr const char* kFindProblem =
    "SELECT id FROM problems WHERE (kernel, device, threads, arguments, globals) = (?, ?, ?, ?, ?)";

int64_t save_series(const Database& database, const TrialRow& trial, const Outcome& outcome) {
  return find_or_add(
      database,
      "SELECT id FROM series WHERE (problem, source, compiler, toolchain, timing, answer) = (?, ?, ?, ?, ?, ?)",
      "INSERT INTO series (problem, source, compiler, toolchain, timing, answer) VALUES (?, ?, ?, ?, ?, ?)",
      trial.problem, trial.source, trial.compiler, outcome.toolchain, outcome.timing, outcome.answer.key);
}

}  // namespace

std::optional<int64_t> find_problem(const Database& database, const Problem& problem) {
  return first_integer({database, kFindProblem, problem.kernel, problem.device, int64_t{problem.threads},
                        problem.arguments, problem.globals});
}

int64_t save_problem(const Database& database, const Problem& problem) {
  return find_or_add(database, kFindProblem,
                     "INSERT INTO problems (kernel, device, threads, arguments, globals) VALUES (?, ?, ?, ?, ?)",
                     problem.kernel, problem.device, int64_t{problem.threads}, problem.arguments, problem.globals);
}

int64_t save_source(const Database& database, const std::string& text) {
  return find_or_add(database, "SELECT id FROM sources WHERE text = ?", "INSERT INTO sources (text) VALUES (?)", text);
}

void write_trial(const Database& database, const TrialRow& trial, const OutcomeRow& outcome) {
  const Outcome& own = outcome.outcome;
  // Two builds of one version may emit different code for one source; the earlier build's trial must not win.
  Statement(database, "DELETE FROM trials WHERE (problem, config, source, compiler) = (?, ?, ?, ?) AND code <> ?",
            trial.problem, trial.config, trial.source, trial.compiler, trial.code)
      .step();
  Statement(database, R"sql(
    INSERT INTO trials (problem, config, code, answer, method, outcome, path, source, compiler, series,
                        rank_beaten, rank_us, disputed, created)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13,
            coalesce(nullif(?14, ''), strftime('%Y-%m-%dT%H:%M:%SZ', 'now')))
    ON CONFLICT (problem, config, code, answer, method) DO UPDATE
    SET (outcome, path, source, compiler, series, rank_beaten, rank_us, created)
        = (?6, ?7, ?8, ?9, ?10, ?11, ?12, coalesce(nullif(?14, ''), created))
    WHERE (outcome, path, series) <> (?6, ?7, ?10) OR ?14 NOT IN ('', created))sql",
            trial.problem, trial.config, trial.code, own.answer.key, own.timing, outcome.id, trial.path, trial.source,
            trial.compiler, save_series(database, trial, own), int64_t{own.beaten},
            own.status == Status::Ok ? time_us(own) : std::nullopt,
            int64_t{is_disputed(database, trial.problem, own.answer.key)}, trial.created)
      .step();
}

bool is_disputed(const Database& database, int64_t problem, const std::string& answer) {
  return Statement(database, "SELECT 1 FROM trials WHERE (problem, answer) = (?, ?) AND disputed", problem, answer)
      .step();
}

void write_dispute(const Database& database, int64_t problem, const std::string& answer, bool disputed) {
  Statement(database, "UPDATE trials SET disputed = ?3 WHERE (problem, answer) = (?1, ?2) AND disputed <> ?3", problem,
            answer, int64_t{disputed})
      .step();
}

}  // namespace tw::results

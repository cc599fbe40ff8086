#include "results/recording.h"

#include <algorithm>
#include <set>

#include "results/columns.h"
#include "results/trial_rows.h"

namespace tw::results {
namespace {

OutcomeRow replaced(const OutcomeRow& stored, const Outcome& outcome) {
  OutcomeRow row{.id = stored.id, .outcome = outcome, .judged = stored.judged};
  if (!outcome.resources) row.outcome.resources = stored.outcome.resources;
  if (!outcome.cost) row.outcome.cost = stored.outcome.cost;
  if (outcome.status != Status::Ok) {
    row.revoked = stored.outcome.status == Status::Ok ? measurement(stored.outcome) : stored.revoked;
  } else if (outcome.counters.empty()) {
    row.outcome.counters = stored.outcome.counters;
  }
  return row;
}

/// `outcome` may be a copy from before another process's final, whose times and verdict must stand.
OutcomeRow after_trial(const OutcomeRow& stored, const Outcome& outcome) {
  const Outcome& old = stored.outcome;
  if (outcome.status != Status::Ok || old.status != Status::Ok) return replaced(stored, outcome);
  const bool keeps_times = !old.final.empty() && old.final != outcome.final;
  OutcomeRow row = keeps_times ? stored : replaced(stored, outcome);
  if (row.outcome.counters.empty()) row.outcome.counters = outcome.counters;
  if (stored.judged > 0) row.outcome.beaten = old.beaten;
  return row;
}

/// `final_at` is set for a final's trials.
OutcomeRow save_outcome(const Database& database, const Outcome& outcome, std::optional<int64_t> final_at) {
  const std::optional<OutcomeRow> stored = find_outcome_row(database, outcome.key, outcome.answer.key);
  OutcomeRow row{.outcome = outcome};
  if (stored) {
    if (!stored->revoked.empty() && stored->revoked == measurement(outcome)) return *stored;
    row = final_at ? replaced(*stored, outcome) : after_trial(*stored, outcome);
  }
  if (final_at) {
    row.judged = std::max(*final_at, row.judged + 1);
  } else if (row.judged == 0 && (row.outcome.beaten || !row.outcome.final.empty())) {
    row.judged = 1;  // At some time before any that is known.
  }
  if (row != stored) write_outcome(database, row);
  return row;
}

void save_trials(const Database& database, const Problem& problem, std::span<const Trial> trials,
                 std::optional<int64_t> final_at) {
  if (trials.empty()) return;
  TrialRow row{.problem = save_problem(database, problem)};
  const std::string* source = nullptr;
  for (const Trial& trial : trials) {
    if (source == nullptr || *source != trial.source) row.source = save_source(database, trial.source);
    source = &trial.source;
    row.config = trial.config;
    row.code = trial.code;
    row.path = trial.path;
    row.compiler = trial.compiler;
    write_trial(database, row, save_outcome(database, trial.outcome, final_at));
  }
}

}  // namespace

void record_trials(const Database& database, const Problem& problem, std::span<const Trial> trials) {
  save_trials(database, problem, trials, std::nullopt);
}

void record_final(const Database& database, const Problem& problem, std::span<const Trial> finalists,
                  std::span<const std::string> left_out) {
  const int64_t now = now_us();
  std::set<std::string> answers;
  for (const Trial& trial : finalists) answers.insert(trial.outcome.answer.key);
  for (const std::string& answer : answers) {
    for (const std::string& key : left_out) {
      Statement(database, "UPDATE outcomes SET beaten = 1, judged = max(?, judged + 1) WHERE (key, answer) = (?, ?)",
                now, key, answer)
          .step();
    }
  }
  save_trials(database, problem, finalists, now);
}

void record_dispute(const Database& database, const Problem& problem, const std::string& answer, bool disputed) {
  const auto id = find_problem(database, problem);
  if (!id || (!disputed && !is_disputed(database, *id, answer))) return;
  // A run that merely leaves the dissenters out settles nothing.
  const bool stands = disputed || first_integer({database, R"sql(
    SELECT total(status = 'wrong') >= total(status = 'ok')
    FROM trials JOIN outcomes ON outcomes.id = trials.outcome WHERE (problem, trials.answer) = (?, ?))sql",
                                                 *id, answer}) == 1;
  write_dispute(database, *id, answer, stands);
}

}  // namespace tw::results

#include "results/winners.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "results/outcome_rows.h"

namespace tw::results {
namespace {

/// When a trial was made, and then its id.
using Moment = std::pair<std::string, int64_t>;

/// The best trial of a series.
struct Leader {
  Trial trial;
  int64_t source = 0;
};

std::optional<Leader> leader_of(const Database& database, int64_t series) {
  Statement row(database, R"sql(
    SELECT config, code, path, compiler, outcome, source
    FROM trials INDEXED BY trials_by_rank CROSS JOIN outcomes AS own ON own.id = trials.outcome
    WHERE series = ? AND rank_us IS NOT NULL AND NOT disputed AND NOT EXISTS (
      SELECT 1 FROM outcomes AS other JOIN trials AS failed ON failed.outcome = other.id
      WHERE other.key = own.key AND other.status = 'wrong' AND NOT failed.disputed)
    ORDER BY rank_beaten, rank_us, config LIMIT 1)sql",
                series);
  if (!row.step()) return std::nullopt;
  Statement source(database, "SELECT text FROM sources WHERE id = ?", row.integer(5));
  Outcome outcome = read_outcome(database, row.integer(4)).outcome;
  if (!source.step() || outcome.rounds_us.empty()) throw database.damaged("a trial lacks its source or its samples");
  return Leader{{row.text(0), row.text(1), row.text(2), source.text(0), row.text(3), std::move(outcome)},
                row.integer(5)};
}

Moment last_trial_of(const Database& database, int64_t series) {
  Statement row(
      database,
      "SELECT created, id FROM trials WHERE series = ? AND NOT disputed ORDER BY created DESC, id DESC LIMIT 1",
      series);
  return row.step() ? Moment(row.text(0), row.integer(1)) : Moment();
}

}  // namespace

std::vector<Trial> read_winners(const Database& database, int64_t problem, const SourceChoice& sources) {
  Statement series(database, R"sql(
    SELECT id FROM series WHERE problem = ?1 AND answer <> '' AND source IN (
      SELECT source FROM (SELECT source FROM series WHERE problem = ?1 ORDER BY id DESC LIMIT ?2)
      UNION SELECT id FROM sources WHERE ?3 AND text = ?4))sql",
                   problem, sources.latest, int64_t{sources.text.has_value()}, sources.text.value_or(""));
  std::vector<Leader> leaders;
  std::map<std::string, Moment> last_used;
  while (series.step()) {
    std::optional<Leader> leader = leader_of(database, series.integer(0));
    if (!leader) continue;
    Moment& last = last_used[leader->trial.outcome.answer.key];
    last = std::max(last, last_trial_of(database, series.integer(0)));
    leaders.push_back(std::move(*leader));
  }

  // The moments trade places, as the later answer goes first.
  const auto order = [&](const Leader& own, const Leader& other) {
    const Outcome& outcome = own.trial.outcome;
    return std::tuple(outcome.answer.basis == kSelfConsistent, last_used.at(other.trial.outcome.answer.key),
                      outcome.timing, outcome.beaten, time_us(outcome), own.trial.config, own.trial.compiler);
  };
  std::ranges::stable_sort(leaders, [&](const Leader& a, const Leader& b) { return order(a, b) < order(b, a); });
  std::vector<Trial> winners;
  std::set<std::tuple<int64_t, std::string, std::string>> decided;
  for (auto& [trial, source] : leaders) {
    if (decided.emplace(source, trial.compiler, trial.outcome.timing).second) winners.push_back(std::move(trial));
  }
  return winners;
}

}  // namespace tw::results

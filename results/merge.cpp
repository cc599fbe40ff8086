#include "results/merge.h"

#include <tuple>
#include <unordered_map>

#include "results/evidence_rows.h"
#include "results/trial_rows.h"

namespace tw::results {
namespace {

/// That a program was ever wrong outweighs all else. Another failure may have been the machine's.
int weight(Status status) {
  if (status == Status::Wrong) return 2;
  return status == Status::Ok ? 1 : 0;
}

/// The last final decides; with none, the less lucky time. The rest only makes the choice the same in any order.
bool outweighs(const OutcomeRow& a, const OutcomeRow& b) {
  if (!a.revoked.empty() && a.revoked == measurement(b.outcome)) return true;
  if (!b.revoked.empty() && b.revoked == measurement(a.outcome)) return false;
  const auto order = [](const OutcomeRow& row) {
    const Outcome& outcome = row.outcome;
    const Cost cost = outcome.cost.value_or(Cost());
    return std::tuple(weight(outcome.status), row.judged, outcome.beaten, outcome.final, outcome.counters.size(),
                      time_us(outcome), outcome.rounds_us, outcome.status, outcome.message, row.revoked,
                      outcome.station, cost.run_seconds, cost.build_seconds);
  };
  return order(a) > order(b);
}

/// Which of two trials that cannot both stay is kept: the greater.
using Claim = std::tuple<int, std::string, std::string, std::string, std::string, std::string>;

class Merge {
 public:
  Merge(const Database& into, const Database& from, const Waiting& waiting)
      : into_(into), from_(from), waiting_(waiting) {}

  Merged run() && {
    require_sound_source();
    for (Statement rows(from_, "SELECT id, kernel, arguments, globals, device, threads FROM problems"); next(rows);) {
      problems_[rows.integer(0)] = save_problem(
          into_, {rows.text(1), rows.text(2), rows.text(3), rows.text(4), static_cast<int>(rows.integer(5))});
    }
    for (Statement rows(from_, "SELECT id, text FROM sources"); next(rows);) {
      sources_[rows.integer(0)] = save_source(into_, rows.text(1));
    }
    for (Statement rows(from_, "SELECT id FROM outcomes"); next(rows);) take_outcome(rows.integer(0));
    Statement trials(from_, R"sql(
      SELECT problem, config, code, path, source, compiler, created, outcome FROM trials ORDER BY id)sql");
    while (next(trials)) {
      take_trial({mapped(problems_, trials.integer(0)), trials.text(1), trials.text(2), trials.text(3),
                  mapped(sources_, trials.integer(4)), trials.text(5), trials.text(6)},
                 read_outcome(into_, mapped(outcomes_, trials.integer(7))));
    }
    for (Statement rows(from_, "SELECT DISTINCT problem, answer FROM trials WHERE disputed"); next(rows);) {
      write_dispute(into_, mapped(problems_, rows.integer(0)), rows.text(1), true);
    }
    for (Statement rows(from_, "SELECT key FROM converged"); next(rows);) {
      Statement(into_, "INSERT OR IGNORE INTO converged VALUES (?)", rows.text(0)).step();
    }
    merge_shared_evidence(into_, from_);
    for (const auto& [theirs, ours] : std::map(problems_.begin(), problems_.end())) {
      for (const Manifest& manifest : read_manifests(from_, theirs)) write_manifest(into_, ours, manifest, true);
      for (const Rematch& rematch : read_rematches(from_, theirs)) write_rematch(into_, ours, rematch);
      for (const Advice& advice : read_advice(from_, theirs)) write_advice(into_, ours, advice);
    }
    return merged_;
  }

 private:
  using Ids = std::unordered_map<int64_t, int64_t>;

  bool next(Statement& rows) const {
    if (waiting_.stopped()) throw StoreInterrupted(into_.path());
    return rows.step();
  }

  void require_sound_source() const {
    Statement check(from_, "PRAGMA quick_check(1)");
    if (!check.step() || check.text(0) == "ok") return;
    const std::string report = check.text(0);
    throw from_.damaged(report.substr(report.rfind('\n') + 1));
  }

  int64_t mapped(const Ids& ids, int64_t id) const {
    const auto found = ids.find(id);
    if (found == ids.end()) throw from_.damaged("a trial lacks its problem, its source or its outcome");
    return found->second;
  }

  void take_outcome(int64_t id) {
    OutcomeRow row = read_outcome(from_, id);
    const auto stored = find_outcome_row(into_, row.outcome.key, row.outcome.answer.key);
    row.id = stored ? stored->id : 0;
    if (!stored || outweighs(row, *stored)) {
      write_outcome(into_, row);
      if (stored) ++merged_.updated;
    }
    outcomes_[id] = row.id;
  }

  std::string source_text(int64_t id) const {
    Statement row(into_, "SELECT text FROM sources WHERE id = ?", id);
    return row.step() ? row.text(0) : "";
  }

  /// Its rivals are the trials that `write_trial` would replace.
  void take_trial(const TrialRow& trial, const OutcomeRow& row) {
    ++merged_.trials;
    const Outcome& outcome = row.outcome;
    bool is_new = true;
    {
      Statement rivals(into_, R"sql(
        SELECT code, status, created, key, source, compiler, path FROM trials JOIN outcomes ON outcomes.id = outcome
        WHERE (problem, config) = (?1, ?2)
          AND CASE WHEN code = ?3 THEN (trials.answer, method) = (?4, ?5) ELSE (source, compiler) = (?6, ?7) END)sql",
                       trial.problem, trial.config, trial.code, outcome.answer.key, outcome.timing, trial.source,
                       trial.compiler);
      while (rivals.step()) {
        if (rivals.text(0) != trial.code) {
          if (std::pair(rivals.text(2), rivals.text(0)) > std::pair(trial.created, trial.code)) return;
          continue;
        }
        is_new = false;
        const Claim own(weight(outcome.status), trial.created, outcome.key, trial.compiler, trial.path,
                        source_text(trial.source));
        if (own <= Claim(weight(read_status(into_, rivals.text(1))), rivals.text(2), rivals.text(3), rivals.text(5),
                         rivals.text(6), source_text(rivals.integer(4)))) {
          return;
        }
      }
    }
    write_trial(into_, trial, row);
    if (is_new) ++merged_.added;
  }

  const Database& into_;
  const Database& from_;
  const Waiting& waiting_;
  // From the ids in `from_` to those in `into_`.
  Ids problems_;
  Ids sources_;
  Ids outcomes_;
  Merged merged_;
};

}  // namespace

Merged merge_rows(const Database& into, const Database& from, const Waiting& waiting) {
  return Merge(into, from, waiting).run();
}

}  // namespace tw::results

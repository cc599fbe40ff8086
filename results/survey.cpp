#include "results/survey.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>

#include "results/evidence_rows.h"
#include "results/outcome_rows.h"
#include "results/winners.h"

namespace tw::results {
namespace {

/// What decides which campaign a trial is of.
struct Origin {
  std::string path;
  int64_t source = 0;
  std::string compiler;
  std::string method;  ///< Empty if it never ran.

  auto operator<=>(const Origin&) const = default;
};

struct PlacedLine {
  TrialLine line;
  const Origin* origin = nullptr;
  std::string answer;
  std::string final;
};

bool has_same_name(const std::string& path, const std::string& other) {
  return std::filesystem::path(path).filename() == std::filesystem::path(other).filename();
}

class Surveyor {
 public:
  Surveyor(const Database& database, int64_t id, const Problem& problem, Survey::Detail detail)
      : database_(database), id_(id), problem_(problem), detail_(detail) {}

  std::vector<Campaign> run() && {
    read_lines();
    for (Manifest& manifest : read_manifests(database_, id_)) add_unless_renamed(std::move(manifest));
    for (const bool has_run : {true, false}) {
      std::set<const Origin*> seen;
      for (const PlacedLine& placed : std::views::reverse(lines_)) {
        const Origin& origin = *placed.origin;
        if (origin.method.empty() == has_run || !seen.insert(&origin).second || home_of(origin)) continue;
        add_unless_renamed({origin.path, origin.compiler, origin.method, {}, {}, {}, {text_of(origin.source)}});
      }
    }
    const std::vector<Trial> winners = read_winners(database_, id_, {});
    const std::vector<Rematch> rematches = read_rematches(database_, id_);
    for (Campaign& campaign : campaigns_) {
      campaign.peaks = read_peaks(database_, problem_.device, problem_.threads);
      crown(campaign, winners, rematches);
    }
    deal_lines();
    return std::move(campaigns_);
  }

 private:
  void read_lines() {
    Statement rows(database_, R"sql(
      SELECT path, source, compiler, method, trials.answer, final, config, created, disputed, outcomes.id, status, reason,
             CASE WHEN ?2 THEN message END, rank_us, spread, build_seconds, run_seconds, registers
      FROM trials CROSS JOIN outcomes ON outcomes.id = trials.outcome LEFT JOIN costs ON costs.outcome = outcomes.id
      LEFT JOIN resources ON resources.outcome = outcomes.id WHERE problem = ?1 ORDER BY created, trials.id)sql",
                   id_, int64_t{detail_ != Survey::Detail::Winners});
    while (rows.step()) {
      TrialLine line{.config = rows.text(6),
                     .created = rows.text(7),
                     .disputed = rows.integer(8) != 0,
                     .outcome = rows.integer(9),
                     .status = read_status(database_, rows.text(10)),
                     .reason = rows.text(11),
                     .message = rows.text(12),
                     .time_us = rows.real(13),
                     .spread = rows.real(14),
                     .registers = rows.real(17)};
      if (const auto build_seconds = rows.real(15)) line.cost = {*build_seconds, rows.real(16).value_or(0)};
      if (detail_ == Survey::Detail::Samples && line.time_us) {
        const Outcome outcome = read_outcome(database_, line.outcome).outcome;
        for (const auto& round : outcome.rounds_us)
          line.samples_us.insert(line.samples_us.end(), round.begin(), round.end());
      }
      const Origin& origin = *origins_.insert({rows.text(0), rows.integer(1), rows.text(2), rows.text(3)}).first;
      lines_.push_back({std::move(line), &origin, rows.text(4), rows.text(5)});
    }
  }

  const std::string& text_of(int64_t source) {
    const auto [known, is_new] = texts_.try_emplace(source);
    if (!is_new) return known->second;
    Statement row(database_, "SELECT text FROM sources WHERE id = ?", source);
    if (!row.step()) throw database_.damaged("a trial lacks its source");
    return known->second = row.text(0);
  }

  static bool has_source(const Manifest& manifest, const std::string& text) {
    return std::ranges::count(manifest.sources, text) > 0;
  }

  /// A later campaign of the same text, from a file of another name, has this one's trials.
  void add_unless_renamed(Manifest manifest) {
    for (const Campaign& later : campaigns_) {
      const auto is_shared = [&](const std::string& text) { return !text.empty() && has_source(later.manifest, text); };
      if (later.manifest.timing == manifest.timing && std::ranges::any_of(manifest.sources, is_shared)) return;
    }
    campaigns_.push_back({.problem = problem_, .manifest = std::move(manifest)});
  }

  bool is_current(const Origin& origin, const Manifest& manifest) {
    return origin.compiler == manifest.compiler && has_source(manifest, text_of(origin.source)) &&
           (origin.method.empty() || origin.method == manifest.timing);
  }

  std::optional<size_t> home_of(const Origin& origin) {
    std::optional<size_t> by_name;
    for (size_t index = 0; index < campaigns_.size(); ++index) {
      const Manifest& manifest = campaigns_[index].manifest;
      if (is_current(origin, manifest)) return index;
      const bool is_alike = origin.method.empty() || origin.method == manifest.timing;
      if (!by_name && is_alike && has_same_name(origin.path, manifest.path)) by_name = index;
    }
    return by_name;
  }

  void crown(Campaign& campaign, const std::vector<Trial>& winners, const std::vector<Rematch>& rematches) const {
    const Manifest& manifest = campaign.manifest;
    const auto winner = std::ranges::find_if(winners, [&](const Trial& trial) {
      return trial.compiler == manifest.compiler && trial.outcome.timing == manifest.timing &&
             has_source(manifest, trial.source);
    });
    if (winner == winners.end()) return;
    campaign.winner = *winner;
    campaign.judged_us = find_outcome_row(database_, winner->outcome.key, winner->outcome.answer.key).value().judged;
    campaign.listing = read_listing(database_, winner->code);
    for (const Rematch& rematch : rematches) {
      if (rematch.code == winner->code && rematch.timing == manifest.timing) campaign.rematch = rematch;
    }
    for (const Advice& advice : read_advice(database_, id_)) {
      if (advice.code == winner->code && advice.timing == manifest.timing) campaign.advice = advice;
    }
    std::set<int64_t> met;
    for (const PlacedLine& placed : lines_) {
      const TrialLine& line = placed.line;
      if (placed.final.empty() || placed.final != winner->outcome.final || !line.time_us) continue;
      if (placed.answer != winner->outcome.answer.key || !met.insert(line.outcome).second) continue;
      Outcome outcome = read_outcome(database_, line.outcome).outcome;
      if (outcome.key != winner->outcome.key) campaign.rivals.push_back({.config = line.config, .outcome = outcome});
    }
  }

  void deal_lines() {
    std::map<const Origin*, std::pair<size_t, bool>> homes;
    for (const Origin& origin : origins_) {
      const size_t home = home_of(origin).value_or(0);
      homes[&origin] = {home, is_current(origin, campaigns_.at(home).manifest)};
    }
    std::vector<std::string> answers(campaigns_.size());
    for (const PlacedLine& placed : lines_) {
      const auto [home, current] = homes.at(placed.origin);
      const std::optional<Trial>& winner = campaigns_[home].winner;
      if (current && !placed.answer.empty()) answers[home] = winner ? winner->outcome.answer.key : placed.answer;
    }
    if (detail_ == Survey::Detail::Winners) return;
    for (PlacedLine& placed : lines_) {
      const auto [home, current] = homes.at(placed.origin);
      placed.line.current = current && (placed.answer.empty() || placed.answer == answers[home]);
      campaigns_[home].trials.push_back(std::move(placed.line));
    }
  }

  const Database& database_;
  int64_t id_;
  const Problem& problem_;
  Survey::Detail detail_;
  std::set<Origin> origins_;
  std::vector<PlacedLine> lines_;
  std::map<int64_t, std::string> texts_;
  std::vector<Campaign> campaigns_;
};

}  // namespace

std::vector<Campaign> read_campaigns(const Database& database, const Survey& survey) {
  database.execute("PRAGMA cache_size = -65536");  // In KiB. Trials are read in no order of their pages.
  std::vector<Campaign> campaigns;
  Statement rows(database, "SELECT id, kernel, arguments, globals, device, threads FROM problems ORDER BY id");
  while (rows.step()) {
    const Problem problem{rows.text(1), rows.text(2), rows.text(3), rows.text(4), static_cast<int>(rows.integer(5))};
    if (survey.wanted && !survey.wanted(problem)) continue;
    std::ranges::move(Surveyor(database, rows.integer(0), problem, survey.detail).run(), std::back_inserter(campaigns));
  }
  return campaigns;
}

}  // namespace tw::results

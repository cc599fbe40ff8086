#include "tuner/search/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace tw::tuner::search {
namespace {

constexpr uint64_t kOpeningTrials = 8;
constexpr size_t kOpeningPriors = 3;
constexpr size_t kOpeningChoices = 32;
constexpr size_t kMostAvoided = 64;

// The candidates for one proposal.
constexpr size_t kRandomCandidates = 96;
constexpr size_t kLeaders = 4;
constexpr size_t kNearEachLeader = 16;
constexpr size_t kClimbs = 2;
constexpr size_t kClimbers = 2;
constexpr size_t kRunnersUp = 32;
constexpr size_t kFeaturesAsked = 12;
constexpr size_t kMostRefusals = size_t{1} << 16;

// What is believed of the priors together, before any trial.
constexpr Column kPriorColumn = {.weight = 0.1F, .slope = 3, .slope_variance = 6};
constexpr float kUsualPriorSpeed = 0.75F;
constexpr double kWarmDoubt = 2;

// The stopping rule.
constexpr ptrdiff_t kPatience = 40;
constexpr uint64_t kMostPatience = 200;
constexpr double kNearBest = 1.01;
constexpr double kSmallGain = 0.002;
constexpr double kGainFading = 0.7;

bool costs_a_trial(const Trial& trial) { return trial.outcome.kind != Observation::Kind::Rejected; }

void extend(std::vector<uint64_t>& configs, const std::vector<uint64_t>& more) {
  configs.insert(configs.end(), more.begin(), more.end());
}

double distance_to_nearest(const Points& point, const Points& others, const std::vector<Column>& columns) {
  float nearest = others.empty() ? 0 : INFINITY;
  for (size_t start = 0; start < others.size(); start += point.size()) {
    float squares = 0;
    for (size_t at = 0; at < point.size(); ++at) {
      const float difference = point[at] - others[start + at];
      squares += columns[at].weight * std::min(1.F, difference * difference);
    }
    nearest = std::min(nearest, squares);
  }
  return std::sqrt(nearest);
}

}  // namespace

Search::Search(const Dimensions& dimensions, uint64_t seed, const Guidance& guidance)
    : grid_(dimensions),
      domain_(grid_, guidance, seed),
      encoding_(grid_),
      experience_(gather_experience(guidance.priors, grid_, encoding_)),
      ask_features_(guidance.features),
      budget_(guidance.budget),
      speeds_(columns(), encoder(false), experience_.empty()),
      failures_(columns(), encoder(false)) {}

std::vector<Column> Search::columns() const {
  std::vector<Column> columns = encoding_.columns();
  double total = 0;
  for (const Experience& earlier : experience_) total += earlier.closeness();
  for (const Experience& earlier : experience_) {
    const auto share = static_cast<float>(earlier.closeness() / total);
    columns.push_back({.weight = kPriorColumn.weight * share,
                       .slope = kPriorColumn.slope * share,
                       .slope_variance = kPriorColumn.slope_variance * share});
  }
  return columns;
}

Encoder Search::encoder(bool with_features) {
  return [this, with_features](const std::vector<uint64_t>& configs) {
    std::vector<std::vector<float>> speeds;
    speeds.reserve(experience_.size());
    for (Experience& earlier : experience_) speeds.push_back(earlier.speeds(configs));
    Points points;
    for (size_t at = 0; at < configs.size(); ++at) {
      encoding_.append(grid_.levels(configs[at]), points);
      for (const std::vector<float>& earlier : speeds) points.push_back(earlier[at] - kUsualPriorSpeed);
      if (with_features) features_.append(configs[at], points);
    }
    return points;
  };
}

void Search::observe(uint64_t config, Observation outcome) {
  if (config >= grid_.size()) return;
  Trial trial{config, outcome};
  if (trial.has_time() && !(outcome.time > 0 && std::isfinite(outcome.time)))
    trial.outcome = {Observation::Kind::Failed};
  taken_.insert(config);
  std::erase(pending_, config);
  const auto [place, is_first] = trial_of_.emplace(config, trials_.size());
  (is_first ? trials_.emplace_back() : trials_[place->second]) = trial;
}

size_t Search::spent() const { return pending_.size() + std::ranges::count_if(trials_, costs_a_trial); }

/// Priors lead straight to good configs, which leaves the model sure of a space that it has hardly seen.
double Search::doubt() const { return experience_.empty() || spent() < kOpeningTrials ? 1 : kWarmDoubt; }

std::vector<uint64_t> Search::fastest(size_t count) const {
  std::vector<std::pair<double, uint64_t>> timed;
  for (const Trial& trial : trials_) {
    if (trial.has_time()) timed.emplace_back(trial.outcome.time, trial.config);
  }
  std::ranges::sort(timed);
  std::vector<uint64_t> configs;
  for (size_t at = 0; at < std::min(count, timed.size()); ++at) configs.push_back(timed[at].second);
  return configs;
}

bool Search::converged() const {
  const std::vector<uint64_t> leader = fastest(1);
  if (leader.empty() || recent_gain_ > kSmallGain) return false;
  const double near_best = trials_[trial_of_.at(leader.front())].outcome.time * kNearBest;
  const auto first_near = std::ranges::find_if(
      trials_, [&](const Trial& trial) { return trial.has_time() && trial.outcome.time <= near_best; });
  const auto before = std::count_if(trials_.begin(), first_near, costs_a_trial);
  const auto since = std::count_if(first_near, trials_.end(), costs_a_trial);
  // Who gives a budget is ready to spend it, and late gains are common.
  const auto granted = static_cast<std::ptrdiff_t>(std::min(budget_.value_or(0), kMostPatience));
  return since > std::max({kPatience, before, granted});
}

/// Asks for the features of a config that has none yet, and takes a refusal as a rejection.
bool Search::passes_features(uint64_t config) {
  if (!ask_features_ || features_.has(config)) return true;
  std::optional<std::vector<double>> values = ask_features_(grid_.config(config));
  if (!values && is_new(config)) {
    observe(config, {Observation::Kind::Rejected});
    return false;
  }
  features_.add(config, std::move(values).value_or(std::vector<double>()));
  return true;
}

std::optional<uint64_t> Search::first_passing(const Ranking& ranking) {
  for (const Candidate& candidate : ranking) {
    if (!is_new(candidate.config)) continue;
    if (passes_features(candidate.config)) return candidate.config;
    if (domain_.stopped()) break;
  }
  return std::nullopt;
}

std::optional<uint64_t> Search::propose() {
  std::optional<uint64_t> config = choose();
  for (size_t left = kMostRefusals; !config && left > 0; --left) {
    const std::optional<uint64_t> found = domain_.hunt([&](uint64_t other) { return is_new(other); });
    if (!found) break;
    if (passes_features(*found)) config = found;
  }
  gave_up_ = !config && !domain_.swept();
  if (!config) return std::nullopt;
  taken_.insert(*config);
  pending_.push_back(*config);
  return config;
}

std::optional<uint64_t> Search::choose() {
  const bool has_no_time = std::ranges::none_of(trials_, &Trial::has_time);
  if (!experience_.empty() && (has_no_time || spent() <= std::min(experience_.size(), kOpeningPriors))) {
    if (const std::optional<uint64_t> config = opening_from_priors()) return config;
  }
  const uint64_t opening = experience_.empty() ? std::min(kOpeningTrials, budget_.value_or(UINT64_MAX) / 2) : 0;
  return has_no_time || spent() < opening ? opening_spread_out() : most_promising();
}

/// First what the priors like best together, and then what each does.
std::optional<uint64_t> Search::opening_from_priors() {
  constexpr double kFavour = 10;
  if (!prior_winners_) {
    std::vector<uint64_t> legal;
    for (const Experience& earlier : experience_) {
      for (const Levels& winner : earlier.winners()) {
        if (const std::optional<uint64_t> config = domain_.repair(winner)) legal.push_back(*config);
      }
    }
    prior_winners_ = std::move(legal);
  }
  Ranking ranking;
  for (const uint64_t config : *prior_winners_) ranking.push_back({config});
  const size_t turn = spent() % (experience_.size() + 1);
  for (size_t prior = 0; prior < experience_.size(); ++prior) {
    const double say = experience_[prior].closeness() * (prior + 1 == turn ? kFavour : 1);
    const std::vector<float> speeds = experience_[prior].speeds(*prior_winners_);
    for (size_t at = 0; at < speeds.size(); ++at) ranking[at].worth += say * speeds[at];
  }
  std::ranges::stable_sort(ranking, std::greater(), &Candidate::worth);
  return first_passing(ranking);
}

/// Of a few random configs, one that is far from those tried and that the encoding's trends favour.
std::optional<uint64_t> Search::opening_spread_out() {
  const std::vector<Column>& columns = encoding_.columns();
  Points tried;
  for (const uint64_t config : pending_) encoding_.append(grid_.levels(config), tried);
  for (size_t at = trials_.size() - std::min(trials_.size(), kMostAvoided); at < trials_.size(); ++at) {
    encoding_.append(grid_.levels(trials_[at].config), tried);
  }
  Ranking ranking;
  for (const uint64_t config : domain_.sample(kOpeningChoices)) {
    Points point;
    encoding_.append(grid_.levels(config), point);
    double worth = distance_to_nearest(point, tried, columns);
    for (size_t at = 0; at < point.size(); ++at) worth += columns[at].slope * point[at];
    ranking.push_back({config, worth});
  }
  std::ranges::stable_sort(ranking, std::greater(), &Candidate::worth);
  return first_passing(ranking);
}

/// Adds those of the configs that are neither taken nor ranked.
void Search::rank(const std::vector<uint64_t>& configs, const SpeedModel& model, Ranking& ranking) const {
  std::unordered_set<uint64_t> ranked;
  for (const Candidate& candidate : ranking) ranked.insert(candidate.config);
  std::vector<uint64_t> fresh;
  for (const uint64_t config : configs) {
    if (is_new(config) && ranked.insert(config).second) fresh.push_back(config);
  }
  const std::vector<double> gains = model.gains(fresh, doubt());
  const std::vector<double> chances = failures_.chances(fresh);
  for (size_t at = 0; at < fresh.size(); ++at) ranking.push_back({fresh[at], gains[at] * chances[at]});
  std::ranges::stable_sort(ranking, std::greater(), &Candidate::worth);
}

Search::Ranking Search::candidates() {
  std::vector<uint64_t> configs = domain_.sample(kRandomCandidates);
  extend(configs, runners_up_);
  if (prior_winners_) extend(configs, *prior_winners_);
  for (const uint64_t leader : fastest(kLeaders)) {
    extend(configs, domain_.neighbours(leader));
    extend(configs, domain_.nearby(leader, kNearEachLeader));
  }
  Ranking ranking;
  rank(configs, speeds_, ranking);
  std::unordered_set<uint64_t> climbed;
  for (size_t climb = 0; climb < kClimbs; ++climb) {
    configs.clear();
    for (size_t at = 0; at < std::min(kClimbers, ranking.size()); ++at) {
      if (climbed.insert(ranking[at].config).second) extend(configs, domain_.neighbours(ranking[at].config));
    }
    rank(configs, speeds_, ranking);
  }
  runners_up_.clear();
  for (size_t at = 0; at < std::min(kRunnersUp, ranking.size()); ++at) runners_up_.push_back(ranking[at].config);
  return ranking;
}

std::optional<uint64_t> Search::most_promising() {
  speeds_.learn(trials_, pending_);
  failures_.learn(trials_);
  Ranking ranking = candidates();
  if (ask_features_) {
    if (Ranking informed = reranked_by_features(ranking); !informed.empty()) ranking = std::move(informed);
  }
  recent_gain_ = std::max(recent_gain_ * kGainFading, ranking.empty() ? 0 : ranking.front().worth);
  return first_passing(ranking);
}

/// Features are costly, so that a second model, which sees them too, judges only a few of the first one's candidates:
/// those whose features are known, the leading ones, and some from further down, which the features may redeem.
Search::Ranking Search::reranked_by_features(const Ranking& ranking) {
  for (size_t asked = 0, at = 0; asked < kFeaturesAsked && at < ranking.size() && !domain_.stopped(); ++at) {
    if (features_.has(ranking[at].config)) continue;
    passes_features(ranking[at].config);
    if (++asked >= kFeaturesAsked / 2) at += domain_.below(at + 1);
  }
  std::vector<uint64_t> configs;
  for (const Candidate& candidate : ranking) {
    if (features_.has(candidate.config)) configs.push_back(candidate.config);
  }
  for (const uint64_t config : fastest(trials_.size())) passes_features(config);

  if (features_.rescale()) {
    std::vector<Column> all = columns();
    for (const Column& column : features_.columns()) all.push_back(column);
    speeds_by_features_.emplace(all, encoder(true), experience_.empty());
  }
  speeds_by_features_->learn(trials_, pending_);
  Ranking informed;
  rank(configs, *speeds_by_features_, informed);
  return informed;
}

}  // namespace tw::tuner::search

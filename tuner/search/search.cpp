#include "tuner/search/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tw::tuner::search {
namespace {

constexpr size_t kMostRefusals = size_t{1} << 16;
constexpr size_t kFeaturesAsked = 12;  // For one proposal.
constexpr size_t kMostAvoided = 64;

bool costs_a_trial(const Trial& trial) { return trial.outcome.kind != Observation::Kind::Rejected; }

void extend(std::vector<uint64_t>& configs, const std::vector<uint64_t>& more) {
  configs.insert(configs.end(), more.begin(), more.end());
}

}  // namespace

Search::Search(const Dimensions& dimensions, uint64_t seed, const Guidance& guidance)
    : grid_(dimensions),
      domain_(grid_, guidance, seed),
      encoding_(grid_),
      experience_(gather_experience(guidance.priors, grid_, encoding_)),
      ask_features_(guidance.features),
      budget_(guidance.budget),
      speeds_(columns(), encoder(false)),
      failures_(columns(), encoder(false)) {}

std::vector<Column> Search::columns() const {
  std::vector<Column> columns = encoding_.columns();
  double total = 0;
  for (const Experience& earlier : experience_) total += earlier.closeness();
  for (const Experience& earlier : experience_) {
    const auto share = static_cast<float>(earlier.closeness() / total);
    columns.push_back({.weight = float((1) * share), .slope = float((3) * share), .slope_variance = float((6) * share)});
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
      for (const std::vector<float>& earlier : speeds) points.push_back(earlier[at] - (0.75));
      if (with_features) features_.append(configs[at], points);
    }
    return points;
  };
}

void Search::observe(uint64_t config, Observation outcome) {
  if (config >= grid_.size()) return;
  Trial trial{config, outcome};
  if (trial.has_time() && !(outcome.time > 0 && std::isfinite(outcome.time))) trial.outcome = {Observation::Kind::Failed};
  taken_.insert(config);
  std::erase(pending_, config);
  const auto [place, is_first] = trial_of_.emplace(config, trials_.size());
  (is_first ? trials_.emplace_back() : trials_[place->second]) = trial;
}

size_t Search::spent() const { return pending_.size() + std::ranges::count_if(trials_, costs_a_trial); }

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
  if (leader.empty() || recent_gain_ > (0.002)) return false;
  const double near_best = trials_[trial_of_.at(leader.front())].outcome.time * (1 + 0.01);
  const auto first_near =
      std::ranges::find_if(trials_, [&](const Trial& trial) { return trial.has_time() && trial.outcome.time <= near_best; });
  const auto before = std::count_if(trials_.begin(), first_near, costs_a_trial);
  const auto since = std::count_if(first_near, trials_.end(), costs_a_trial);
  return since > std::max<ptrdiff_t>((40), before);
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
  if (!experience_.empty()) {
    if (prior_winners_.empty()) {
      for (const Experience& earlier : experience_) for (const Levels& l : earlier.winners()) if (auto c = domain_.repair(l)) prior_winners_.push_back(*c);
    }
    if (spent() < 1 + std::min<size_t>(experience_.size(), (3)) || fastest(1).empty()) {
      if (auto config = opening_from_priors()) return config;
    }
  }
  if (fastest(1).empty() || (experience_.empty() && spent() < std::min<uint64_t>((8), budget_.value_or(UINT64_MAX) / 2))) return opening_spread_out();
  return most_promising();
}

std::optional<uint64_t> Search::opening_from_priors() {
  Ranking ranking;
  for (const uint64_t config : prior_winners_) ranking.push_back({config});
  const size_t favoured = spent() % (experience_.size() + 1);
  for (size_t e = 0; e < experience_.size(); ++e) {
    const std::vector<float> speeds = experience_[e].speeds(prior_winners_);
    for (size_t at = 0; at < speeds.size(); ++at) ranking[at].worth += speeds[at] * experience_[e].closeness() * (e + 1 == favoured ? (10) : 1);
  }
  std::ranges::stable_sort(ranking, std::greater(), &Candidate::worth);
  return first_passing(ranking);
}

std::optional<uint64_t> Search::opening_spread_out() {
  const std::vector<uint64_t> configs = domain_.sample((32));
  const std::vector<Column>& columns = encoding_.columns();
  Points tried;
  for (const uint64_t config : pending_) encoding_.append(grid_.levels(config), tried);
  for (size_t at = trials_.size() - std::min(trials_.size(), kMostAvoided); at < trials_.size(); ++at) {
    encoding_.append(grid_.levels(trials_[at].config), tried);
  }
  Ranking ranking;
  for (const uint64_t config : configs) {
    Points point;
    encoding_.append(grid_.levels(config), point);
    double nearest = 1e3, trend = 0;
    for (size_t start = 0; start < tried.size(); start += point.size()) {
      double distance = 0;
      for (size_t at = 0; at < point.size(); ++at) distance += columns[at].weight * std::min(1.F, (point[at] - tried[start + at]) * (point[at] - tried[start + at]));
      nearest = std::min(nearest, distance);
    }
    for (size_t at = 0; at < point.size(); ++at) trend += columns[at].slope * point[at];
    ranking.push_back({config, (1) * std::sqrt(nearest) + (1) * trend});
  }
  std::ranges::stable_sort(ranking, std::greater(), &Candidate::worth);
  return first_passing(ranking);
}

void Search::rank(std::vector<uint64_t> configs, Ranking& ranking) {
  std::unordered_set<uint64_t> ranked;
  for (const Candidate& candidate : ranking) ranked.insert(candidate.config);
  std::erase_if(configs, [&](uint64_t config) { return !is_new(config) || !ranked.insert(config).second; });
  const std::vector<double> gains = speeds_.gains(configs);
  const std::vector<double> chances = failures_.chances(configs);
  for (size_t at = 0; at < configs.size(); ++at) ranking.push_back({configs[at], gains[at] * chances[at]});
  std::ranges::stable_sort(ranking, std::greater(), &Candidate::worth);
}

std::optional<uint64_t> Search::most_promising() {
  speeds_.learn(trials_, pending_);
  failures_.learn(trials_);
  const std::vector<uint64_t> leaders = fastest((4));
  Ranking ranking;
  ++turn_;
  speeds_.boost = (1);

  if ((0) > 0 && turn_ == 0 && spent() >= (15)) {
    speeds_.boost = (1);
    for (size_t at = 0; at < leaders.size() && ranking.empty(); ++at) rank(domain_.neighbours(leaders[at]), ranking);
    if (const auto config = first_passing(ranking)) return config;
  }
  std::vector<uint64_t> configs = domain_.sample((96));
  extend(configs, runners_up_);
  extend(configs, prior_winners_);
  for (const uint64_t leader : leaders) {
    extend(configs, domain_.neighbours(leader));
    extend(configs, domain_.nearby(leader, 16));
  }
  rank(std::move(configs), ranking);
  std::unordered_set<uint64_t> climbed;
  for (int round = 0; round < (2); ++round) {
    std::vector<uint64_t> more;
    for (size_t at = 0; at < std::min<size_t>(2, ranking.size()); ++at) {
      if (climbed.insert(ranking[at].config).second) extend(more, domain_.neighbours(ranking[at].config));
    }
    rank(std::move(more), ranking);
  }
  runners_up_.clear();
  for (size_t at = 0; at < std::min<size_t>(32, ranking.size()); ++at) runners_up_.push_back(ranking[at].config);
  if (ask_features_) {
    if (Ranking informed = reranked_by_features(ranking); !informed.empty()) ranking = std::move(informed);
  }
  recent_gain_ = std::max(recent_gain_ * (0.7), ranking.empty() ? 0 : ranking.front().worth);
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
    speeds_by_features_.emplace(all, encoder(true));
  }
  speeds_by_features_->learn(trials_, pending_);
  const std::vector<double> gains = speeds_by_features_->gains(configs);
  Ranking informed;
  for (size_t at = 0; at < configs.size(); ++at) informed.push_back({configs[at], gains[at]});
  const std::vector<double> chances = failures_.chances(configs);
  for (size_t at = 0; at < configs.size(); ++at) informed[at].worth *= chances[at];
  std::ranges::stable_sort(informed, std::greater(), &Candidate::worth);
  return informed;
}

}  // namespace tw::tuner::search

#include "tuner/search.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "runner/sampling.h"
#include "tuner/features.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

using results::Status;

// With no budget, spaces up to these sizes are tried whole: one that the user wrote, and one that was derived.
constexpr int64_t kWrittenSpaceTriedWhole = 1000;
constexpr int64_t kDerivedSpaceTriedWhole = 32;

// When a search gives up on a space that yields nothing.
constexpr uint64_t kAlwaysWalked = 1'000'000;
constexpr uint64_t kRejectedInARow = 200'000;
constexpr int64_t kPrunedInARow = 2'000;
constexpr int64_t kTwinsInARow = 200;

constexpr size_t kRefusalsShown = 64;
constexpr double kShareForTheFinal = 0.1;

// A guided search hears results at least this many times within its budget, however many compilers there are.
constexpr int64_t kLeastBatches = 8;
constexpr int64_t kLeastTrialsOfAStation = 6;
constexpr int64_t kUsualBudget = 64;

// Priors know better configs than the kernel's defaults, so a smaller budget spends no trial on those.
constexpr int64_t kRoomForTheDefaults = 16;

uint64_t patience_for(const Space& space) {
  return space.size() <= kAlwaysWalked ? kAlwaysWalked + 1 : kRejectedInARow;
}

}  // namespace

std::string choose_strategy(const Plan& plan, bool timed) {
  const Budget& budget = plan.settings.budget;
  const int64_t whole = plan.derived && timed ? kDerivedSpaceTriedWhole : kWrittenSpaceTriedWhole;
  const bool covered = !budget.seconds && std::cmp_less_equal(plan.space.size(), budget.candidates.value_or(whole));
  const std::string chosen = plan.settings.strategy.value_or(covered ? "exhaustive" : "model");
  return is_guided(chosen) && !timed ? "random" : chosen;
}

int64_t useful_stations(const Plan& plan, bool timed) {
  const std::optional<int64_t>& budget = plan.settings.budget.candidates;
  const auto configs = static_cast<int64_t>(plan.space.size());
  if (!is_guided(choose_strategy(plan, timed))) return std::min(configs, budget.value_or(configs));
  return std::clamp<int64_t>(budget.value_or(kUsualBudget) / kLeastTrialsOfAStation, 1, configs);
}

Search::Search(const Plan& plan, const Target& target, const TuningOptions& options, std::string setting, Crew crew)
    : plan_(plan),
      target_(target),
      options_(options),
      setting_(std::move(setting)),
      crew_(crew),
      strategy_(choose_strategy(plan, options.timed)),
      budget_(plan.settings.budget.candidates.value_or(std::numeric_limits<int64_t>::max())) {}

void Search::start(WarmStart warm) {
  recalled_.assign(warm.recalled.begin(), warm.recalled.end());
  may_have_converged_ = !recalled_.empty();
  if (guided() && plan_.derived && (warm.priors.empty() || budget_ >= kRoomForTheDefaults)) {
    defaults_ = plan_.space.find(plan_.start);
    if (defaults_ && broken_rules(plan_, plan_.start) > 0) defaults_.reset();
  }
  Guidance guidance{.priors = std::move(warm.priors), .budget = plan_.settings.budget.candidates};
  if (guided()) guidance.features = [this](const Arguments& config) { return features(config); };
  order_.emplace(plan_, strategy_, patience_for(plan_.space), std::move(guidance));
}

/// The model passes over a config that the kernel refuses. Some are tried all the same, so that the summary says why.
std::optional<std::vector<double>> Search::features(const Arguments& config) {
  std::optional<std::vector<double>> found = features_of(plan_, target_, config);
  if (found || !refusals_are_free_ || refused_.size() == kRefusalsShown) return found;
  if (const std::optional<uint64_t> index = plan_.space.find(config)) refused_.insert(*index);
  return std::nullopt;
}

size_t Search::window() const {
  const int64_t compilers = crew_.compilers;
  const int64_t stations = crew_.stations;
  if (!guided() || !recalled_.empty()) return stations == 1 ? 2 * compilers : 2 * stations + compilers;
  const int64_t horizon = plan_.settings.budget.candidates.value_or(std::max(kUsualBudget, 2 * charged_));
  const int64_t batch = std::max(std::clamp<int64_t>(horizon / kLeastBatches, 1, compilers), stations);
  return crew_.shares_cores ? batch : 2 * batch;
}

bool Search::past(double share_of_seconds) const {
  const std::optional<double>& seconds = plan_.settings.budget.seconds;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return seconds && elapsed.count() >= *seconds * share_of_seconds;
}

bool Search::search_time_is_up() const { return past(options_.timed ? 1 - kShareForTheFinal : 1); }

std::vector<uint64_t> Search::propose(size_t most) {
  std::vector<uint64_t> batch;
  while (!ending_ && batch.size() < most && (batch.empty() || charged_ + std::ssize(batch) < budget_)) {
    options_.device.interruption.throw_if_requested();
    if (guided() && (recalled_.empty() || charged_ == budget_)) {
      // A result that is still to come may change the verdict.
      const bool waiting = observed_ < proposed_;
      if (may_have_converged_ && waiting) break;
      if (const std::optional<Ending> ending = guided_ending()) {
        if (waiting) break;
        if (ending == Ending::Converged && options_.store) options_.store->set_converged(converged_key());
        ending_ = ending;
        break;
      }
    }
    const std::optional<uint64_t> index = next();
    const bool gave_up = order_->gave_up() || (sweep_ && sweep_->gave_up());
    if (search_time_is_up() && (proposed_ > 0 || !index)) {
      ending_ = Ending::Seconds;
    } else if (!index && !gave_up) {
      ending_ = Ending::Complete;
    } else if (charged_ == budget_) {
      ending_ = Ending::Candidates;
    } else if (!index) {
      ending_ = Ending::Rejected;
    } else if (pruned_in_a_row_ >= kPrunedInARow && (guided() || std::cmp_less(budget_, plan_.space.size()))) {
      ending_ = Ending::Pruned;
    } else {
      batch.push_back(*index);
      ++proposed_;
    }
  }
  return batch;
}

std::optional<Ending> Search::guided_ending() {
  if (tried_.size() == plan_.space.size()) return Ending::Complete;
  if (charged_ == budget_) return Ending::Candidates;
  if (!best_us_) return std::nullopt;
  // The priors may have changed since, and with them the model's mind; the same command must still measure nothing.
  const bool converged_before =
      std::exchange(may_have_converged_, false) && options_.store->has_converged(converged_key());
  const bool converged = converged_before || twins_in_a_row_ >= kTwinsInARow || order_->strategy().converged();
  return converged ? std::optional(Ending::Converged) : std::nullopt;
}

std::optional<uint64_t> Search::next() {
  if (!recalled_.empty()) {
    const uint64_t index = recalled_.front();
    recalled_.pop_front();
    tried_.insert(index);
    return index;
  }
  may_have_converged_ = false;
  if (const auto index = std::exchange(defaults_, std::nullopt); index && tried_.insert(*index).second) return index;
  for (const uint64_t index : refused_) {
    if (refusals_are_free_ && tried_.insert(index).second) return index;
  }
  if (!sweep_) {
    const std::optional<uint64_t> index = next_untried(*order_);
    if (index || !guided() || order_->gave_up()) return index;
    sweep_.emplace(plan_, "random", patience_for(plan_.space));
  }
  return next_untried(*sweep_);
}

std::optional<uint64_t> Search::next_untried(Proposals& order) {
  const auto stop = [&] {
    options_.device.interruption.throw_if_requested();
    return search_time_is_up();
  };
  std::optional<uint64_t> index = order.next_index(stop);
  while (index && guided() && !tried_.insert(*index).second) index = order.next_index(stop);
  return index;
}

void Search::charge(Kind kind) {
  pruned_in_a_row_ = kind == Kind::Pruned ? pruned_in_a_row_ + 1 : 0;
  if (kind == Kind::Pruned) return;
  twins_in_a_row_ = kind == Kind::Twin ? twins_in_a_row_ + 1 : 0;
  if (kind == Kind::Distinct || !guided()) ++charged_;
}

void Search::observe(uint64_t index, const results::Outcome& outcome) {
  using Told = Observation::Kind;
  constexpr double kShortestUs = 1e-3;
  ++observed_;
  if (refused_.contains(index) && outcome.status != Status::Pruned) refusals_are_free_ = false;
  Observation observation{.kind = outcome.status == Status::Pruned ? Told::Rejected : Told::Failed};
  if (outcome.status == Status::Ok && !outcome.rounds_us.empty()) {
    // A final adds rounds later. Leaving them out lets a second run take the path of the first.
    const double time = std::max(*results::time_us({.rounds_us = {outcome.rounds_us.front()}}), kShortestUs);
    best_us_ = std::min(time, best_us_.value_or(time));
    observation = {.kind = time > runner::kClearLoss * *best_us_ ? Told::Rough : Told::Timed, .time = time};
  }
  order_->strategy().observe(index, observation);
}

std::string Search::converged_key() const {
  std::vector<std::string> parts = {setting_, plan_.reference ? plan_.reference->answer : "",
                                    std::to_string(plan_.settings.seed.value_or(0))};
  for (const std::vector<Arguments>& choices : plan_.space.dimensions()) {
    for (const Arguments& choice : choices) parts.push_back(describe(choice));
  }
  for (const Rule& rule : plan_.settings.where) parts.push_back(rule.expression.text());
  for (const uint64_t index : tried_) parts.push_back(std::to_string(index));
  return hash_of(parts);
}

}  // namespace tw::tuner

#include "tuner/final.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "tuner/finalists.h"
#include "tuner/identity.h"
#include "tuner/significance.h"

namespace tw::tuner {
namespace {

using results::Outcome;
using results::Status;

constexpr size_t kBuildsKept = 16;
constexpr size_t kLeastRounds = 5;
constexpr size_t kMostRounds = 40;

/// A final may take a third as long as its search did, unless the least rounds take longer.
std::chrono::milliseconds allowance_after(std::chrono::steady_clock::duration search) {
  using std::chrono::milliseconds;
  return std::clamp(duration_cast<milliseconds>(search) / 3, milliseconds(2500), milliseconds(20'000));
}

/// Whether the leader's standing against each of the others is known. Each has its first round, and the final's.
bool is_decided(const std::vector<Outcome>& outcomes) {
  const Outcome& leader = *std::ranges::min_element(outcomes, {}, [](const Outcome& one) { return time_us(one); });
  return std::ranges::all_of(outcomes, [&](const Outcome& other) {
    return compare_rounds(round_medians(leader), round_medians(other)).is_settled();
  });
}

/// With its first round alone, ready for those of a final on that station.
Outcome entered(Outcome outcome, const std::string& station) {
  outcome.rounds_us.resize(1);
  outcome.conditions.resize(1);
  outcome.station = station;
  outcome.final = "under way";
  outcome.beaten = false;
  return outcome;
}

}  // namespace

Final::Final(const Plan& plan, const runner::Device& device, Judge& judge, TuningResult& result, Listener& listener,
             Commit commit)
    : plan_(plan),
      device_(device),
      judge_(judge),
      board_(result.board),
      surroundings_(result.surroundings),
      listener_(listener),
      commit_(std::move(commit)) {}

void Final::offer(const Contender& contender) {
  const Outcome& outcome = contender.candidate.trial.outcome;
  if (!time_us(outcome)) return;
  contenders_.emplace(outcome.key, contender);
  if (contenders_.size() <= kBuildsKept) return;
  contenders_.erase(std::ranges::max_element(
      contenders_, {}, [](const auto& entry) { return *time_us(entry.second.candidate.trial.outcome); }));
}

void Final::run(const std::function<bool()>& has_time) {
  // Each time round, a finalist has failed and made room for another.
  for (std::vector<std::string> keys; !(keys = choose_finalists(board_)).empty();) {
    if (has_been_held(keys)) return conclude(std::string(board_.find(keys[0])->final), {});
    Field field = field_of(keys);
    if (field.empty()) return;
    if (build_champion()) field.push_back(&*champion_);
    listener_.on_stage(field.size() == 1 ? "timing the fastest again"
                                         : fmt::format("timing the fastest {} again", field.size()));
    if (race(field, has_time)) return;
  }
}

bool Final::has_been_held(const std::vector<std::string>& keys) const {
  const std::string& last = board_.find(keys[0])->final;
  return !last.empty() && std::ranges::all_of(keys, [&](const std::string& key) {
    return board_.find(key)->final == last && (!champion_ || board_.find(key)->beaten);
  });
}

bool Final::build_champion() {
  try {
    if (champion_ && !champion_->build.valid()) champion_->build = judge_.start_build(champion_->candidate);
    if (champion_) champion_->build.get();
  } catch (const runner::BuildFailure&) {
    champion_.reset();
  }
  return champion_.has_value();
}

/// With its outcome as the board has it, and maybe no build.
Contender& Final::contender_of(const std::string& key) {
  if (!contenders_.contains(key)) {
    contenders_.emplace(key, Contender{generate_candidate(plan_, device_, board_.config_of(key))});
  }
  Contender& contender = contenders_.at(key);
  contender.candidate.trial.outcome = *board_.find(key);
  return contender;
}

/// Empty if they cannot all be built.
Final::Field Final::field_of(const std::vector<std::string>& keys) {
  Field field;
  for (const std::string& key : keys) {
    Contender& contender = *field.emplace_back(&contender_of(key));
    if (!contender.candidate.compiled) return {};
    if (!contender.build.valid()) contender.build = judge_.start_build(contender.candidate);
  }
  try {
    for (const Contender* contender : field) contender->build.get();
  } catch (const runner::BuildFailure& failure) {
    listener_.on_warning(std::string("the finalists cannot run again, as the toolchain failed: ") + failure.what());
    return {};
  }
  return field;
}

/// False if a finalist failed.
bool Final::race(const Field& field, const std::function<bool()>& has_time) {
  const auto now = std::chrono::steady_clock::now();
  const auto deadline = now + allowance_after(now - search_start_);
  const auto goes_on = [&](const std::vector<Outcome>& outcomes, size_t rounds) {
    if (rounds < kLeastRounds) return true;
    return rounds < kMostRounds && has_time() && std::chrono::steady_clock::now() < deadline && !is_decided(outcomes);
  };
  std::vector<Outcome> outcomes;
  for (size_t rounds = 0; goes_on(outcomes, rounds); ++rounds) {
    std::vector<const Contender*> order(field.begin(), field.end());
    const auto shift = static_cast<ptrdiff_t>(rounds % field.size());
    std::ranges::rotate(order, order.begin() + shift);
    std::vector<Outcome> round = judge_.round(order);
    if (round.empty()) return true;
    std::ranges::rotate(round, round.end() - shift);

    // The others may have suffered from a failure, so theirs count only in a round without it.
    for (size_t index = 0; index < field.size(); ++index) {
      if (round[index].status == Status::Ok) continue;
      disqualify(*field[index], std::move(round[index]));
      return false;
    }
    if (outcomes.empty() || outcomes[0].station != round[0].station) {
      outcomes.clear();
      for (const Contender* contender : field) {
        outcomes.push_back(entered(contender->candidate.trial.outcome, round[0].station));
      }
      rounds = 0;
    }
    for (size_t index = 0; index < field.size(); ++index) {
      round[index].conditions.resize(1);
      surroundings_.add(round[index].station, round[index].conditions[0]);
      outcomes[index].rounds_us.push_back(round[index].rounds_us.at(0));
      outcomes[index].conditions.push_back(round[index].conditions[0]);
    }
  }

  std::vector<std::string> beaten;
  if (champion_) {
    const Outcome champion = std::move(outcomes.back());
    outcomes.pop_back();
    if (std::ranges::all_of(outcomes, [&](const Outcome& own) { return time_us(champion) <= time_us(own); })) {
      for (Outcome& own : outcomes) own.beaten = true;
      listener_.on_warning(fmt::format("`tune best` keeps {}, which an earlier run found: no finalist beat it",
                                       describe(champion_->candidate.config)));
    } else {
      beaten = {champion.key};
    }
    champion_.reset();
  }
  std::vector<std::string> parts;
  for (const Outcome& outcome : outcomes) {
    parts.push_back(fmt::format("{} {}", outcome.key, fmt::join(round_medians(outcome), " ")));
  }
  const std::string final = hash_of(parts);
  std::vector<std::string> keys;
  for (Outcome& outcome : outcomes) {
    outcome.final = final;
    board_.revise(outcome);
    keys.push_back(outcome.key);
  }
  conclude(final, keys, beaten);
  return true;
}

void Final::disqualify(Contender& contender, Outcome failure) {
  results::Trial& trial = contender.candidate.trial;
  failure.key = trial.outcome.key;
  failure.cost = trial.outcome.cost;
  trial.outcome = std::move(failure);
  commit_({trial}, {});
  if (champion_ && &contender == &*champion_) return champion_.reset();
  board_.revise(trial.outcome);
}

/// `changed` are the keys whose outcomes on the board are newer than the store's. `beaten` are not on the board.
void Final::conclude(const std::string& final, std::vector<std::string> changed, std::vector<std::string> beaten) {
  std::ranges::move(board_.crown(final), std::back_inserter(beaten));
  if (changed.empty() && beaten.empty()) return;
  if (changed.empty()) changed = {board_.finalists().at(0)};
  std::vector<results::Trial> trials;
  trials.reserve(changed.size());
  for (const std::string& key : changed) trials.push_back(contender_of(key).candidate.trial);
  commit_(trials, beaten);
}

void Final::count() {
  std::vector<std::string> keys = board_.finalists();
  std::erase_if(keys, [&](const std::string& key) { return !board_.find(key)->counters.empty(); });
  if (keys.empty()) return;
  listener_.on_stage("reading the finalists' counters");
  for (Contender* contender : field_of(keys)) {
    const std::optional<Outcome> counted = judge_.count(*contender);
    if (!counted) return;
    if (counted->status != Status::Ok) {
      disqualify(*contender, *counted);
      run([] { return false; });
      count();
      return;
    }
    if (counted->counters.empty()) {
      listener_.on_warning("no counters: " + counted->message);
      return;
    }
    results::Trial& trial = contender->candidate.trial;
    trial.outcome.counters = counted->counters;
    commit_({trial}, {});
    board_.revise(trial.outcome);
  }
}

}  // namespace tw::tuner

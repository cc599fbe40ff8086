#include "tuner/final.h"

#include <algorithm>

namespace tw::tuner {
namespace {

using results::Status;

constexpr size_t kFinalists = 5;
constexpr double kFinalistSlowdown = 1.25;
constexpr double kSlowestFinalUs = 250'000;
constexpr int kRoundsInAFinal = 4;
constexpr size_t kMaxFinals = 3;

}  // namespace

Final::Final(const Plan& plan, const runner::Device& device, Judge& judge, Scoreboard& board, Listener& listener)
    : plan_(plan), device_(device), judge_(judge), board_(board), listener_(listener) {}

void Final::offer(const Candidate& candidate, const Build& build) {
  if (!time_us(candidate.trial.outcome)) return;
  contenders_.emplace(candidate.trial.outcome.key, Contender{candidate, build});
  if (contenders_.size() <= kFinalists * kMaxFinals) return;
  contenders_.erase(std::ranges::max_element(
      contenders_, {}, [](const auto& entry) { return *time_us(entry.second.candidate.trial.outcome); }));
}

void Final::run(const std::function<bool()>& time_is_up, const std::function<void(const results::Trial&)>& record) {
  for (size_t final = 0; final < kMaxFinals && !time_is_up(); ++final) {
    const std::vector<Standing> chosen = finalists();
    if (chosen.empty()) return;
    listener_.on_stage("timing the fastest " + std::to_string(chosen.size()) + " again");
    const std::vector<Contender*> field = field_of(chosen);
    try {
      for (const Contender* contender : field) contender->build.get();
    } catch (const runner::BuildFailure& failure) {
      listener_.on_stage(std::string("keeping the first times, as the toolchain failed: ") + failure.what());
      return;
    }
    for (int round = 0; round < kRoundsInAFinal && !time_is_up(); ++round) {
      for (Contender* contender : field) {
        if (!time_again(*contender)) continue;
        record(contender->candidate.trial);
        board_.revise(contender->candidate.trial.outcome);
      }
    }
  }
}

/// The fastest few distinct programs; none if the leader has already been through a final, or has no rival.
std::vector<Standing> Final::finalists() const {
  std::vector<Standing> chosen;
  for (const Standing& standing : board_.ranking()) {
    if (!chosen.empty() && standing.time_us > chosen[0].time_us * kFinalistSlowdown) break;
    if (std::ranges::count(chosen, standing.key, &Standing::key) == 0) chosen.push_back(standing);
    if (chosen.size() == kFinalists) break;
  }
  const bool needed =
      chosen.size() > 1 && board_.find(chosen[0].key)->rounds_us.size() == 1 && chosen[0].time_us < kSlowestFinalUs;
  return needed ? chosen : std::vector<Standing>();
}

std::vector<Final::Contender*> Final::field_of(const std::vector<Standing>& finalists) {
  std::vector<Contender*> field;
  for (const Standing& standing : finalists) {
    if (!contenders_.contains(standing.key)) {
      Candidate candidate = generate_candidate(plan_, device_, standing.config, Dumps::Skipped);
      if (!candidate.compiled) continue;
      candidate.trial.outcome = *board_.find(standing.key);
      contenders_.emplace(standing.key, Contender{candidate, judge_.start_build(candidate)});
    }
    field.push_back(&contenders_.at(standing.key));
  }
  return field;
}

/// Says whether the outcome has changed.
bool Final::time_again(Contender& contender) {
  results::Outcome& outcome = contender.candidate.trial.outcome;
  if (outcome.status != Status::Ok) return false;
  results::Outcome again = judge_.measure(contender.candidate, contender.build, std::nullopt);
  if (again.answer.key.empty()) return false;  // It did not run, as no answer could be made.
  again.key = outcome.key;
  if (outcome.cost) again.cost = outcome.cost;
  if (again.status == Status::Ok) {
    again.rounds_us.insert(again.rounds_us.begin(), outcome.rounds_us.begin(), outcome.rounds_us.end());
  }
  outcome = std::move(again);
  return true;
}

}  // namespace tw::tuner

#include "tuner/tuning.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <limits>
#include <set>
#include <utility>

#include "compiler/ir/inliner.h"
#include "tuner/candidate.h"
#include "tuner/identity.h"
#include "tuner/proposals.h"
#include "tuner/referee.h"
#include "tuner/scratch.h"
#include "tuner/task_pool.h"

namespace tw::tuner {
namespace {

using results::Outcome;
using results::Status;

// When a search gives up on a space that yields nothing.
constexpr uint64_t kAlwaysWalked = 1'000'000;
constexpr uint64_t kRejectedInARow = 200'000;
constexpr int64_t kPrunedInARow = 2'000;

// The final, in which the fastest few on a CPU are timed again.
constexpr size_t kFinalists = 5;
constexpr double kFinalistSlowdown = 1.25;
constexpr double kSlowestFinalUs = 250'000;
constexpr int kRoundsInAFinal = 4;
constexpr int kMaxFinals = 3;
constexpr double kShareForTheFinal = 0.1;

/// A candidate that is waiting for its turn on the device.
struct Queued {
  Candidate candidate;
  std::future<runner::Program> program;  ///< Not valid if an earlier candidate has the same code.
  std::optional<Outcome> stored;         ///< Its times from a run that had another answer.
};

class Run {
 public:
  Run(Plan plan, const runner::Device& device, const TuningOptions& options, Listener& listener)
      : plan_(std::move(plan)),
        device_(device),
        options_(options),
        listener_(listener),
        shares_cores_(options.timed && !device.info().target.is_cuda()),
        problem_(stored_problem(plan_.kernel, plan_.arguments({}), plan_.settings.globals, device.info())),
        setting_(setting_hash(device, plan_.data_hash)),
        proposals_(plan_, strategy_of(plan_),
                   plan_.space.size() <= kAlwaysWalked ? kAlwaysWalked + 1 : kRejectedInARow),
        pool_(options.jobs) {}

  TuningResult finish() && {
    try {
      search();
      for (int n = 0; n < kMaxFinals && shares_cores_ && !measured_.empty(); ++n) run_final();
    } catch (const runner::Interrupted&) {
      ending_ = Ending::Interrupted;
    }
    TuningResult result{.ending = ending_.value_or(Ending::Complete), .scratch = std::move(uncompared_)};
    if (plan_.reference) {
      result.reference_config = plan_.reference->config;
      if (plan_.data.expected.empty()) result.dissenters = board_.dissenters();
      if (options_.store && !board_.answer().key.empty()) {
        options_.store->set_disputed(problem_, plan_.reference->answer, result.dissenters.has_value());
      }
    }
    if (!result.dissenters) result.ranking = board_.ranking();
    result.board = std::move(board_);
    return result;
  }

 private:
  /// A CPU is timed between batches of compiles; anything else runs while the queue is being topped up.
  void search() {
    while (true) {
      if (queue_.size() <= (shares_cores_ ? 0 : window() / 2)) fill_queue();
      if (queue_.empty()) return;
      if (!board_.answer().key.empty() && search_time_is_up()) {
        ending_ = Ending::Seconds;
        return;
      }
      run(std::move(queue_.front()));
      queue_.pop_front();
    }
  }

  size_t window() const { return 2 * static_cast<size_t>(options_.jobs); }

  bool past(double share_of_budget) const {
    const std::optional<double>& seconds = plan_.settings.budget.seconds;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    return seconds && elapsed.count() >= *seconds * share_of_budget;
  }

  bool search_time_is_up() const { return past(shares_cores_ ? 1 - kShareForTheFinal : 1); }

  void fill_queue() {
    while (!ending_ && queue_.size() < window()) {
      std::vector<std::future<Candidate>> pending;
      for (Arguments& config : propose(window() - queue_.size())) {
        pending.push_back(
            pool_.submit([this, config = std::move(config)] { return generate_candidate(plan_, device_, config); }));
      }
      for (const auto& candidate : pending) candidate.wait();  // `admit` may change the plan, which they read.
      for (auto& candidate : pending) admit(candidate.get());
    }
  }

  /// No more than the budget has room for, so that the configs tried do not depend on the number of compilers.
  std::vector<Arguments> propose(size_t most) {
    options_.device.interruption.throw_if_requested();
    const int64_t budget = plan_.settings.budget.candidates.value_or(std::numeric_limits<int64_t>::max());
    const auto stop = [&] {
      options_.device.interruption.throw_if_requested();
      return search_time_is_up();
    };
    std::vector<Arguments> configs;
    while (!ending_ && configs.size() < most && (configs.empty() || charged_ + std::ssize(configs) < budget)) {
      std::optional<Arguments> config = proposals_.next(stop);
      const bool started = board_.total() > 0 || !queue_.empty() || !configs.empty();
      if (search_time_is_up() && (started || !config)) {
        ending_ = Ending::Seconds;
      } else if (!config && !proposals_.gave_up()) {
        ending_ = Ending::Complete;
      } else if (charged_ == budget) {
        ending_ = Ending::Candidates;
      } else if (!config) {
        ending_ = Ending::Rejected;
      } else if (pruned_in_a_row_ >= kPrunedInARow && std::cmp_less(budget, plan_.space.size())) {
        ending_ = Ending::Pruned;
      } else {
        configs.push_back(std::move(*config));
      }
    }
    return configs;
  }

  std::optional<Outcome> find_stored(const std::string& key) const {
    return options_.store ? options_.store->find_outcome(key, plan_.reference ? plan_.reference->answer : "")
                          : std::nullopt;
  }

  /// Settles a candidate that needs no device, and queues any other.
  void admit(Candidate candidate) {
    listener_.on_generated(candidate.config, candidate.findings);
    if (candidate.compiled && !plan_.reference) {
      plan_.reference = make_reference(plan_, candidate.config, candidate.compiled->traced);
    }
    if (plan_.reference) require_same_tensors(candidate, *plan_.reference);
    for (const std::string& name : candidate.scratch) {
      if (plan_.reference->compared.contains(name)) uncompared_.insert(name);
    }
    Outcome& outcome = candidate.trial.outcome;
    const bool pruned = outcome.status == Status::Pruned;
    pruned_in_a_row_ = pruned ? pruned_in_a_row_ + 1 : 0;
    if (!pruned) ++charged_;

    if (!candidate.compiled) {
      outcome.key = hash_of({setting_, plan_.reference ? plan_.reference->answer : problem_.kernel + problem_.arguments,
                             candidate.trial.config, std::string(to_string(outcome.status))});
      settle(candidate, find_stored(outcome.key).has_value());
      return;
    }
    outcome.key = hash_of({setting_, candidate.trial.code});
    const auto same_code = [&](const Queued& other) { return other.candidate.trial.outcome.key == outcome.key; };
    if (board_.find(outcome.key) != nullptr || stopped_.contains(outcome.key) ||
        std::ranges::any_of(queue_, same_code)) {
      queue_.push_back({std::move(candidate), {}, {}});
      return;
    }
    // A crash, a timeout or a toolchain's failure may have been the machine's fault, so those are tried again.
    // That also keeps the places in a failed assert's message up to date.
    std::optional<Outcome> stored = find_stored(outcome.key);
    const auto was_its_fault = [&](const std::string& name) { return stored->reason == mismatch_reason(name); };
    if (stored && std::ranges::any_of(plan_.data.scratch, was_its_fault)) stored.reset();
    const bool decided = stored && (stored->status == Status::Ok || stored->status == Status::Wrong);
    if (decided && stored->answer.key == plan_.reference->answer) {
      outcome = std::move(*stored);
      settle(candidate, true);
      return;
    }
    if (stored && stored->status != Status::Ok) stored.reset();
    auto program = start_build(candidate);
    queue_.push_back({std::move(candidate), std::move(program), std::move(stored)});
  }

  std::future<runner::Program> start_build(const Candidate& candidate) {
    return pool_.submit([this, compiled = candidate.compiled] { return device_.build(*compiled); });
  }

  /// The message of a run that stopped may name lines, so it is shared only where those are the same as well.
  static std::string key_if_stopped(const Candidate& candidate) {
    return hash_of({candidate.trial.outcome.key, places_hash(*candidate.compiled)});
  }

  const Outcome* outcome_of_twin(const Candidate& candidate) const {
    const Outcome* outcome = board_.find(candidate.trial.outcome.key);
    return outcome ? outcome : board_.find(key_if_stopped(candidate));
  }

  void run(Queued queued) {
    Candidate& candidate = queued.candidate;
    const Outcome* shared = queued.program.valid() ? nullptr : outcome_of_twin(candidate);
    candidate.trial.outcome = shared ? *shared : own_outcome(queued);
    settle(candidate, !measured_.contains(candidate.trial.outcome.key));
  }

  Outcome own_outcome(Queued& queued) {
    if (!queued.program.valid()) queued.program = start_build(queued.candidate);
    Outcome outcome = judge(queued);
    outcome.key = queued.candidate.trial.outcome.key;
    if (outcome.reason == kDeviceAssert) outcome.reason = assert_reason(queued.candidate, outcome.message);
    if (outcome.status == Status::Crashed || outcome.status == Status::Timeout) {
      stopped_.insert(std::exchange(outcome.key, key_if_stopped(queued.candidate)));
    }
    if (queued.stored && outcome.status == Status::Ok) {
      outcome.rounds_us = queued.stored->rounds_us;
    } else {
      measured_.insert(outcome.key);
    }
    return outcome;
  }

  /// Not `candidate.scratch`, as the answer may have come from another reference than the one that admitted it.
  std::set<std::string> scratch_of(const Candidate& candidate) const {
    std::set<std::string> scratch = own_scratch(whole_program(candidate.compiled->traced.module), *plan_.reference);
    scratch.insert(plan_.data.scratch.begin(), plan_.data.scratch.end());
    return scratch;
  }

  Outcome judge(Queued& queued) {
    if (const auto report = require_referee(queued.candidate)) {
      return {.status = Status::Crashed, .reason = kDeviceAssert, .message = *report};
    }
    if (shares_cores_) pool_.wait_until_idle();
    try {
      const runner::Program program = queued.program.get();
      const std::set<std::string> scratch = scratch_of(queued.candidate);
      return options_.timed && !queued.stored ? referee_->measure(program, board_.best_us(), scratch)
                                              : referee_->check(program, scratch);
    } catch (const runner::BuildFailure& failure) {
      return {.status = Status::CompileError,
              .reason = "toolchain",
              .message = failure.what(),
              .toolchain = device_.toolchain_identity()};
    }
  }

  /// Makes the answer with that config, or returns the report of the assert that keeps the interpreter from doing so.
  std::optional<std::string> try_referee(const Reference& reference) {
    const Arguments& config = reference.config;
    listener_.on_stage("making the reference answer with " + (config.empty() ? "the defaults" : describe(config)));
    try {
      referee_.emplace(plan_, reference, device_, options_.device);
    } catch (const reference::AssertStop& stop) {
      unanswered_.insert(reference.answer);
      return report_of(stop.trap);
    }
    plan_.reference = reference;
    return std::nullopt;
  }

  /// Made when first needed: a run that reuses every trial makes no answer. Past a config that an assert stops, the
  /// space's are tried in order, and at last each candidate's own; what stops that one is returned.
  std::optional<std::string> require_referee(const Candidate& candidate) {
    if (!referee_ && unanswered_.empty() && try_referee(*plan_.reference)) {
      offer_references(plan_, device_.info().target, options_.device.interruption, [&](const Reference& other) {
        return other.params == plan_.reference->params && !unanswered_.contains(other.answer) && !try_referee(other);
      });
    }
    return referee_ ? std::nullopt : try_referee(make_reference(plan_, candidate.config, candidate.compiled->traced));
  }

  void record(const results::Trial& trial) {
    // Ctrl-C reaches the compilers and workers too, and what it does to them is no fault of the candidate.
    if (trial.outcome.status != Status::Ok) options_.device.interruption.throw_if_requested();
    if (options_.store) options_.store->record(problem_, trial);
  }

  void settle(const Candidate& candidate, bool reused) {
    record(candidate.trial);
    board_.add(candidate.config, candidate.trial, reused);
    listener_.on_trial(candidate.config, candidate.trial.outcome, reused, board_);
  }

  /// The fastest few distinct programs; none if the leader has already been through a final, or has no rival.
  std::vector<Standing> finalists() const {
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

  /// The least of many noisy times is partly luck. The new rounds join the stored outcome, so that this run, the next
  /// and `best` rank by the same figures.
  void run_final() {
    const std::vector<Standing> chosen = finalists();
    if (chosen.empty() || past(1)) return;
    listener_.on_stage("timing the fastest " + std::to_string(chosen.size()) + " again");
    std::vector<std::pair<Candidate, std::shared_future<runner::Program>>> field;
    for (const Standing& standing : chosen) {
      Candidate candidate = generate_candidate(plan_, device_, standing.config, Dumps::Skipped);
      candidate.trial.outcome = *board_.find(standing.key);
      if (candidate.compiled) field.emplace_back(candidate, start_build(candidate));
    }
    pool_.wait_until_idle();
    try {
      for (int round = 0; round < kRoundsInAFinal && !past(1); ++round) {
        for (auto& [candidate, program] : field) time_again(candidate, program.get());
      }
    } catch (const runner::BuildFailure& failure) {
      listener_.on_stage(std::string("keeping the first times, as the toolchain failed: ") + failure.what());
    }
  }

  void time_again(Candidate& candidate, const runner::Program& program) {
    results::Trial& trial = candidate.trial;
    if (trial.outcome.status != Status::Ok || require_referee(candidate)) return;
    Outcome again = referee_->measure(program, std::nullopt, scratch_of(candidate));
    again.key = trial.outcome.key;
    if (again.status == Status::Ok) {
      again.rounds_us.insert(again.rounds_us.begin(), trial.outcome.rounds_us.begin(), trial.outcome.rounds_us.end());
    }
    trial.outcome = std::move(again);
    record(trial);
    board_.revise(trial.outcome);
  }

  Plan plan_;
  const runner::Device& device_;
  const TuningOptions& options_;
  Listener& listener_;
  const bool shares_cores_;  ///< Whether a compiler would disturb the timing.
  const results::Problem problem_;
  const std::string setting_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  Proposals proposals_;
  std::optional<Ending> ending_;  ///< Set once nothing more will be proposed.
  int64_t charged_ = 0;
  int64_t pruned_in_a_row_ = 0;
  std::deque<Queued> queue_;
  std::optional<Referee> referee_;
  std::set<std::string> unanswered_;  ///< The hashes of the answers that an assert has stopped.
  std::set<std::string> measured_;    ///< The keys of the outcomes that this run made.
  std::set<std::string> stopped_;     ///< The keys of the code that has crashed or timed out, under some places.
  std::set<std::string> uncompared_ = plan_.data.scratch;
  Scoreboard board_;
  TaskPool pool_;  // Last: its tasks use the other members.
};

}  // namespace

TuningResult tune(Plan plan, const runner::Device& device, const TuningOptions& options, Listener& listener) {
  return Run(std::move(plan), device, options, listener).finish();
}

}  // namespace tw::tuner

#include "tuner/tuning.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "tuner/final.h"
#include "tuner/identity.h"
#include "tuner/judge.h"
#include "tuner/search.h"

namespace tw::tuner {
namespace {

using results::Outcome;
using results::Status;

/// A candidate that is waiting for its turn on the device.
struct Queued {
  uint64_t index = 0;
  Candidate candidate;
  bool twin = false;              ///< Whether an earlier candidate has the same code.
  std::optional<Outcome> stored;  ///< Its outcome if it has no build, or else its times under another answer.
  Build build;
};

class Run {
 public:
  Run(Plan plan, const runner::Device& device, const TuningOptions& options, Listener& listener)
      : plan_(std::move(plan)),
        device_(device),
        options_(options),
        listener_(listener),
        problem_(stored_problem(plan_.kernel, plan_.arguments({}), plan_.settings.globals, device.info())),
        setting_(setting_hash(device, plan_.data_hash)),
        judge_(plan_, device, options, listener, pool_),
        search_(plan_, device.info().target, options, setting_, judge_.shares_cores()),
        final_(plan_, device, judge_, board_, listener),
        pool_(options.jobs) {}

  TuningResult finish() && {
    TuningResult result{.strategy = search_.strategy()};
    try {
      result.priors = start_search();
      search();
      if (judge_.shares_cores() && !measured_.empty()) {
        final_.run([&] { return search_.time_is_up(); }, [&](const results::Trial& trial) { record(trial); });
      }
    } catch (const runner::Interrupted&) {
      search_.end(Ending::Interrupted);
    }
    result.ending = search_.ending().value_or(Ending::Complete);
    result.scratch = std::move(uncompared_);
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
  PriorCount start_search() {
    WarmStart warm;
    if (search_.guided() && options_.store && !plan_.settings.cold.value_or(false)) {
      warm = warm_start(*options_.store, problem_, plan_, [&](const Arguments& config, const std::string& key) {
        options_.device.interruption.throw_if_requested();
        Candidate candidate = generate_candidate(plan_, device_, config, Dumps::Skipped);
        identify(candidate);
        return candidate.trial.outcome.key == key || (candidate.compiled && key_if_stopped(candidate) == key);
      });
    }
    PriorCount count{.tasks = std::ssize(warm.priors)};
    for (const Prior& prior : warm.priors) count.trials += std::ssize(prior.trials);
    if (count.tasks > 0) listener_.on_priors(count);
    search_.start(std::move(warm));
    return count;
  }

  /// A CPU is timed between batches of compiles; anything else runs while the queue is being topped up.
  void search() {
    while (true) {
      if (judge_.shares_cores() ? queue_.empty() : places_taken() <= search_.window() / 2) fill_queue();
      if (queue_.empty()) return;
      if (!board_.answer().key.empty() && search_.search_time_is_up()) {
        search_.end(Ending::Seconds);
        return;
      }
      run(std::move(queue_.front()));
      queue_.pop_front();
    }
  }

  /// A twin keeps no compiler busy, so it takes half a place.
  size_t places_taken() const { return queue_.size() - (std::ranges::count(queue_, true, &Queued::twin) + 1) / 2; }

  void fill_queue() {
    for (size_t window = search_.window(); places_taken() < window; window = search_.window()) {
      const std::vector<uint64_t> batch = search_.propose(window - places_taken());
      if (batch.empty()) return;
      std::vector<std::future<Candidate>> pending;
      pending.reserve(batch.size());
      for (const uint64_t index : batch) {
        pending.push_back(
            pool_.submit([this, index] { return generate_candidate(plan_, device_, plan_.space.at(index)); }));
      }
      for (const auto& candidate : pending) candidate.wait();  // `admit` may change the plan, which they read.
      for (size_t n = 0; n < batch.size(); ++n) admit({.index = batch[n], .candidate = pending[n].get()});
    }
  }

  std::optional<Outcome> find_stored(const std::string& key) const {
    return options_.store ? options_.store->find_outcome(key, plan_.reference ? plan_.reference->answer : "")
                          : std::nullopt;
  }

  /// Holds a candidate to the reference's tensors, and gives its outcome a key.
  void identify(Candidate& candidate) const {
    if (plan_.reference) require_same_tensors(candidate, *plan_.reference);
    results::Trial& trial = candidate.trial;
    const std::string task = plan_.reference ? plan_.reference->answer : problem_.kernel + problem_.arguments;
    trial.outcome.key = candidate.compiled
                            ? hash_of({setting_, trial.code})
                            : hash_of({setting_, task, trial.config, std::string(to_string(trial.outcome.status))});
  }

  /// Settles a candidate that has no code, and queues any other. A stored one waits its turn too, so that a second run
  /// hears the results in the order of the first.
  void admit(Queued queued) {
    Candidate& candidate = queued.candidate;
    listener_.on_generated(candidate.config, candidate.findings);
    if (candidate.compiled && !plan_.reference) {
      plan_.reference = make_reference(plan_, candidate.config, candidate.compiled->traced);
    }
    identify(candidate);
    for (const std::string& name : candidate.scratch) {
      if (plan_.reference->compared.contains(name)) uncompared_.insert(name);
    }
    const Outcome& outcome = candidate.trial.outcome;
    if (!candidate.compiled) {
      search_.charge(outcome.status == Status::Pruned ? Search::Kind::Pruned : Search::Kind::Distinct);
      settle(queued, find_stored(outcome.key).has_value());
      return;
    }
    queued.twin = !admitted_.insert(outcome.key).second;
    search_.charge(queued.twin ? Search::Kind::Twin : Search::Kind::Distinct);
    if (!queued.twin && !reuse(queued)) queued.build = judge_.start_build(candidate);
    if (queued.stored && !queued.build.valid() && !search_.guided()) {
      run(std::move(queued));
    } else {
      queue_.push_back(std::move(queued));
    }
  }

  /// Takes what the store has of a candidate, and says whether that decides it. A crash, a timeout or a toolchain's
  /// failure may have been the machine's fault, so those are tried again. That also keeps the places in a failed
  /// assert's message up to date.
  bool reuse(Queued& queued) const {
    std::optional<Outcome> stored = find_stored(queued.candidate.trial.outcome.key);
    const auto was_its_fault = [&](const std::string& name) { return stored->reason == mismatch_reason(name); };
    if (!stored || std::ranges::any_of(plan_.data.scratch, was_its_fault)) return false;
    const bool right = stored->status == Status::Ok;
    const bool decided = (right || stored->status == Status::Wrong) && stored->answer.key == plan_.reference->answer;
    if (decided || right) queued.stored = std::move(stored);
    return decided;
  }

  /// The message of a run that stopped may name lines, so it is shared only where those are the same as well.
  static std::string key_if_stopped(const Candidate& candidate) {
    return hash_of({candidate.trial.outcome.key, places_hash(*candidate.compiled)});
  }

  const Outcome* known_outcome(const Queued& queued) const {
    if (!queued.twin) return queued.build.valid() ? nullptr : &*queued.stored;
    const Outcome* outcome = board_.find(queued.candidate.trial.outcome.key);
    return outcome ? outcome : board_.find(key_if_stopped(queued.candidate));
  }

  void run(Queued queued) {
    Candidate& candidate = queued.candidate;
    const Outcome* known = known_outcome(queued);
    candidate.trial.outcome = known ? *known : own_outcome(queued);
    if (!known && judge_.shares_cores()) final_.offer(candidate, queued.build);
    settle(queued, !measured_.contains(candidate.trial.outcome.key));
  }

  Outcome own_outcome(Queued& queued) {
    const Candidate& candidate = queued.candidate;
    if (!queued.build.valid()) queued.build = judge_.start_build(candidate);
    Outcome outcome = options_.timed && !queued.stored ? judge_.measure(candidate, queued.build, board_.best_us())
                                                       : judge_.check(candidate, queued.build);
    outcome.key = candidate.trial.outcome.key;
    if (outcome.reason == kDeviceAssert) outcome.reason = assert_reason(candidate, outcome.message);
    if (outcome.status == Status::Crashed || outcome.status == Status::Timeout) outcome.key = key_if_stopped(candidate);
    if (queued.stored && outcome.status == Status::Ok) {
      outcome.rounds_us = queued.stored->rounds_us;
      outcome.cost = queued.stored->cost;
    } else {
      measured_.insert(outcome.key);
    }
    return outcome;
  }

  void record(const results::Trial& trial) {
    // Ctrl-C reaches the compilers and workers too, and what it does to them is no fault of the candidate.
    if (trial.outcome.status != Status::Ok) options_.device.interruption.throw_if_requested();
    if (options_.store) options_.store->record(problem_, trial);
  }

  void settle(const Queued& queued, bool reused) {
    const Candidate& candidate = queued.candidate;
    record(candidate.trial);
    board_.add(candidate.config, candidate.trial, reused);
    search_.observe(queued.index, candidate.trial.outcome);
    listener_.on_trial(candidate.config, candidate.trial.outcome, reused, board_);
  }

  Plan plan_;
  const runner::Device& device_;
  const TuningOptions& options_;
  Listener& listener_;
  const results::Problem problem_;
  const std::string setting_;

  Scoreboard board_;
  Judge judge_;
  Search search_;
  Final final_;
  std::deque<Queued> queue_;
  std::set<std::string> admitted_;  ///< The keys of the code that has been seen.
  std::set<std::string> measured_;  ///< The keys of the outcomes that this run made.
  std::set<std::string> uncompared_ = plan_.data.scratch;
  TaskPool pool_;  // Last: its tasks use the other members.
};

}  // namespace

TuningResult tune(Plan plan, const runner::Device& device, const TuningOptions& options, Listener& listener) {
  return Run(std::move(plan), device, options, listener).finish();
}

}  // namespace tw::tuner

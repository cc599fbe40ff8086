#include "tuner/tuning.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <utility>

#include "tuner/advice.h"
#include "tuner/final.h"
#include "tuner/identity.h"
#include "tuner/json.h"
#include "tuner/judge.h"
#include "tuner/manifest.h"
#include "tuner/search.h"
#include "tuner/shortcuts.h"

namespace tw::tuner {
namespace {

using results::Outcome;
using results::Status;

/// A candidate between its proposal and its trial.
struct Queued : Contender {
  enum class State : uint8_t {
    Twin,     ///< It waits for an earlier candidate that has the same code.
    Waiting,  ///< For a station.
    Running,
    Known,  ///< Its trial has its outcome.
  };

  uint64_t index = 0;
  State state = State::Known;
  std::optional<Outcome> stored;  ///< Its times under another answer.
  std::optional<results::Shortcut> shortcut;
  bool reused = false;
};
using State = Queued::State;

class Run {
 public:
  Run(Plan plan, const Share& share, const TuningOptions& options, Listener& listener)
      : plan_(std::move(plan)),
        share_(share),
        device_(share.device()),
        options_(options),
        listener_(listener),
        problem_(stored_problem(plan_.kernel, plan_.arguments({}), plan_.settings.globals, device_.info())),
        setting_(setting_hash(device_, plan_.data_hash)),
        shortcuts_(plan_, device_.info().target, options.store, options.build, setting_),
        judge_(plan_, share, options, listener),
        search_(plan_, device_.info().target, options, setting_,
                {share.compilers(), share.stations, judge_.shares_cores()}),
        final_(plan_, device_, judge_, result_, listener,
               [this](const auto& trials, const auto& beaten) { commit_final(trials, beaten); }) {}

  TuningResult finish() && {
    result_.strategy = search_.strategy();
    result_.scratch = plan_.data.scratch;
    until_interrupted([&] {
      record_manifest(false);
      const std::vector<results::Trial> winners = stored_winners();
      result_.priors = start_search();
      search();
      if (!options_.timed || dissenters()) return;
      if (std::optional<Candidate> champion = outside_champion(winners)) final_.invite(std::move(*champion));
      final_.run([&] { return !search_.time_is_up(); });
      if (options_.counters) final_.count();
    });
    result_.dissenters = dissenters();
    if (plan_.reference) result_.reference_config = plan_.reference->config;
    if (plan_.reference && options_.store && !board_.answer().key.empty()) {
      until_interrupted(
          [&] { options_.store->set_disputed(problem_, plan_.reference->answer, result_.dissenters.has_value()); });
    }
    result_.ending = search_.ending().value_or(Ending::Complete);
    if (!result_.dissenters) result_.ranking = board_.ranking();
    until_interrupted([&] {
      record_manifest(!measured_.empty());
      record_listing();
      advise();
    });
    return std::move(result_);
  }

 private:
  void until_interrupted(const std::function<void()>& work) {
    try {
      work();
    } catch (const runner::Interrupted&) {
      search_.end(Ending::Interrupted);
    } catch (const results::StoreInterrupted&) {
      search_.end(Ending::Interrupted);
    }
  }

  void record_manifest(bool measured) const {
    if (options_.store) options_.store->record_manifest(problem_, manifest_of(plan_, device_, sources_), measured);
  }

  void record_listing() const {
    if (!options_.store || result_.ranking.empty()) return;
    const Standing& winner = result_.ranking.front();
    if (options_.store->listing(codes_.at(winner.key))) return;
    const Candidate candidate = generate_candidate(plan_, device_, winner.config, Dumps::Skipped);
    if (candidate.compiled) options_.store->record_listing(listing_of(*candidate.compiled, device_.info().target));
  }

  void advise() const {
    if (!options_.store || result_.ranking.empty()) return;
    std::vector<TimedConfig> ranking;
    for (const Standing& standing : result_.ranking) ranking.push_back({standing.config, standing.time_us});
    record_advice(*options_.store, problem_, plan_, device_.info(), codes_.at(result_.ranking.front().key), ranking);
  }

  std::vector<results::Trial> stored_winners() const {
    if (!options_.store || !plan_.reference) return {};
    return options_.store->winners(problem_, {.latest = 2, .text = plan_.reference->source});
  }

  /// The one of those that still holds, unless this run has met it.
  std::optional<Candidate> outside_champion(const std::vector<results::Trial>& winners) const {
    for (const results::Trial& winner : winners) {
      const Outcome& outcome = winner.outcome;
      if (outcome.answer.key != plan_.reference->answer || outcome.key != key_of(winner.code)) continue;
      if (board_.find(outcome.key) != nullptr) return std::nullopt;
      Candidate candidate = generate_candidate(
          plan_, device_, arguments_from_json(winner.config, "a config in the store"), Dumps::Skipped);
      identify(candidate);
      if (candidate.trial.outcome.key != outcome.key) continue;
      candidate.trial.outcome = outcome;
      return candidate;
    }
    return std::nullopt;
  }

  std::optional<int64_t> dissenters() const {
    return plan_.reference && plan_.data.expected.empty() ? board_.dissenters() : std::nullopt;
  }

  PriorCount start_search() {
    WarmStart warm;
    if (search_.guided() && options_.store && !plan_.settings.cold.value_or(false)) {
      warm = warm_start(*options_.store, problem_, plan_, [&](const Arguments& config, const std::string& key) {
        options_.device.interruption.throw_if_requested();
        if (std::optional<Candidate> recalled = shortcuts_.recall(config)) {
          identify(*recalled);
          if (recalled->trial.outcome.key == key) return true;
        }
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

  /// With one station, results are heard in the order of the proposals, so that a second run takes the first's path.
  bool in_order() const { return share_.stations == 1; }

  void search() {
    while (true) {
      const bool wants_more = fill_queue();
      if (!board_.answer().key.empty() && search_.search_time_is_up()) {
        const auto has_not_begun = [](const Queued& queued) { return queued.state <= State::Waiting; };
        if (std::erase_if(queue_, has_not_begun) > 0) search_.end(Ending::Seconds);
      }
      if (search_.has_proposed_all() && std::ssize(queue_) <= share_.stations) share_.wind_down();
      if (queue_.empty() && !wants_more) return;
      if (settle_known()) continue;
      submit_waiting();
      for (Judge::Verdict& verdict : judge_.collect(!wants_more)) accept(std::move(verdict));
    }
  }

  /// A twin keeps no compiler busy, so it takes half a place.
  size_t places_taken() const {
    return queue_.size() - (std::ranges::count(queue_, State::Twin, &Queued::state) + 1) / 2;
  }

  /// A CPU is timed between batches of compiles; anything else runs while the queue is being topped up. Many stations
  /// are fed in small steps, so that none waits for a long one; it then says whether another step is due.
  bool fill_queue() {
    const bool in_steps = !in_order() && !judge_.shares_cores();
    if (!in_steps && (judge_.shares_cores() ? !queue_.empty() : places_taken() > search_.window() / 2)) return false;
    const size_t step = in_steps ? size_t{4} * share_.fleet.generators().threads() : SIZE_MAX;
    for (size_t window = search_.window(); places_taken() < window; window = search_.window()) {
      const std::vector<uint64_t> batch = search_.propose(std::min(step, window - places_taken()));
      if (batch.empty()) return false;
      enqueue(batch);
      if (in_steps) return true;
    }
    return false;
  }

  /// A stored candidate of a guided search waits its turn too, so that the model hears what it heard the first time.
  void enqueue(const std::vector<uint64_t>& batch) {
    std::vector<std::optional<Candidate>> recalled;
    std::vector<std::future<Candidate>> pending(batch.size());
    for (size_t n = 0; n < batch.size(); ++n) {
      const Arguments config = plan_.space.at(batch[n]);
      if (recalled.emplace_back(shortcuts_.recall(config))) continue;
      pending[n] =
          share_.fleet.generators().submit([this, config] { return generate_candidate(plan_, device_, config); });
    }
    for (const auto& candidate : pending) {
      if (candidate.valid()) candidate.wait();  // `admit` may change the plan, which they read.
    }
    std::list<Queued> decided;
    for (size_t n = 0; n < batch.size(); ++n) {
      Queued queued{{recalled[n] ? std::move(*recalled[n]) : pending[n].get()}, batch[n]};
      admit(queued);
      const bool waits = queued.state != State::Known || (search_.guided() && !queued.candidate.trial.code.empty());
      (waits ? queue_ : decided).push_back(std::move(queued));
    }
    settle(std::move(decided));
  }

  std::optional<Outcome> find_stored(const std::string& key) const {
    return options_.store ? options_.store->find_outcome(key, plan_.reference ? plan_.reference->answer : "")
                          : std::nullopt;
  }

  std::string key_of(const std::string& code) const { return hash_of({setting_, code}); }

  /// Holds a candidate to the reference's tensors, and gives its outcome a key.
  void identify(Candidate& candidate) const {
    if (plan_.reference) require_same_tensors(candidate, *plan_.reference);
    results::Trial& trial = candidate.trial;
    const std::string task = plan_.reference ? plan_.reference->answer : problem_.kernel + problem_.arguments;
    trial.outcome.key = !trial.code.empty()
                            ? key_of(trial.code)
                            : hash_of({setting_, task, trial.config, std::string(to_string(trial.outcome.status))});
  }

  void admit(Queued& queued) {
    Candidate& candidate = queued.candidate;
    listener_.on_generated(candidate.config, candidate.findings);
    if (candidate.compiled && !plan_.reference) {
      plan_.reference = make_reference(plan_, candidate.config, candidate.compiled->traced);
    }
    identify(candidate);
    queued.shortcut = shortcuts_.make(candidate);
    for (const std::string& name : candidate.scratch) {
      if (plan_.reference->compared.contains(name)) result_.scratch.insert(name);
    }
    const Outcome& outcome = candidate.trial.outcome;
    if (candidate.trial.code.empty()) {
      search_.charge(outcome.status == Status::Pruned ? Search::Kind::Pruned : Search::Kind::Distinct);
      queued.reused = find_stored(outcome.key).has_value();
    } else if (!admitted_.insert(outcome.key).second) {
      search_.charge(Search::Kind::Twin);
      queued.state = State::Twin;
    } else {
      search_.charge(Search::Kind::Distinct);
      queued.reused = reuse(queued);
      if (!queued.reused) start(queued);
    }
  }

  /// Generates the code of a candidate that was recalled, and has to run after all.
  void require_code(Candidate& candidate) const {
    if (candidate.compiled) return;
    Candidate whole = generate_candidate(plan_, device_, candidate.config);
    if (whole.trial.code != candidate.trial.code) throw std::logic_error("a stored shortcut gave other code");
    candidate.compiled = std::move(whole.compiled);
  }

  void start(Queued& queued) {
    require_code(queued.candidate);
    queued.build = judge_.start_build(queued.candidate);
    queued.state = State::Waiting;
    unsettled_.emplace(queued.candidate.trial.outcome.key, queued.index);
  }

  /// Takes what the store has of a candidate, and says whether that decides it. A crash, a timeout or a toolchain's
  /// failure may have been the machine's fault, so those are tried again. That also keeps the places in a failed
  /// assert's message up to date.
  bool reuse(Queued& queued) {
    std::optional<Outcome> stored = find_stored(queued.candidate.trial.outcome.key);
    const auto was_its_fault = [&](const std::string& name) { return stored->reason == mismatch_reason(name); };
    if (!stored || std::ranges::any_of(plan_.data.scratch, was_its_fault)) return false;
    const bool right = stored->status == Status::Ok;
    const bool decided = (right || stored->status == Status::Wrong) && stored->answer.key == plan_.reference->answer;
    if (decided) {
      unsettled_.emplace(stored->key, queued.index);
      queued.candidate.trial.outcome = std::move(*stored);
    } else if (right) {
      queued.stored = std::move(stored);
    }
    return decided;
  }

  /// The message of a run that stopped may name lines, so it is shared only where those are the same as well.
  static std::string key_if_stopped(const Candidate& candidate) {
    return hash_of({candidate.trial.outcome.key, places_hash(*candidate.compiled)});
  }

  /// Gives a twin the outcome of its code, once there is one; or a run of its own, if that stopped at other lines.
  void resolve(Queued& twin) {
    Outcome& outcome = twin.candidate.trial.outcome;
    if (unsettled_.contains(outcome.key)) return;
    const Outcome* known = board_.find(outcome.key);
    if (known == nullptr) {
      require_code(twin.candidate);
      known = board_.find(key_if_stopped(twin.candidate));
    }
    if (known != nullptr) {
      outcome = *known;
      twin.state = State::Known;
      twin.reused = !measured_.contains(outcome.key);
    } else if (judge_.is_idle() || !judge_.shares_cores()) {
      start(twin);
    }
  }

  /// Says whether there were any.
  bool settle_known() {
    std::list<Queued> known;
    for (auto next = queue_.begin(); next != queue_.end();) {
      const auto queued = next++;
      if (queued->state == State::Twin) resolve(*queued);
      if (queued->state == State::Known) known.splice(known.end(), queue_, queued);
      if (in_order()) break;
    }
    const bool any = !known.empty();
    settle(std::move(known));
    return any;
  }

  void submit_waiting() {
    for (Queued& queued : queue_) {
      if (!judge_.has_room()) return;
      if (queued.state != State::Waiting) continue;
      judge_.submit(queued.index, queued, options_.timed && !queued.stored);
      queued.state = State::Running;
    }
  }

  void accept(Judge::Verdict verdict) {
    Queued& queued = *std::ranges::find(queue_, verdict.ticket, &Queued::index);
    Candidate& candidate = queued.candidate;
    Outcome& outcome = verdict.outcome;
    if (!outcome.station.empty()) ++result_.stations[outcome.station];
    for (const results::Readings& round : outcome.conditions) result_.surroundings.add(outcome.station, round);
    outcome.key = candidate.trial.outcome.key;
    if (outcome.reason == kDeviceAssert) outcome.reason = assert_reason(candidate, outcome.message);
    if (outcome.status == Status::Crashed || outcome.status == Status::Timeout) outcome.key = key_if_stopped(candidate);
    queued.reused = queued.stored && outcome.status == Status::Ok;
    if (queued.reused) {
      queued.stored->answer = outcome.answer;
      outcome = std::move(*queued.stored);
    } else {
      measured_.insert(outcome.key);
    }
    candidate.trial.outcome = std::move(outcome);
    queued.state = State::Known;
    final_.offer(queued);
  }

  /// Commits them together, and only then reports them.
  void settle(std::list<Queued> known) {
    if (known.empty()) return;
    // Ctrl-C reaches the compilers and workers too, and what it does to them is no fault of a candidate.
    const auto is_failure = [](const Queued& queued) { return queued.candidate.trial.outcome.status != Status::Ok; };
    const bool cut_short = options_.device.interruption.requested() && std::erase_if(known, is_failure) > 0;
    std::vector<results::Trial> trials;
    std::vector<results::Shortcut> shortcuts;
    for (const Queued& queued : known) {
      trials.push_back(queued.candidate.trial);
      if (queued.shortcut) shortcuts.push_back(*queued.shortcut);
    }
    if (options_.store) options_.store->record(problem_, trials, shortcuts);
    for (const Queued& queued : known) {
      const Candidate& candidate = queued.candidate;
      std::erase_if(unsettled_, [&](const auto& entry) { return entry.second == queued.index; });
      sources_.insert(candidate.trial.source);
      if (!candidate.trial.code.empty()) codes_[candidate.trial.outcome.key] = candidate.trial.code;
      board_.add(candidate.config, candidate.trial, queued.reused);
      search_.observe(queued.index, candidate.trial.outcome);
      listener_.on_trial(candidate.config, candidate.trial.outcome, queued.reused, board_);
    }
    judge_.set_best(board_.best_us());
    if (cut_short) throw runner::Interrupted();
  }

  void commit_final(const std::vector<results::Trial>& trials, const std::vector<std::string>& beaten) {
    if (!trials.empty() && trials[0].outcome.status != Status::Ok) options_.device.interruption.throw_if_requested();
    if (options_.store) options_.store->record_final(problem_, trials, beaten);
  }

  Plan plan_;
  const Share share_;
  const runner::Device& device_;
  const TuningOptions& options_;
  Listener& listener_;
  const results::Problem problem_;
  const std::string setting_;

  TuningResult result_;
  Scoreboard& board_ = result_.board;
  Shortcuts shortcuts_;
  Judge judge_;
  Search search_;
  Final final_;
  std::list<Queued> queue_;
  std::set<std::string> admitted_;             ///< The keys of the code that has been seen.
  std::map<std::string, uint64_t> unsettled_;  ///< The keys that twins must wait for, and whose trial will settle each.
  std::set<std::string> measured_;             ///< The keys of the outcomes that this run made.
  std::set<std::string> sources_;              ///< Of its trials.
  std::map<std::string, std::string> codes_;   ///< By the keys of their outcomes.
};

}  // namespace

TuningResult tune(Plan plan, const Share& share, const TuningOptions& options, Listener& listener) {
  return Run(std::move(plan), share, options, listener).finish();
}

TuningResult tune(Plan plan, const runner::Device& device, const TuningOptions& options, Listener& listener) {
  Fleet fleet(device, options.jobs, options.device.interruption);
  return tune(std::move(plan), Share{fleet}, options, listener);
}

}  // namespace tw::tuner

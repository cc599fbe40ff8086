#include "tuner/census.h"

#include <algorithm>
#include <future>
#include <numeric>
#include <random>
#include <set>
#include <unordered_set>

#include "tuner/candidate.h"
#include "tuner/task_pool.h"

namespace tw::tuner {
namespace {

constexpr uint64_t kAlwaysCompiled = 4096;
constexpr uint64_t kSampleCompiled = 300;
/// A space of up to this many configs is held whole, so that each rejection can be listed.
constexpr uint64_t kAlwaysListed = 20'000;
constexpr size_t kExamples = 20;
constexpr uint64_t kRuleEvaluations = 100'000;
/// How many legal configs of a sample are compared with their neighbours.
constexpr size_t kComparedForTwins = 60;

/// An even sample of what the rules have let through so far. Its members choose in the dimensions that were asked
/// about, and stand for every choice in the others. So rules that each pass one config in a hundred can be followed
/// far past where a sample of whole configs would run dry.
class Population {
 public:
  Population(const Space& space, uint64_t seed) : space_(space), random_(seed), open_(space.size()) {
    uint64_t stride = space.size();
    for (const auto& choices : space.dimensions()) strides_.push_back(stride /= choices.size());
  }

  const std::vector<uint64_t>& members() const { return members_; }
  bool is_exact() const { return weight_ == 1; }
  double configs_of_a_member() const { return weight_ * static_cast<double>(open_); }
  double configs() const { return configs_of_a_member() * static_cast<double>(members_.size()); }

  /// Makes the members choose wherever one of these names is set, and keeps at most `most` of them.
  void choose(const std::vector<std::string>& names, uint64_t most) {
    std::vector<size_t> dimensions;
    uint64_t ways = 1;
    for (size_t n = 0; n < strides_.size(); ++n) {
      const auto& choices = space_.dimensions()[n];
      const auto sets = [&](const std::string& name) {
        return std::ranges::any_of(choices, [&](const Arguments& choice) { return choice.contains(name); });
      };
      if (!std::ranges::any_of(names, sets) || !chosen_.insert(n).second) continue;
      dimensions.push_back(n);
      ways *= choices.size();
    }
    open_ /= ways;
    std::vector<uint64_t> grown;
    for (uint64_t pick : picks(members_.size() * ways, most)) {
      uint64_t member = members_[pick / ways];
      for (auto n = dimensions.rbegin(); n != dimensions.rend(); ++n) {
        const uint64_t size = space_.dimensions()[*n].size();
        member += pick % size * strides_[*n];
        pick /= size;
      }
      grown.push_back(member);
    }
    members_ = std::move(grown);
  }

  void remove_if(const std::function<bool(uint64_t)>& test) { std::erase_if(members_, test); }

  /// The configs that are one step back along one dimension, the last dimension's first.
  std::vector<uint64_t> predecessors(uint64_t index) const {
    std::vector<uint64_t> found;
    for (size_t n = strides_.size(); n-- > 0;) {
      if (index / strides_[n] % space_.dimensions()[n].size() > 0) found.push_back(index - strides_[n]);
    }
    return found;
  }

 private:
  /// All numbers below `total` in order, or else `most` distinct ones in no order.
  std::vector<uint64_t> picks(uint64_t total, uint64_t most) {
    std::vector<uint64_t> numbers;
    if (total <= most) {
      numbers.resize(total);
      std::iota(numbers.begin(), numbers.end(), 0);
      return numbers;
    }
    weight_ *= static_cast<double>(total) / static_cast<double>(most);
    std::uniform_int_distribution<uint64_t> any(0, total - 1);
    for (std::unordered_set<uint64_t> taken; numbers.size() < most;) {
      if (const uint64_t number = any(random_); taken.insert(number).second) numbers.push_back(number);
    }
    return numbers;
  }

  const Space& space_;
  std::mt19937_64 random_;
  std::vector<uint64_t> strides_;
  std::set<size_t> chosen_;
  std::vector<uint64_t> members_ = {0};  ///< Numbers of configs, with the first choice in each open dimension.
  uint64_t open_;                        ///< The product of the open dimensions.
  double weight_ = 1;
};

class Counter {
 public:
  Counter(const Plan& plan, const runner::Device& device, const CensusOptions& options)
      : plan_(plan),
        device_(device),
        options_(options),
        population_(plan.space, plan.settings.seed.value_or(0)),
        pool_(options.jobs) {}

  Census run() {
    apply_rules();
    census_.rules_exact = population_.is_exact();
    census_.allowed = population_.configs();
    const uint64_t usual =
        census_.rules_exact && census_.allowed <= kAlwaysCompiled ? kAlwaysCompiled : kSampleCompiled;
    population_.choose(plan_.space.names(), options_.sample.value_or(usual));
    census_.exact = population_.is_exact();
    compile_members();
    std::ranges::stable_sort(census_.causes, std::greater(), &Cause::count);
    return census_;
  }

 private:
  void reject(const std::string& status, const std::string& reason, Rejection rejection) {
    auto cause = std::ranges::find_if(
        census_.causes, [&](const Cause& known) { return known.status == status && known.reason == reason; });
    if (cause == census_.causes.end()) cause = census_.causes.insert(cause, {status, reason});
    cause->count += population_.configs_of_a_member();
    if (population_.configs_of_a_member() == 1 ? cause->seen.size() < kAlwaysListed : cause->seen.size() < kExamples) {
      cause->seen.push_back(std::move(rejection));
    }
  }

  bool satisfies(const Rule& rule, const Arguments& config) const {
    options_.interruption.throw_if_requested();
    return rule.expression.holds(merged(plan_.problem, config));
  }

  void apply_rules() {
    const std::vector<Rule>& rules = plan_.settings.where;
    const uint64_t most = std::max(kRuleEvaluations / std::max<uint64_t>(rules.size(), 1), kAlwaysCompiled);
    if (plan_.space.size() <= kAlwaysListed) population_.choose(plan_.space.names(), kAlwaysListed);
    for (const Rule& rule : rules) {
      population_.choose(rule.expression.free_names(), std::max<uint64_t>(most, population_.members().size()));
      population_.remove_if([&](uint64_t member) {
        Arguments config = plan_.space.at(member);
        if (satisfies(rule, config)) return false;
        reject("rule", rule.expression.text(), {std::move(config), "it breaks the rule " + rule.expression.text()});
        return true;
      });
    }
  }

  /// Without its code, which would fill the memory.
  results::Trial trial_of(uint64_t index) const {
    options_.interruption.throw_if_requested();
    Candidate candidate = generate_candidate(plan_, device_, plan_.space.at(index), Dumps::Skipped);
    if (plan_.reference) require_same_tensors(candidate, *plan_.reference);
    return {.code = candidate.trial.code, .outcome = candidate.trial.outcome};
  }

  /// Twins are nearly always neighbours along an axis that has no effect there, so each program has one such config.
  bool is_first_of_its_code(uint64_t index, const std::string& code) const {
    return std::ranges::none_of(population_.predecessors(index), [&](uint64_t other) {
      const Arguments config = plan_.space.at(other);
      const auto holds = [&](const Rule& rule) { return satisfies(rule, config); };
      return std::ranges::all_of(plan_.settings.where, holds) && trial_of(other).code == code;
    });
  }

  void compile_members() {
    const std::vector<uint64_t>& members = population_.members();
    std::vector<std::future<results::Trial>> trials;
    trials.reserve(members.size());
    for (const uint64_t member : members) trials.push_back(pool_.submit([this, member] { return trial_of(member); }));
    std::set<std::string> codes;
    std::vector<std::future<bool>> firsts;
    for (size_t n = 0; n < members.size(); ++n) {
      const results::Trial trial = trials[n].get();
      const results::Outcome& outcome = trial.outcome;
      if (trial.code.empty()) {
        reject(std::string(to_string(outcome.status)), outcome.reason, {plan_.space.at(members[n]), outcome.message});
        continue;
      }
      census_.legal_seen.push_back(plan_.space.at(members[n]));
      codes.insert(trial.code);
      if (census_.exact || firsts.size() == kComparedForTwins) continue;
      firsts.push_back(
          pool_.submit([this, at = members[n], code = trial.code] { return is_first_of_its_code(at, code); }));
    }
    census_.compiled = std::ssize(members);
    census_.legal = static_cast<double>(census_.legal_seen.size()) * population_.configs_of_a_member();
    census_.programs = static_cast<double>(codes.size());
    if (firsts.empty()) return;
    const auto distinct = std::ranges::count_if(firsts, [](std::future<bool>& first) { return first.get(); });
    // Finding none shows only that they are rarer than one in the sample.
    const double share = std::max(static_cast<double>(distinct), 0.5) / static_cast<double>(firsts.size());
    census_.programs = std::max(census_.programs, census_.legal * share);
  }

  const Plan& plan_;
  const runner::Device& device_;
  const CensusOptions& options_;
  Population population_;
  Census census_;
  TaskPool pool_;  // Last: its tasks use the other members.
};

}  // namespace

Census take_census(const Plan& plan, const runner::Device& device, const CensusOptions& options) {
  return Counter(plan, device, options).run();
}

}  // namespace tw::tuner

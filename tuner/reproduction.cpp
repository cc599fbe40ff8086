#include "tuner/reproduction.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/language/pass_configs.h"
#include "results/significance.h"
#include "runner/toolchain/temporary_folder.h"
#include "tuner/contest.h"
#include "tuner/manifest.h"

namespace tw::tuner {
namespace {

constexpr int kReproducedRounds = 10;
constexpr double kDiffersAt = 0.05;
constexpr double kMostNoise = 0.1;  ///< The standard error of a ratio's logarithm.

/// Keeps each config's status, and passes on what is not of a trial.
class StatusLog final : public Listener {
 public:
  explicit StatusLog(Listener& next) : next_(next) {}

  void on_stage(const std::string& stage) override { next_.on_stage(stage); }
  void on_trial(const Arguments& config, const results::Outcome& outcome, bool /*reused*/,
                const Scoreboard& /*board*/) override {
    statuses[describe(config)] = to_string(outcome.status);
  }

  std::map<std::string, std::string> statuses;

 private:
  Listener& next_;
};

class Reproducer {
 public:
  Reproducer(const ReportedProblem& reported, const runner::Device& device, const ReproductionOptions& options,
             Listener& listener)
      : reported_(reported), device_(device), options_(options), listener_(listener) {}

  Reproduction run() && {
    std::map<std::string, std::string> here;
    for (const auto& [name, value] : arguments_from_json(environment_of(device_), "the environment")) {
      here[name] = std::get<std::string>(value.value);
    }
    std::map<std::string, std::string> there = reported_.environment;
    for (const auto& [name, value] : here) there.try_emplace(name, "none");
    for (const auto& [name, value] : there) compare(name, value, here.contains(name) ? here.at(name) : "none");

    const toolchain::TemporaryFolder folder;
    std::vector<std::string> missing;
    Job job = read_job(unpack(reported_, options_.report, folder.path(), missing), device_.info().target);
    for (const std::string& name : missing) compare(name, "too large for the report", "not found; the data is random");
    job.settings.pass_configs[language::kEnableDumpIr] = {false};
    const Plan plan = make_plans(job, device_, options_.tuning.device.interruption).at(0);
    reported_.winner ? race(plan) : repeat_failures(plan);
    return std::move(result_);
  }

 private:
  void compare(const std::string& name, const std::string& reported, const std::string& here) {
    if (reported != here) result_.discrepancies.push_back({name, reported, here});
  }

  void compare_clocks(const std::vector<results::Readings>& rounds) {
    for (const char* name : {"sm_clock_mhz", "memory_clock_mhz", "control_us"}) {
      std::vector<double> values;
      for (const results::Readings& round : rounds) {
        if (round.contains(name)) values.push_back(round.at(name));
      }
      if (values.empty() || !reported_.conditions.contains(name)) continue;
      const double before = reported_.conditions.at(name);
      if (std::abs(std::log(results::median(values) / before)) <= std::log1p(options_.threshold)) continue;
      compare(name, fmt::format("{:.4g}", before), fmt::format("{:.4g}", results::median(values)));
    }
  }

  Figure& add(std::string name, std::string unit, const std::vector<double>& before, const std::vector<double>& now,
              const std::string& failure) {
    Figure figure{std::move(name), std::move(unit), results::median(before), std::nullopt, false, failure};
    if (failure.empty()) {
      const results::Difference difference = results::compare_runs(before, now);
      figure.here = results::median(now);
      const bool is_near = std::abs(difference.log_ratio) <= std::log1p(options_.threshold);
      const bool is_noise = difference.chance >= kDiffersAt;
      figure.holds = is_near || (is_noise && difference.error < kMostNoise);
      if (is_noise && !figure.holds) figure.note = "too noisy to tell";
    }
    return result_.figures.emplace_back(std::move(figure));
  }

  void race(const Plan& plan) {
    StatusLog log(listener_);
    std::optional<TuningResult> again;
    if (options_.retune) {
      listener_.on_stage("searching again");
      again = tune(plan, device_, options_.tuning, log);
      options_.tuning.device.interruption.throw_if_requested();
    }
    const ReportedConfig& reported = *reported_.winner;
    listener_.on_stage("making the reference answer");
    Contest contest(plan, reported.config, device_, options_.tuning.device);
    const Contest::Side& winner = contest.add_config(reported.config);
    if (!winner.failure.empty()) {
      add("the winner's time", "us", reported.rounds_us, {}, winner.failure);
      return;
    }
    compare("the winner's code", reported_.code, winner.code);
    const Contest::Side* middle = reported_.median && reported_.median->config != reported.config
                                      ? &contest.add_config(reported_.median->config)
                                      : nullptr;
    const Contest::Side* found =
        again && !again->ranking.empty() ? &contest.add_config(again->ranking[0].config) : nullptr;
    const Contest::Side* baseline = nullptr;
    if (!reported_.baseline_us.empty()) {
      const results::Listing listing =
          listing_of(generate_winner(plan, device_, reported.config), device_.info().target);
      baseline = &contest.add_baseline(plan.settings.baseline.value(), listing, nullptr);
      if (baseline->failure.empty()) compare("the baseline", reported_.baseline, baseline->name);
    }
    listener_.on_stage(fmt::format("timing {} rounds", kReproducedRounds));
    for (int round = 0; round < kReproducedRounds; ++round) contest.round();
    compare_clocks(winner.conditions);

    const auto add_speedup = [&](const char* name, const std::vector<double>& before, const Contest::Side& own,
                                 const Contest::Side& other) -> Figure& {
      return add(name, "x", before, results::speedups(own.rounds_us, other.rounds_us),
                 own.failure.empty() ? other.failure : own.failure);
    };
    add("the winner's time", "us", reported.rounds_us, winner.rounds_us, winner.failure);
    if (!reported_.bench_us.empty())
      add("its time in tune bench", "us", reported_.bench_us, winner.rounds_us, winner.failure);
    if (baseline != nullptr) {
      add("the baseline's time", "us", reported_.baseline_us, baseline->rounds_us, baseline->failure);
      add_speedup("speed against the baseline", results::speedups(reported_.bench_us, reported_.baseline_us), winner,
                  *baseline);
    }
    if (middle != nullptr) {
      const double before = reported_.median->rounds_us.at(0);
      add("the median config's time", "us", {before}, middle->rounds_us, middle->failure);
      add_speedup("speed against the median config", {before / results::median(reported.rounds_us)}, winner, *middle);
    }
    if (found != nullptr) {
      Figure& figure = add_speedup("a new search's winner against it", {1}, *found, winner);
      figure.holds = figure.holds || figure.here > 1;
      if (figure.note.empty()) figure.note = found->name;
    } else if (again) {
      add("a new search's winner against it", "x", {1}, {}, "the search found no winner");
    }
  }

  void repeat_failures(Plan plan) {
    if (reported_.failures.empty()) return;
    std::vector<Arguments> configs;
    for (const auto& [config, status] : reported_.failures) configs.push_back(config);
    if (plan.space.size() > 1) plan.settings.pass_configs.emplace(language::kAllowSpills, Literal{false});
    plan.space = Space::list(configs);
    plan.settings.where.clear();
    plan.settings.budget = {};
    plan.settings.strategy = "exhaustive";
    TuningOptions options = options_.tuning;
    options.timed = false;
    StatusLog log(listener_);
    tune(plan, device_, options, log);
    options.device.interruption.throw_if_requested();
    const auto repeats = [&](const auto& failure) { return log.statuses[describe(failure.first)] == failure.second; };
    const auto count = static_cast<double>(std::ranges::count_if(reported_.failures, repeats));
    const auto causes = static_cast<double>(reported_.failures.size());
    result_.figures.push_back({"causes of failure that repeat", "", causes, count, count == causes});
  }

  const ReportedProblem& reported_;
  const runner::Device& device_;
  const ReproductionOptions& options_;
  Listener& listener_;
  Reproduction result_;
};

}  // namespace

Reproduction reproduce(const ReportedProblem& reported, const runner::Device& device,
                       const ReproductionOptions& options, Listener& listener) {
  return Reproducer(reported, device, options, listener).run();
}

}  // namespace tw::tuner

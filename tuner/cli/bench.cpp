#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "results/significance.h"
#include "tuner/cli/batch.h"
#include "tuner/cli/google_benchmark.h"
#include "tuner/cli/peaks.h"
#include "tuner/cli/store_access.h"
#include "tuner/cli/summary.h"
#include "tuner/contest.h"
#include "tuner/identity.h"
#include "tuner/lookup.h"
#include "tuner/manifest.h"

namespace tw::tuner::cli {
namespace {

/// A problem's winner and its baseline. Whichever is asked for a round first, both run it, so their rounds alternate.
class Match {
 public:
  Match(const Plan& plan, Winner winner, const runner::Device& device, const Flags& flags, results::Store& store)
      : plan_(plan), winner_(std::move(winner)), device_(device), flags_(flags), store_(store) {
    const CompiledKernel compiled = generate_winner(plan, device, winner_.config);
    listing_ = listing_of(compiled, device.info().target);
    baseline_ = settled_baseline(plan.settings.baseline.value_or(Baseline()), compiled, device.info().target);
    if (baseline_.kind == Baseline::Kind::Kernel) open_baseline(baseline_, plan);
  }

  bool has_baseline() const { return baseline_.kind != Baseline::Kind::None; }
  bool has_run() const { return rounds_ > 0; }
  /// A baseline that was only guessed at may fail.
  bool is_good() const {
    const bool is_named = plan_.settings.baseline.value_or(Baseline()).kind != Baseline::Kind::Auto;
    return own_.failure.empty() && (other_.failure.empty() || !is_named);
  }

  Repetition repetition(bool of_baseline, size_t number, size_t repetitions) {
    if (number >= rounds_) play(std::max(repetitions, number + 1));
    const Contest::Side& side = of_baseline ? other_ : own_;
    if (!side.failure.empty()) return {.error = side.failure};
    Repetition result{.time_us = side.rounds_us.at(number), .label = side.name};
    const auto flops = static_cast<double>(winner_.trial.outcome.answer.flops);
    if (flops > 0 && (!of_baseline || baseline_.kind != Baseline::Kind::Copy))
      result.counters["GFLOP/s"] = flops / result.time_us / 1e3;
    result.counters["GB/s"] = listing_.tensor_bytes / result.time_us / 1e3;
    if (!of_baseline && is_paired()) result.counters["speedup"] = other_.rounds_us.at(number) / result.time_us;
    return result;
  }

  std::string text() const {
    std::string text = fmt::format("{}\n  {}: ", describe_problem(plan_), describe_config(winner_.config));
    text += own_.failure.empty() ? format_time(results::median(own_.rounds_us)) : "FAILED: " + own_.failure;
    if (!other_.failure.empty()) return text + "\n  no baseline: " + other_.failure + "\n";
    if (!has_baseline()) return text + "\n  no baseline\n";
    text += fmt::format("\n  {}: {}\n", other_.name, format_time(results::median(other_.rounds_us)));
    if (!is_paired()) return text;
    const std::vector<double> ratios = results::speedups(own_.rounds_us, other_.rounds_us);
    text += fmt::format("  The winner runs at {:.3f} of the baseline's speed", results::median(ratios));
    if (const auto interval = results::interval_of(ratios))
      text += fmt::format(" (95% interval: {:.3f} to {:.3f})", interval->first, interval->second);
    return text + ".\n";
  }

  Literal json() const {
    Literal::Dict result = side_json(own_);
    result.insert(result.begin(), {{"kernel", {plan_.kernel.path() + ":" + plan_.kernel.name()}},
                                   {"problem", to_literal(plan_.problem)},
                                   {"config", to_literal(winner_.config)}});
    Literal::Dict baseline = side_json(other_);
    baseline.insert(baseline.begin(), {"name", {other_.name}});
    result.emplace_back("baseline", has_baseline() ? Literal{baseline} : Literal());
    result.emplace_back("speedup", is_paired()
                                       ? Literal{results::median(results::speedups(own_.rounds_us, other_.rounds_us))}
                                       : Literal());
    return {result};
  }

 private:
  static Literal::Dict side_json(const Contest::Side& side) {
    Literal::List rounds;
    for (const double time : side.rounds_us) rounds.push_back({time});
    const bool is_timed = side.failure.empty() && !rounds.empty();
    return {{"time_us", is_timed ? Literal{results::median(side.rounds_us)} : Literal()},
            {"rounds_us", {rounds}},
            {"error", side.failure.empty() ? Literal() : Literal{side.failure}}};
  }

  bool is_paired() const { return has_baseline() && own_.failure.empty() && other_.failure.empty(); }

  /// All rounds at once, so that only one problem's tensors are held at a time.
  void play(size_t rounds) {
    say(fmt::format("timing {} in {} rounds", describe_problem(plan_), rounds));
    Contest contest(plan_, winner_.config, device_, flags_.device_options);
    const Contest::Side& own = contest.add_config(winner_.config);
    const Contest::Side* other = has_baseline() ? &contest.add_baseline(baseline_, listing_, &store_) : nullptr;
    for (rounds_ = 0; rounds_ < rounds; ++rounds_) contest.round();
    own_ = own;
    if (other != nullptr) other_ = *other;
    if (!is_good()) return;
    if (hash_of({setting_hash(device_, plan_.data_hash), own_.code}) != winner_.trial.outcome.key) {
      say_warning("these times are not stored: the winner was tuned with other data, caches, code or toolchain");
      return;
    }
    results::Rematch rematch{own_.code, device_.info().timing_method, environment_of(device_), own_.rounds_us,
                             own_.conditions};
    if (is_paired()) {
      rematch.baseline = other_.name;
      rematch.baseline_job = other_.job;
      rematch.baseline_files = other_.files;
      rematch.baseline_rounds_us = other_.rounds_us;
    } else {
      rematch.baseline = other_.failure;
    }
    store_.record_listing(listing_);
    store_.record_rematch(winner_.problem, rematch);
  }

  const Plan& plan_;
  Winner winner_;
  const runner::Device& device_;
  const Flags& flags_;
  results::Store& store_;
  results::Listing listing_;
  Baseline baseline_;
  size_t rounds_ = 0;
  Contest::Side own_;
  Contest::Side other_;
};

/// "gemm/K=64/M=64", with a number after any that is taken.
std::string benchmark_name(const Plan& plan, std::map<std::string, int>& taken) {
  std::string name = plan.kernel.name();
  for (const auto& [argument, value] : plan.problem) {
    const auto* text = std::get_if<std::string>(&value.value);
    name += fmt::format("/{}={}", argument, text ? *text : python::repr(value));
  }
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' '; }, ' ');
  return ++taken[name] == 1 ? name : fmt::format("{}#{}", name, taken[name]);
}

}  // namespace

Reply run_bench(const Flags& flags) {
  GoogleBenchmark benchmarks(flags.benchmark_flags, flags.json);
  const auto device = open_and_announce(flags);
  require_times(device->info(), "bench");
  const std::vector<Plan> plans = plans_of(jobs_of(flags, device->info().target), flags, *device);
  if (!results::Store::open_existing(flags.store, store_options(flags))) {
    const std::string message = fmt::format("no winner in {}: there is no such store yet; run tune first", flags.store);
    say(message);
    return {.exit = Exit::No, .json = {{"results", {Literal::List()}}, {"error", {message}}}};
  }
  results::Store store = results::Store::open(flags.store, store_options(flags));
  for (const auto& [name, value] : arguments_from_json(environment_of(*device), "the environment")) {
    benchmarks.add_context(name, std::get<std::string>(value.value));
  }

  Reply reply;
  Literal::List misses;
  std::list<Match> matches;
  std::map<std::string, int> names;
  for (const Plan& plan : plans) {
    Lookup lookup =
        look_up(store, {plan.kernel, plan.problem, plan.settings.globals, plan.settings.pass_configs}, *device);
    if (!lookup.winner) {
      say(fmt::format("no winner in {} for {}: {}", flags.store, describe_problem(plan), lookup.miss));
      misses.push_back({Literal::Dict{{"problem", to_literal(plan.problem)}, {"error", {lookup.miss}}}});
      reply.exit = Exit::No;
      continue;
    }
    Match& match = matches.emplace_back(plan, std::move(*lookup.winner), *device, flags, store);
    const std::string name = benchmark_name(plan, names);
    for (const bool of_baseline : {false, true}) {
      if (of_baseline && !match.has_baseline()) continue;
      benchmarks.add(name + (of_baseline ? "/baseline" : "/tilewright"), [&, of_baseline](size_t number) {
        return match.repetition(of_baseline, number, benchmarks.repetitions());
      });
    }
  }
  if (!matches.empty()) benchmarks.run();

  Literal::List results;
  for (const Match& match : matches) {
    if (!match.has_run()) continue;
    results.push_back(match.json());
    reply.text += "\n" + match.text();
    if (!match.is_good()) reply.exit = Exit::No;
  }
  if (!results.empty()) {
    Fleet fleet(*device, 1, flags.device_options.interruption);
    record_peaks(fleet, 0, stored_problem(plans[0].kernel, {}, {}, device->info()), store);
  }
  if (benchmarks.prints_json() || flags.json) say(std::exchange(reply.text, {}));
  reply.json = {{"results", {results}}, {"misses", {misses}}};
  return reply;
}

}  // namespace tw::tuner::cli

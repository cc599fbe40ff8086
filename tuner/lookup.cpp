#include "tuner/lookup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/source/error.h"
#include "tuner/arguments.h"
#include "tuner/identity.h"
#include "tuner/json.h"
#include "tuner/pass_configs.h"
#include "tuner/space.h"

namespace tw::tuner {
namespace {

constexpr int64_t kLatestSeries = 8;

Arguments stored_arguments(const std::string& text) { return arguments_from_json(text, "arguments in the store"); }

/// Spares generating code for most problems. Only integers tell: a type, say, has several spellings.
bool sizes_differ(const Arguments& a, const Arguments& b) {
  return std::ranges::any_of(a, [&](const auto& entry) {
    const auto other = b.find(entry.first);
    return other != b.end() && std::holds_alternative<int64_t>(entry.second.value) && other->second != entry.second;
  });
}

/// Tells which stored trials the kernel, as it is now, would repeat. It generates each config's code only once.
class Verifier {
 public:
  Verifier(const Query& query, const runner::Device& device) : query_(query), device_(device) {}

  /// `as_given` says that the trial's problem was spelled just as the query's is.
  std::optional<Winner> verify(const results::Trial& trial, bool as_given) {
    const Arguments config = stored_arguments(trial.config);
    const auto [entry, is_new] = generated_.try_emplace(trial.config);
    if (is_new) entry->second = generate(config);
    const std::optional<Generated>& now = entry->second;
    if (now && now->code == trial.code) return Winner{config, trial, true};
    if (now && as_given && now->source == trial.source) return Winner{config, trial, false};
    return std::nullopt;
  }

  /// The kernel's text as it is now, once some config has shown it.
  const std::optional<std::string>& source() const { return source_; }

 private:
  struct Generated {
    std::string code;
    std::string source;
  };

  std::optional<Generated> generate(const Arguments& config) {
    const Arguments arguments = merged(config, query_.problem);
    if (merged(query_.problem, config) != arguments) return std::nullopt;
    try {
      const CompiledKernel compiled = device_.generate(
          query_.kernel, as_only_config(with_no_dumps(with_pass_configs(arguments, query_.pass_configs))));
      source_ = compiled.traced.source;
      return Generated{code_hash(compiled), compiled.traced.source};
    } catch (const Error&) {
      return std::nullopt;  // The config is another kernel's, or the kernel no longer takes it.
    }
  }

  const Query& query_;
  const runner::Device& device_;
  std::map<std::string, std::optional<Generated>> generated_;
  std::optional<std::string> source_;
};

auto rank(const Winner& winner, const std::string& timing) {
  const results::Outcome& outcome = winner.trial.outcome;
  return std::tuple(outcome.timing != timing, !winner.same_code, outcome.answer.basis == results::kSelfConsistent,
                    outcome.timing, outcome.beaten, time_us(outcome), winner.trial.config);
}

std::string device_and_threads(const results::Problem& problem) {
  if (problem.threads == 0) return problem.device;
  return fmt::format("{} with --threads {}", problem.device, problem.threads);
}

std::string explain_miss(const results::Store& store, const std::vector<results::Problem>& stored,
                         const results::Problem& wanted) {
  if (stored.empty()) return fmt::format("no kernel named '{}' has been tuned", wanted.kernel);
  if (std::ranges::count(stored, wanted) > 0) {
    const std::vector<results::Trial> winners = store.winners(wanted);
    if (winners.empty()) return "this problem was tuned, but no config won";
    return fmt::format("the stored winner is of another '{}', or of this one before an edit; it was tuned from {}",
                       wanted.kernel, winners[0].path);
  }
  std::set<std::string> devices;
  std::set<std::string> problems;
  for (const results::Problem& problem : stored) {
    if (problem.arguments == wanted.arguments && problem.globals == wanted.globals) {
      devices.insert(device_and_threads(problem));
    }
    std::string name = describe(stored_arguments(problem.arguments));
    if (problem.globals != "{}") name += " with the globals " + describe(stored_arguments(problem.globals));
    problems.insert(name);
  }
  if (!devices.empty()) {
    return fmt::format("this problem was tuned on {}, but not on {}", fmt::join(devices, " and on "),
                       device_and_threads(wanted));
  }
  constexpr ptrdiff_t kListed = 5;
  const auto end = std::next(problems.begin(), std::min(kListed, std::ssize(problems)));
  return fmt::format("this problem has no winner here; '{}' was tuned for {}{}", wanted.kernel,
                     fmt::join(problems.begin(), end, "; "), end == problems.end() ? "" : "; and more");
}

}  // namespace

Lookup look_up(const results::Store& store, const Query& query, const runner::Device& device) {
  const results::Problem wanted =
      stored_problem(query.kernel, with_pass_configs(query.problem, query.pass_configs), query.globals, device.info());
  const std::vector<results::Problem> stored = store.problems(wanted.kernel);
  const std::string& timing = device.info().timing_method;
  std::vector<std::pair<const results::Problem*, bool>> alike;
  for (const results::Problem& problem : stored) {
    if (problem.device != wanted.device || problem.threads != wanted.threads) continue;
    const Arguments arguments = stored_arguments(problem.arguments);
    if (sizes_differ(query.problem, arguments)) continue;
    // A store may hold problems that were named with every pass config.
    alike.emplace_back(&problem, problem.globals == wanted.globals &&
                                     to_json(to_literal(without_inspection(arguments))) == wanted.arguments);
  }

  Verifier verifier(query, device);
  std::optional<Winner> best;
  const auto consider = [&](const results::SourceChoice& sources) {
    for (const auto& [problem, as_given] : alike) {
      for (const results::Trial& trial : store.winners(*problem, sources)) {
        if (best && rank({{}, trial, true}, timing) >= rank(*best, timing)) continue;
        std::optional<Winner> winner = verifier.verify(trial, as_given);
        if (winner) winner->problem = *problem;
        if (winner && (!best || rank(*winner, timing) < rank(*best, timing))) best = std::move(winner);
      }
    }
  };
  // The kernel may have had thousands of texts. Any may give the same code, but the latest and its own are likeliest.
  consider({.latest = kLatestSeries});
  consider({.latest = 0, .text = verifier.source()});
  if (!best) consider({});
  if (best) return {std::move(best), {}};
  return {std::nullopt, explain_miss(store, stored, wanted)};
}

}  // namespace tw::tuner

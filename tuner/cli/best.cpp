#include <fmt/core.h>

#include "tuner/arguments.h"
#include "tuner/cli/console.h"
#include "tuner/cli/store_access.h"
#include "tuner/cli/summary.h"
#include "tuner/nearest.h"

namespace tw::tuner::cli {
namespace {

Reply nearest_reply(const Nearest& nearest, const runner::DeviceInfo& device) {
  return {.json = {{"config", to_literal(*nearest.config)},
                   {"time_us", {nearest.time_us}},
                   {"match", {std::string("nearest")}},
                   {"device", {device.name}},
                   {"compiler", {nearest.compiler}}},
          .text = fmt::format("{}\nnot tuned for this shape; {} on a neighbouring one, on {}\n",
                              describe_config(*nearest.config), format_time(nearest.time_us), describe(device))};
}

}  // namespace

Reply run_best(const Flags& flags) {
  const Query query{language::Kernel(flags.operands.front(), flags.settings.globals), flags.fixed,
                    flags.settings.globals, flags.settings.pass_configs};
  const auto device = open_and_announce(flags);
  require_known_names(query.kernel, device->info().target, names_of(query.problem));

  const auto store = results::Store::open_existing(flags.store, store_options(flags));
  Lookup lookup = store ? look_up(*store, query, *device) : Lookup{.miss = "there is no such store yet"};
  if (!lookup.winner && store && flags.nearest) {
    const Nearest nearest = look_near(flags.store, query, *device);
    if (nearest.config) return nearest_reply(nearest, device->info());
    lookup.miss = nearest.miss;
  }
  if (!lookup.winner) {
    const std::string message = fmt::format("no winner in {}: {}", flags.store, lookup.miss);
    say(message);
    if (store && !flags.nearest) say("hint: --nearest answers from the winners of other sizes");
    return {.exit = Exit::No, .json = {{"config", {}}, {"time_us", {}}, {"match", {}}, {"error", {message}}}};
  }

  const Winner& winner = *lookup.winner;
  const results::Outcome& outcome = winner.trial.outcome;
  if (!winner.same_code) {
    say(fmt::format("warning: this was measured with Tilewright {}, which generated other code; tune it again",
                    winner.trial.compiler));
  }
  if (outcome.timing != device->info().timing_method) {
    say(fmt::format("warning: this was timed by '{}', and there is no winner by '{}'", outcome.timing,
                    device->info().timing_method));
  }
  const std::string& warnings = outcome.answer.warnings;
  if (!warnings.empty()) say("warning: " + warnings);
  const double time = time_us(outcome).value();
  Reply reply{.json = timing_json(winner.config, time, spread(outcome).value(), outcome.answer.flops),
              .text = fmt::format("{}\n{} on {}, {}\n", describe_config(winner.config), format_time(time),
                                  describe(device->info()), outcome.answer.basis)};
  if (outcome.resources) reply.text += describe(*outcome.resources) + "\n";
  reply.json.insert(reply.json.end(), {{"resources", resources_json(outcome.resources)},
                                       {"match", {std::string("exact")}},
                                       {"device", {device->info().name}},
                                       {"checked", {outcome.answer.basis}},
                                       {"warnings", warnings.empty() ? Literal() : Literal{warnings}},
                                       {"compiler", {winner.trial.compiler}},
                                       {"same_code", {winner.same_code}},
                                       {"timing", {outcome.timing}},
                                       {"rounds", {static_cast<int64_t>(round_medians(outcome).size())}},
                                       {"counters", readings_json(outcome.counters)}});
  return reply;
}

}  // namespace tw::tuner::cli

#include "tuner/export/exporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "deploy/binding.h"
#include "deploy/contents.h"
#include "tuner/contest.h"
#include "tuner/export/cover.h"
#include "tuner/export/holding.h"
#include "tuner/export/packing.h"
#include "tuner/export/ranged.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

constexpr int kExportRounds = 3;
/// A tuned shape keeps a binary of its own if run-time sizes cost it more than this.
constexpr double kTolerableSlowdown = 1.03;

std::string title_of(const results::Campaign& campaign) {
  const Arguments arguments = arguments_from_json(campaign.problem.arguments, "arguments in the store");
  return problem_title(campaign.problem.kernel, arguments);
}

void retime(deploy::Option& option, double time_us) {
  option.us_per_work *= time_us / option.time_us;
  option.time_us = time_us;
}

/// Exports the problems of one kernel on one device.
class Exporter {
 public:
  Exporter(const runner::Device& device, const ExportOptions& options, Listener& listener, Shipment& shipment)
      : device_(device),
        options_(options),
        listener_(listener),
        shipment_(shipment),
        ranger_(device, options.device, listener) {}

  void run(const results::Store& store, const std::vector<const results::Campaign*>& campaigns) {
    Reviver reviver(store, *campaigns.front());
    std::list<Holding> holdings;
    for (const results::Campaign* campaign : campaigns) {
      options_.device.interruption.throw_if_requested();
      or_leave_out(title_of(*campaign), [&] { reviver.revive(*campaign, device_, options_, holdings); });
    }
    holdings.sort([](const Holding& a, const Holding& b) { return a.advisor.sizes() < b.advisor.sizes(); });
    if (options_.most_configs) cover(holdings, *options_.most_configs, device_, options_.device, listener_);
    for (Holding& holding : holdings) {
      options_.device.interruption.throw_if_requested();
      or_leave_out(holding.title(), [&] {
        DynamicSizes dynamic;
        if (options_.builds) add_programs(holding, dynamic = dynamic_sizes_of(holding, holdings));
        if (holding.tuned.ranged.empty()) dynamic.clear();
        shipment_.items.push_back({holding.tuned, holding.slowdown, dynamic});
      });
    }
    shipment_.is_whole = shipment_.is_whole && !ranger_.has_failed();
  }

 private:
  void or_leave_out(const std::string& title, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      shipment_.left_out.push_back(
          fmt::format("{}: {}{}{}", title, error.cause(), error.hint().empty() ? "" : "; ", error.hint()));
    } catch (const runner::BuildFailure& failure) {
      shipment_.left_out.push_back(fmt::format("{}: {}", title, failure.what()));
    }
  }

  int32_t number_of(const deploy::Program& program) {
    std::string bytes = to_bytes(program);
    const auto [known, is_new] = numbers_.try_emplace(hash_of({bytes}), shipment_.programs.size());
    if (is_new) shipment_.programs.push_back(std::move(bytes));
    return known->second;
  }

  void add_programs(Holding& holding, const DynamicSizes& dynamic) {
    const CompiledKernel compiled = generate_winner(holding.plan, device_, holding.config());
    holding.tuned.tensors = tensor_forms(holding.advisor.traced(), holding.advisor.sizes());
    std::vector<const Variant*> serving;
    if (!dynamic.empty()) {
      for (const Variant& variant : ranger_.variants(holding, dynamic)) {
        if (value_at(variant.condition, holding.advisor.sizes()).value_or(0) != 0) {
          serving.push_back(&variant);
        } else if (const std::optional<double> time_us = ranger_.time_at_anchor(holding, variant)) {
          add_ranged(holding, variant, *time_us, variant.anchor);
        }
      }
    }
    if (!serving.empty() || !holding.is_proven) race(holding, compiled, serving);
    deploy::Option& own = holding.tuned.advice.options.front();
    if (own.program < 0) own.program = number_of(pack(compiled, device_));
  }

  /// Checks and times the variants at the tuned sizes, beside the binary that was made for those alone.
  void race(Holding& holding, const CompiledKernel& compiled, const std::vector<const Variant*>& variants) {
    listener_.on_stage("checking and timing " + holding.title());
    Contest contest(holding.plan, holding.config(), device_, options_.device);
    const Contest::Side& own = contest.add_config(holding.config());
    std::vector<const Contest::Side*> sides;
    for (const Variant* variant : variants) {
      sides.push_back(
          &contest.add_binary(compiled, variant->program.image, recipe_at(*variant, holding.advisor.sizes())));
    }
    for (int round = 0; round < kExportRounds; ++round) contest.round();
    if (!own.failure.empty()) throw Error({}, "its winner now fails: " + own.failure);
    if (!holding.is_proven) {
      retime(holding.tuned.advice.options.front(), results::median(own.rounds_us));
      holding.tuned.compiler = tilewright_version();
    }
    double least = options_.most_configs ? HUGE_VAL : kTolerableSlowdown;
    std::optional<size_t> chosen;
    for (size_t n = 0; n < variants.size(); ++n) {
      if (!sides[n]->failure.empty()) throw Error({}, "its binary with run-time sizes fails: " + sides[n]->failure);
      add_ranged(holding, *variants[n], results::median(sides[n]->rounds_us), holding.advisor.sizes());
      const double slowdown = results::median(results::speedups(own.rounds_us, sides[n]->rounds_us));
      if (slowdown >= least) continue;
      least = slowdown;
      chosen = n;
    }
    if (!chosen) return;
    holding.slowdown *= least;
    deploy::Option& option = holding.tuned.advice.options.front();
    option.program = number_of(variants[*chosen]->program);
    if (least >= kTolerableSlowdown) retime(option, results::median(sides[*chosen]->rounds_us));
  }

  void add_ranged(Holding& holding, const Variant& variant, double time_us, const SizeValues& timed_at) {
    deploy::Option option = holding.tuned.advice.options.front();
    option.time_us = time_us;
    option.condition = variant.condition;
    option.us_per_work =
        time_us / static_cast<double>(std::max<int64_t>(value_at(option.work, timed_at).value_or(1), 1));
    option.program = number_of(variant.program);
    option.is_ranged = true;
    holding.tuned.advice.options.push_back(std::move(option));
    holding.tuned.ranged = variant.program.sizes;
  }

  const runner::Device& device_;
  const ExportOptions& options_;
  Listener& listener_;
  Shipment& shipment_;
  Ranger ranger_;
  std::map<std::string, int32_t> numbers_;  ///< Of the programs, by their hashes.
};

/// Without the device, only the hashes of the kernel's files tell whether a winner still holds.
void add_without_binaries(const std::vector<const results::Campaign*>& campaigns, Shipment& shipment) {
  const deploy::Origin latest = deploy::tuned_of(*campaigns.front()).origin;
  for (const results::Campaign* campaign : campaigns) {
    deploy::Tuned tuned = deploy::tuned_of(*campaign);
    if (deploy::is_current(tuned.origin, latest, {})) {
      shipment.items.push_back({std::move(tuned)});
    } else {
      shipment.left_out.push_back(title_of(*campaign) +
                                  ": it was tuned from an older text of the kernel; tune it again");
    }
  }
}

}  // namespace

Shipment make_shipment(const results::Store& store, std::vector<results::Campaign> campaigns,
                       const DeviceFinder& device_of, const ExportOptions& options, Listener& listener) {
  campaigns = deploy::latest_first(std::move(campaigns));
  std::map<std::tuple<std::string, std::string, std::string, int>, std::vector<const results::Campaign*>> groups;
  for (const results::Campaign& campaign : campaigns) {
    const results::Problem& problem = campaign.problem;
    auto& group = groups[{problem.kernel, std::filesystem::path(campaign.manifest.path).filename(), problem.device,
                          problem.threads}];
    // Of two timing methods, the later counts.
    if (std::ranges::none_of(group, [&](const auto* other) { return other->problem == problem; }))
      group.push_back(&campaign);
  }
  Shipment shipment;
  for (const auto& [key, group] : groups) {
    const results::Problem& problem = group.front()->problem;
    if (const runner::Device* device = device_of(problem)) {
      Exporter(*device, options, listener, shipment).run(store, group);
      continue;
    }
    add_without_binaries(group, shipment);
    if (!options.builds && !options.most_configs) continue;
    listener.on_warning(
        fmt::format("{} was tuned on {}, which is not here, so it gets lookups only; export on such a machine",
                    problem.kernel, deploy::describe_device(problem.device, problem.threads)));
  }
  for (Shipment::Item& item : shipment.items) item.tuned.origin.folder.clear();
  return shipment;
}

}  // namespace tw::tuner

#include "tuner/cli/muster.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/source/error.h"
#include "tuner/cli/console.h"
#include "tuner/cli/summary.h"

namespace tw::tuner::cli {
namespace {

runner::Node open_node(const std::string& name, const runner::DeviceOptions& options, int compilers) {
  std::vector<std::shared_ptr<const runner::Device>> devices;
  std::ranges::move(runner::open_devices(name, options), std::back_inserter(devices));
  return runner::own_node(devices, compilers);
}

/// A rank offers every GPU that it sees, so that it does not matter whether a host has one rank or one for each.
runner::Node open_rank(const Flags& flags, const runner::DeviceOptions& options) {
  if (flags.device != "auto") return open_node(flags.device == "cuda" ? "cuda:all" : flags.device, options, flags.jobs);
  try {
    return open_node("cuda:all", options, flags.jobs);
  } catch (const Error&) {
    return open_node("cpu", options, flags.jobs);
  }
}

bool has_gpu(const runner::Node& node) {
  return !node.stations.empty() && node.stations[0]->device().info().target.is_cuda();
}

std::unique_ptr<Fleet> fleet_of(std::vector<runner::Node> nodes, const Flags& flags, bool announce) {
  auto fleet = std::make_unique<Fleet>(std::move(nodes), flags.device_options.interruption, say_warning);
  for (size_t kind = 0; announce && kind < fleet->kinds(); ++kind) {
    const int stations = fleet->stations(kind);
    const bool is_plain = stations == 1 && fleet->compilers(kind) == flags.jobs;
    say(fmt::format("using {}{}{}", describe(fleet->device(kind).info()),
                    stations > 1 ? fmt::format(" and {} more like it", stations - 1) : "",
                    is_plain ? "" : fmt::format(", with {} compilers", fleet->compilers(kind))));
  }
  return fleet;
}

}  // namespace

std::unique_ptr<Fleet> muster(const Flags& flags) {
  std::vector<runner::Node> nodes;
  nodes.push_back(open_node(flags.device, flags.device_options, flags.jobs));
  return fleet_of(std::move(nodes), flags, flags.device == "auto" || flags.device == "cuda:all");
}

std::unique_ptr<Fleet> muster(const Flags& flags, runner::Cluster& cluster) {
  std::vector<runner::Node> nodes;
  std::optional<Error> obstacle;
  try {
    nodes.push_back(open_rank(flags, flags.device_options));
  } catch (const Error& error) {
    nodes.push_back(runner::own_node({}, flags.jobs));
    obstacle = error;
  }
  std::vector<std::string> warnings;
  std::ranges::move(cluster.gather([&](const std::string& warning) { warnings.push_back(warning); }),
                    std::back_inserter(nodes));
  if (obstacle && nodes.size() == 1) throw Error(*obstacle);
  if (obstacle) say_warning("rank 0 only coordinates: " + obstacle->cause());
  std::ranges::for_each(warnings, say_warning);

  if (std::ranges::any_of(nodes, has_gpu)) {
    for (runner::Node& node : nodes) {
      if (has_gpu(node) || node.stations.empty()) continue;
      say_warning(fmt::format("a rank on {} has no GPU, and runs no trial", node.host));
      node.stations.clear();
    }
  }
  return fleet_of(std::move(nodes), flags, true);
}

void lend_devices(const Flags& flags, runner::Cluster& cluster) {
  cluster.serve([&](runner::Interruption interruption) {
    runner::DeviceOptions options = flags.device_options;
    options.interruption = interruption;
    return open_rank(flags, options);
  });
}

}  // namespace tw::tuner::cli

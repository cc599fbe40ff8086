#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tuner/export/holding.h"

namespace tw::tuner {

/// What `tune export` writes.
struct Shipment {
  struct Item {
    deploy::Tuned tuned;
    double slowdown = 1;   ///< Of what serves it, against its own winner.
    DynamicSizes dynamic;  ///< Those that some binary of it takes at run time.
  };

  std::vector<Item> items;
  std::vector<std::string> programs;
  std::vector<std::string> left_out;  ///< Each problem, and why.
  bool is_whole = true;               ///< Whether every binary that was asked for is there.
};

/// The device that a problem was tuned on; null if this machine has none like it.
using DeviceFinder = std::function<const runner::Device*(const results::Problem&)>;

/// Takes the campaigns' winners. Those of a device that is not here get no binary. Throws Error and Interrupted.
Shipment make_shipment(const results::Store& store, std::vector<results::Campaign> campaigns,
                       const DeviceFinder& device_of, const ExportOptions& options, Listener& listener);

}  // namespace tw::tuner

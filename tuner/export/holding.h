#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "deploy/table.h"
#include "runner/toolchain/temporary_folder.h"
#include "tuner/advice.h"
#include "tuner/tuning.h"

namespace tw::tuner {

/// "gemm with K=64 M=64 N=64".
std::string problem_title(const std::string& kernel, const Arguments& problem);

/// A stored winner that the kernel, as it is now, still stands behind.
struct Holding {
  Holding(Job own_job, Plan own_plan, const Target& target, std::vector<TimedConfig> own_ranking)
      : job(std::move(own_job)),
        plan(std::move(own_plan)),
        ranking(std::move(own_ranking)),
        advisor(plan, target, ranking.front().config) {}
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;

  /// The config that is exported.
  const Arguments& config() const { return ranking.front().config; }
  std::string title() const;

  Job job;
  Plan plan;
  std::vector<TimedConfig> ranking;
  Advisor advisor;
  deploy::Tuned tuned;
  /// Whether this toolchain's binary of the config has been checked and timed.
  bool is_proven = false;
  double slowdown = 1;  ///< Of what is exported, against the problem's own winner.
};

struct ExportOptions {
  runner::DeviceOptions device;
  DynamicSizes dynamic;    ///< Over those of the jobs.
  Arguments pass_configs;  ///< The same.
  std::optional<int64_t> most_configs;
  bool builds = true;  ///< Else no binary is wanted.
};

/// Sets up the problems of one kernel again: from its file, or else from the store's copy of that.
class Reviver {
 public:
  /// `latest` is the kernel's last campaign. Throws Error.
  Reviver(const results::Store& store, const results::Campaign& latest);

  /// Adds the campaign's winner to `holdings`. Throws Error, saying why, if that no longer holds.
  void revive(const results::Campaign& campaign, const runner::Device& device, const ExportOptions& options,
              std::list<Holding>& holdings);

 private:
  std::string unpacked_job(const results::Campaign& campaign);

  const results::Store& store_;
  toolchain::TemporaryFolder folder_;
  int unpacked_ = 0;
  std::string path_;
};

}  // namespace tw::tuner

#pragma once

#include <string>
#include <vector>

#include "runner/tensors/elements.h"
#include "runner/tensors/npy.h"
#include "tests/support/scratch_folder.h"
#include "tests/tuner/scripted_device.h"
#include "tests/tuner/values.h"
#include "tuner/flag_values.h"
#include "tuner/lookup.h"
#include "tuner/tuning.h"

// The tuning loop on a scripted device, with a store of its own.
namespace tw::tuner::fixture {

struct Log final : Listener {
  std::vector<std::string> tried;
  int64_t prior_trials = 0;

  void on_stage(const std::string& /*stage*/) override {}
  void on_priors(const PriorCount& priors) override { prior_trials = priors.trials; }
  void on_trial(const Arguments& config, const results::Outcome& outcome, bool /*reused*/,
                const Scoreboard& /*board*/) override {
    if (outcome.status != results::Status::Pruned) tried.push_back(describe(config));
  }
};

struct Tuning {
  test::ScratchFolder folder;
  results::Store store = results::Store::open(folder.path() / "store.db");
  ScriptedDevice device;
  TuningOptions options{.jobs = 2, .store = &store};
  Job job{.kernel = folder.write("scale.py", kernel_text("scale.py")) + ":scale", .problems = {args(R"({"n": 40})")}};
  Log log;

  void use_row_sums() {
    job.kernel = folder.path() / "scale.py:row_sums";
    job.problems = {args(R"({"rows": 4, "columns": 13})")};
  }

  TuningResult run(const std::vector<std::string>& axes) {
    job.settings.space.clear();
    for (const std::string& axis : axes) job.settings.space.push_back(parse_axis(axis));
    log = {};
    device.builds = device.sessions = device.timings = 0;
    return tune(make_plans(job, device).at(0), device, options, log);
  }

  Lookup look(const std::string& problem) const {
    return look_up(store, {language::Kernel(job.kernel), args(problem)}, device);
  }

  /// The winner's config, or why there is none.
  std::string best(const std::string& problem = R"({"n": 40})") const {
    const Lookup lookup = look(problem);
    return lookup.winner ? describe(lookup.winner->config) : lookup.miss;
  }

  std::string save(const std::string& name, const std::vector<int64_t>& shape, double value) const {
    const tensors::Tensor tensor({name, ir::kFloat32, shape});
    for (int64_t n = 0; n < tensor.spec().element_count(); ++n) tensors::set_element(tensor.view(), n, value);
    tensors::write_npy(folder.path() / name, tensor.view());
    return folder.path() / name;
  }
};

/// Such as "ok=2 pruned=1".
inline std::string counts(const TuningResult& result) {
  Arguments counted;
  for (const results::Status status : results::kStatuses) {
    if (const int64_t count = result.board.count(status)) counted[std::string(to_string(status))] = {count};
  }
  return describe(counted);
}

inline std::string winner(const TuningResult& result) {
  return result.ranking.empty() ? "none" : describe(result.ranking[0].config);
}

inline std::string axis_up_to(const std::string& name, int first, int last) {
  std::string text = name + "=" + std::to_string(first);
  for (int value = first + 1; value <= last; ++value) text += "," + std::to_string(value);
  return text;
}

}  // namespace tw::tuner::fixture

#pragma once

#include <map>
#include <string>
#include <vector>

#include "deploy/advice.h"
#include "results/store.h"
#include "tuner/plan.h"

// What a problem's trials say of other sizes, in the form that libtilewright reads.
namespace tw::tuner {

struct TimedConfig {
  Arguments config;
  double time_us = 0;
};

/// A problem's integer arguments and globals, with the defaults that a config leaves.
using SizeValues = std::map<std::string, int64_t>;

/// Nothing if a formula (see runner/launch/formula.h) has no value there.
std::optional<int64_t> value_at(const std::string& formula, const SizeValues& values);
/// The formula that holds where all of these do.
std::string all_of(const std::vector<std::string>& conditions);

/// Follows how configs of one problem use its sizes. The plan must outlive it. Methods throw Error and Unfit.
class Advisor {
 public:
  /// The sizes are those that shape the tensors under that config, and the job's dynamic ones.
  Advisor(const Plan& plan, const Target& target, const Arguments& config);

  const SizeValues& sizes() const { return sizes_; }
  /// Under that config, with the formulas of its tensors' shapes.
  const language::TracedKernel& traced() const { return traced_; }

  /// For compiling a config at other sizes. Globals keep their values.
  Arguments arguments(const Arguments& config, const SizeValues& values) const;

  deploy::Option option(const TimedConfig& timed) const;
  /// `ranking` has the winner first. A config is left out if a faster one has the same formulas.
  deploy::Advice advise(const std::vector<TimedConfig>& ranking) const;

 private:
  bool grows_on_chip(const Arguments& config, const std::string& size) const;

  const Plan& plan_;
  const Target& target_;
  Arguments defaults_;
  SizeValues sizes_;
  language::TracedKernel traced_;
};

/// Keeps the advice of a ranking whose winner has that code, unless the store has it already.
void record_advice(results::Store& store, const results::Problem& problem, const Plan& plan,
                   const runner::DeviceInfo& device, const std::string& code, const std::vector<TimedConfig>& ranking);

}  // namespace tw::tuner

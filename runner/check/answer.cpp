#include "runner/check/answer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"
#include "compiler/tile/operations.h"
#include "runner/check/census.h"
#include "runner/check/sample.h"
#include "runner/tensors/parameters.h"

namespace tw::check {
namespace {

using tensors::TensorView;

std::vector<size_t> result_params(const ir::Function& function) {
  const std::vector<tensors::Parameter> parameters = tensors::parameters_of(function);
  std::vector<size_t> params;
  for (size_t n = 0; n < parameters.size(); ++n) {
    if (parameters[n].role != tensors::Role::Input) params.push_back(n);
  }
  return params;
}

void check_bound(std::string_view name, std::optional<double> value) {
  if (value && !(std::isfinite(*value) && *value >= 0)) {
    throw Error({}, fmt::format("{} must be a finite number and not negative, but is {}", name, *value));
  }
}

void add_warnings(const AnswerTensor& output, const Census& census, std::vector<std::string>& warnings) {
  const std::string& name = output.values.spec().name;
  const int64_t total = output.values.spec().element_count();
  if (census.unwritten > 0) {
    warnings.push_back(fmt::format("the kernel never writes {} of the {} elements of '{}'; does its grid cover them?",
                                   census.unwritten, total, name));
  }
  if (census.not_finite > 0) {
    warnings.push_back(fmt::format(
        "{} of the {} elements of '{}' are NaN or infinite in the answer; is a tile read before it is cleared, or does "
        "a value overflow?",
        census.not_finite, total, name));
  }
  if (census.largest == 0 && census.unwritten + census.not_finite < total) {
    warnings.push_back(fmt::format("every number in the answer for '{}' is 0", name));
  } else if (census.largest > 0 && output.tolerance.atol + output.tolerance.rtol * census.largest >= census.largest) {
    warnings.push_back(fmt::format(
        "the tolerance for '{}' (rtol {:.2g}, atol {:.2g}) is as large as its values, so wrong ones can pass", name,
        output.tolerance.rtol, output.tolerance.atol));
  }
}

class AnswerMaker {
 public:
  AnswerMaker(const ir::Function& function, const std::vector<TensorView>& initial, const AnswerOptions& options)
      : function_(function),
        initial_(initial),
        options_(options),
        outputs_(result_params(function)),
        censuses_(initial.size()),
        tolerances_(initial.size()),
        tf32_tolerances_(initial.size()) {}

  Answer make() {
    check_options();
    const auto stages = split_into_stages(function_);
    const bool needs_parts = !stages || std::ranges::any_of(*stages, &Stage::accumulates);
    if (needs_parts && options_.plain_part && !interpret(/*only_if_quick=*/true) && run_launch_by_launch())
      return collect();
    if (stages) {
      run_in_stages(*stages);
    } else {
      const Stage whole{.written = outputs_};
      Sample sample(function_, whole, initial_, options_);
      measure(sample);
      results_ = sample.take_results();
      count_values();
    }
    return collect();
  }

 private:
  void check_options() const {
    check_bound("rtol", options_.rtol);
    check_bound("atol", options_.atol);
    for (const auto& [name, rtol] : options_.output_rtol) check_bound("rtol", rtol);
    for (const auto& [name, atol] : options_.output_atol) check_bound("atol", atol);
    std::vector<std::string> names;
    names.reserve(outputs_.size());
    for (const size_t param : outputs_) names.push_back(initial_[param].spec.name);
    for (const auto& [name, expected] : options_.expected) {
      const auto found = std::find(names.begin(), names.end(), name);
      if (found == names.end()) {
        throw Error({},
                    fmt::format("'{}' is given as an expected output, but the kernel writes only: {}", name,
                                fmt::join(names, ", ")),
                    suggest(name, names));
      }
      const tensors::TensorSpec& spec = initial_[outputs_[found - names.begin()]].spec;
      if (expected.spec.type != spec.type || expected.spec.shape != spec.shape) {
        throw Error({}, fmt::format("the expected output '{}' is {}, but the kernel's is {}", name,
                                    type_and_shape(expected.spec), type_and_shape(spec)));
      }
    }
  }

  const TensorView* expected(size_t param) const {
    const auto found = options_.expected.find(initial_[param].spec.name);
    return found == options_.expected.end() ? nullptr : &found->second;
  }

  void run_in_stages(const std::vector<Stage>& stages) {
    // With expected outputs, a run of our own serves only to feed later stages.
    if (options_.expected.empty() || stages.size() > 1) {
      if (!interpret(/*only_if_quick=*/options_.plain_run != nullptr)) {
        if (run_plainly() && sample(stages, /*verify=*/true)) return;
        start_again();
        interpret(/*only_if_quick=*/false);
      }
    }
    sample(stages, /*verify=*/false);
  }

  /// Runs each launch plainly and verifies it before the next, which may overwrite what it read or wrote.
  bool run_launch_by_launch() {
    results_.emplace(initial_, outputs_);
    try {
      for (const Stage& stage : stages_of(function_)) {
        if (stage.written.empty()) continue;
        const Workspace before(results_->views(), stage.written);
        options_.plain_part(*stage.launch, {}, results_->views());
        for (const size_t param : stage.written) censuses_[param] = take_census((*results_)[param]);
        Sample sample(function_, stage, before.views(), options_);
        measure(sample);
        if (stage.accumulates ? sample.verify_alone(tolerances_) : sample.verify(*results_, tolerances_))
          return start_again();
      }
    } catch (const Error&) {
      return start_again();
    }
    count_values();
    return true;
  }

  /// Forgets the tolerances of an attempt that has failed, and gives false.
  bool start_again() {
    tolerances_ = tf32_tolerances_ = Tolerances(initial_.size());
    return false;
  }

  bool interpret(bool only_if_quick) {
    results_.emplace(initial_, outputs_);
    reference::Interpreter interpreter(function_, results_->views(),
                                       {.limits = options_.limits, .passes_asserts = true});
    for (size_t launch = 0; launch < interpreter.launch_count(); ++launch) {
      const int64_t blocks = ir::product(interpreter.grid(launch));
      const int64_t work_before = interpreter.work();
      for (int64_t done = 0; done < blocks; ++done) {
        const double work_ahead = static_cast<double>(interpreter.work() - work_before) / std::max<int64_t>(done, 1) *
                                  static_cast<double>(blocks - done);
        if (only_if_quick && interpreter.work() + work_ahead > options_.work_limit) return false;
        interpreter.run_block(launch, done);
        note(interpreter.failed_assert());
      }
    }
    return true;
  }

  bool run_plainly() {
    results_.emplace(initial_, outputs_);
    try {
      options_.plain_run(results_->views());
      return true;
    } catch (const Error& error) {
      warnings_.push_back("the interpreter ran the whole problem, because the plain CPU run failed: " + error.cause());
      return false;
    }
  }

  /// Measures the tolerances. False if the results so far fail to be verified.
  bool sample(const std::vector<Stage>& stages, bool verify) {
    count_values();
    for (const Stage& stage : stages) {
      if (stage.written.empty()) continue;
      std::vector<TensorView> before = initial_;
      for (const size_t param : stage.earlier) before[param] = (*results_)[param];
      Sample sample(function_, stage, std::move(before), options_);
      measure(sample);
      if (const auto mismatch = verify ? sample.verify(*results_, tolerances_) : std::nullopt) {
        warnings_.push_back(fmt::format(
            "the interpreter ran the whole problem, because the plain CPU run differs from it ({}); do blocks race, or "
            "is a tile read before it is written?",
            mismatch->message));
        return false;
      }
    }
    return true;
  }

  void count_values() {
    for (const size_t param : outputs_) {
      if (expected(param) || results_)
        censuses_[param] = take_census(expected(param) ? *expected(param) : (*results_)[param]);
    }
  }

  /// The trial of the reference config reports the assert. Here it would cost every other config its answer.
  void note(const std::optional<ir::Trap>& failed_assert) {
    if (!failed_assert || std::exchange(has_failed_assert_, true)) return;
    warnings_.push_back("the answer was made by running on past a failed device assert: " + failed_assert->message);
  }

  void measure(const Sample& sample) {
    note(sample.failed_assert());
    std::vector<double> largest;
    largest.reserve(censuses_.size());
    for (const Census& census : censuses_) largest.push_back(census.largest);
    const bool input_casts = !options_.expected.empty();
    sample.measure({.input_casts = input_casts}, largest, tolerances_);
    if (!tile::has_float32_gemm(function_)) {
      tf32_tolerances_ = tolerances_;
      return;
    }
    sample.measure({.tf32 = true, .input_casts = input_casts}, largest, tf32_tolerances_);
  }

  Tolerance overridden(const std::string& name, const Tolerance& measured) const {
    const auto own_or = [&](const std::map<std::string, double>& by_output, double otherwise) {
      return by_output.contains(name) ? by_output.at(name) : otherwise;
    };
    return {own_or(options_.output_rtol, options_.rtol.value_or(measured.rtol)),
            own_or(options_.output_atol, options_.atol.value_or(measured.atol))};
  }

  Answer collect() {
    Answer answer{.basis = options_.expected.empty() ? Basis::SelfConsistent : Basis::ExpectedOutputs,
                  .warnings = std::move(warnings_),
                  .proves_nothing = true};
    for (const size_t param : outputs_) {
      const std::string& name = initial_[param].spec.name;
      const bool is_own_scratch =
          std::ranges::count(function_.scratch, function_.params[param]) > 0 && !expected(param);
      if (is_own_scratch || options_.scratch.contains(name) ||
          (answer.basis == Basis::ExpectedOutputs && !expected(param)))
        continue;
      tensors::Tensor values =
          expected(param) ? tensors::copy_of({initial_[param].spec, expected(param)->data}) : results_->take(param);
      answer.outputs.push_back(
          {param, std::move(values), overridden(name, tolerances_[param]), overridden(name, tf32_tolerances_[param])});
      add_warnings(answer.outputs.back(), censuses_[param], answer.warnings);
      if (censuses_[param].largest > 0) answer.proves_nothing = false;
    }
    if (answer.proves_nothing) {
      answer.warnings.emplace_back("the answer holds no finite number but 0, so matching it proves nothing");
    }
    return answer;
  }

  const ir::Function& function_;
  const std::vector<TensorView>& initial_;
  const AnswerOptions& options_;
  std::vector<size_t> outputs_;
  std::optional<Workspace> results_;  ///< Of a whole run.
  std::vector<Census> censuses_;
  Tolerances tolerances_;
  Tolerances tf32_tolerances_;
  std::vector<std::string> warnings_;
  bool has_failed_assert_ = false;
};

}  // namespace

std::string_view to_string(Basis basis) {
  return basis == Basis::ExpectedOutputs ? "checked against expected outputs" : "self-consistent";
}

Answer make_answer(const ir::Function& function, const std::vector<TensorView>& initial, const AnswerOptions& options) {
  return AnswerMaker(function, initial, options).make();
}

}  // namespace tw::check

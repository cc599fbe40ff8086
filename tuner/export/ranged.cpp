#include "tuner/export/ranged.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/tile/operations.h"
#include "tuner/arguments.h"
#include "tuner/contest.h"
#include "tuner/export/packing.h"
#include "tuner/pass_configs.h"

namespace tw::tuner {
namespace {

constexpr int64_t kDeclaredRange = 65536;
constexpr int64_t kAlignedMultiple = 16;  ///< Of elements, which makes 16 bytes of any type.
constexpr size_t kMostVariants = 8;
constexpr int64_t kSmallSize = 16;

std::string sizes_text(const SizeValues& values, const DynamicSizes& sizes) {
  Arguments shown;
  for (const auto& [name, size] : sizes) shown[name] = {values.at(name)};
  return describe(shown);
}

/// Ascending: both ends, the neighbours of the tuned value, and round and ragged numbers of every magnitude.
std::set<int64_t> probes_of(const ir::Size& size, int64_t tuned) {
  std::set<int64_t> probes;
  const auto add = [&](int64_t value) {
    probes.insert(std::clamp(value / size.multiple * size.multiple, size.low, size.high));
  };
  for (const int64_t value : {size.low, size.low + size.multiple, size.high, tuned - 1, tuned, tuned + size.multiple})
    add(value);
  for (int64_t power = 2; power < size.high; power *= 2) {
    for (const int64_t value : {power, power + size.multiple, power + power / 2, power + power / 2 + 3}) add(value);
  }
  return probes;
}

/// The job's problem at other sizes, with that config alone. Files that no longer fit give way to random data.
Plan plan_at(const Holding& holding, const SizeValues& values, const runner::Device& device,
             runner::Interruption interruption) {
  Job job = holding.job;
  job.problems = {holding.advisor.arguments({}, values)};
  job.problems[0].erase(kPassConfigs);
  job.settings.where.clear();
  job.settings.space.clear();
  job.settings.derive = Derive::Never;
  for (const auto& [name, value] : holding.config()) job.settings.space.push_back({name, {value}});
  job.data.expected.clear();
  for (const auto& [tensor, shape] : holding.advisor.traced().shapes) {
    const auto differs = [&](const std::string& extent) {
      return value_at(extent, values) != value_at(extent, holding.advisor.sizes());
    };
    if (std::ranges::any_of(shape, differs)) job.data.inputs.erase(tensor);
  }
  const Arguments& first = holding.plan.reference ? holding.plan.reference->config : holding.config();
  job.settings.answer_with =
      value_at(holding.advisor.option({first}).condition, values).value_or(0) != 0 ? first : holding.config();
  return make_plans(job, device, interruption).at(0);
}

/// Gives its time, or 0 if it is only checked. Throws Error if it fails.
double run_at(const Holding& holding, const Variant& variant, const SizeValues& values, bool timed,
              const runner::Device& device, const runner::DeviceOptions& options) {
  const Plan plan = plan_at(holding, values, device, options.interruption);
  Contest contest(plan, holding.config(), device, options);
  const Contest::Side& side = contest.add_binary(generate_winner(plan, device, holding.config()), variant.program.image,
                                                 recipe_at(variant, values));
  timed ? contest.round() : contest.check();
  if (!side.failure.empty()) throw Error({}, side.failure);
  return timed ? side.rounds_us.front() : 0;
}

}  // namespace

class Ranger::Maker {
 public:
  Maker(Ranger& ranger, const Holding& holding, const DynamicSizes& sizes)
      : ranger_(ranger),
        holding_(holding),
        sizes_(sizes),
        tuned_(holding.advisor.sizes()),
        allowed_(holding.tuned.advice.options.front().condition) {
    for (const auto& [name, size] : sizes)
      start_[name] = std::clamp(tuned_.at(name) / size.multiple * size.multiple, size.low, size.high);
    start_.insert(tuned_.begin(), tuned_.end());
    probes_ = {start_};
    SizeValues lowest = start_;
    for (const auto& [name, size] : sizes) {
      lowest[name] = size.low;
      for (const int64_t value : probes_of(size, start_.at(name))) probes_.emplace_back(start_)[name] = value;
    }
    probes_.push_back(lowest);
    const auto is_refused = [&](const SizeValues& probe) { return !holds(allowed_, probe); };
    if (const auto first = std::ranges::find_if(probes_, is_refused); first != probes_.end()) refused_ = *first;
    std::erase_if(probes_, is_refused);
  }

  std::vector<Variant> run() {
    for (const SizeValues& probe : probes_) {
      const auto serves = [&](const std::string& condition) { return holds(condition, probe); };
      const auto stays = [&](const std::string& name) { return probe.at(name) == start_.at(name); };
      if (tried_.size() == kMostVariants) break;
      if (std::ranges::none_of(tried_, serves) && std::ranges::all_of(pinned_, stays)) attempt(probe, sizes_);
    }
    if (const DynamicSizes aligned = aligned_sizes(); aligned != sizes_ && !variants_.empty()) attempt(start_, aligned);
    if (const DynamicSizes small = small_sizes(); small != sizes_ && !variants_.empty()) attempt(start_, small);
    warn_of_gaps();
    return std::move(variants_);
  }

  /// Whether its binaries take one of the sizes as a constant, and so serve no problem that differs in it.
  bool has_pinned() const { return !pinned_.empty(); }

 private:
  static bool holds(const std::string& condition, const SizeValues& values) {
    return value_at(condition, values).value_or(0) != 0;
  }

  DynamicSizes aligned_sizes() const {
    DynamicSizes aligned = sizes_;
    for (auto& [name, size] : aligned) {
      const auto is_row = [&](const auto& tensor) { return tensor.second.back() == size.name; };
      if (start_.at(name) % kAlignedMultiple != 0 || kAlignedMultiple % size.multiple != 0 || pinned_.contains(name) ||
          std::ranges::none_of(holding_.advisor.traced().shapes, is_row)) {
        continue;
      }
      size = {name, (size.low + kAlignedMultiple - 1) / kAlignedMultiple * kAlignedMultiple,
              size.high / kAlignedMultiple * kAlignedMultiple, kAlignedMultiple};
    }
    return aligned;
  }

  /// A CPU's gemm is quite another program where it is known to have few rows.
  DynamicSizes small_sizes() const {
    const bool multiplies =
        std::ranges::any_of(holding_.advisor.traced().module.functions, tile::has_gemm, &ir::Function::body);
    DynamicSizes small = sizes_;
    if (!multiplies || ranger_.device_.info().target.is_cuda()) return small;
    for (auto& [name, size] : small) {
      const int64_t high = kSmallSize / size.multiple * size.multiple;
      if (start_.at(name) <= high && size.low < high && !pinned_.contains(name)) size.high = std::min(size.high, high);
    }
    return small;
  }

  void warn(const std::string& cause, bool is_failure) {
    ranger_.listener_.on_warning(fmt::format("for {}: {}", holding_.title(), cause));
    ranger_.has_failed_ = ranger_.has_failed_ || is_failure;
  }

  void warn_of_gaps() {
    const auto gap = std::ranges::find_if(probes_, [&](const SizeValues& probe) {
      return std::ranges::all_of(pinned_, [&](const std::string& name) { return probe.at(name) == start_.at(name); }) &&
             std::ranges::none_of(variants_, [&](const Variant& variant) { return holds(variant.condition, probe); });
    });
    if (variants_.empty()) return;
    if (gap != probes_.end()) warn("some sizes in the range get no binary, such as " + sizes_text(*gap, sizes_), false);
    if (refused_)
      warn("its config does not serve all sizes in the range, such as " + sizes_text(*refused_, sizes_), false);
  }

  Arguments arguments_at(const SizeValues& values) const {
    return as_only_config(holding_.advisor.arguments(holding_.config(), values));
  }

  std::string condition_of(const language::TracedKernel& traced, const DynamicSizes& sizes) const {
    std::vector<std::string> conditions = {allowed_};
    for (const python::Decision& decision : traced.decisions) conditions.push_back(decision.formula);
    for (const auto& [name, value] : tuned_) {
      if (!sizes.contains(name)) {
        conditions.push_back(fmt::format("{} {} ==", name, value));
        continue;
      }
      const ir::Size& size = sizes.at(name);
      conditions.push_back(fmt::format("{0} {1} >= {0} {2} <= &", name, size.low, size.high));
      if (size.multiple > 1) conditions.push_back(fmt::format("{} {} % 0 ==", name, size.multiple));
    }
    return all_of(conditions);
  }

  /// Notes the sizes that the kernel took as constants, and says whether any other is left.
  bool has_freedom(const language::TracedKernel& traced, const SizeValues& anchor) {
    for (const auto& [name, size] : sizes_) {
      const std::string pin = fmt::format("{} {} ==", name, anchor.at(name));
      const auto decision = std::ranges::find(traced.decisions, pin, &python::Decision::formula);
      // Far from the tuned sizes, that may be one special case of many.
      if (decision == traced.decisions.end() || anchor.at(name) == size.low || anchor != start_ ||
          !pinned_.insert(name).second)
        continue;
      const Span& place = decision->place;
      warn(fmt::format("{} cannot be dynamic, as {} needs its value", name,
                       place ? fmt::format("{}:{}", place->file->path, place->line) : "the kernel"),
           holding_.plan.settings.dynamic.contains(name));
    }
    return pinned_.size() < sizes_.size();
  }

  void attempt(const SizeValues& anchor, const DynamicSizes& sizes) {
    CompileOptions options{.target = ranger_.device_.info().target};
    for (const auto& [name, size] : sizes) options.sizes.push_back(size);
    const size_t tried = tried_.size();
    try {
      const language::TracedKernel traced =
          trace(holding_.plan.kernel, arguments_at(anchor), options.target, {options.sizes, true});
      const std::string condition = tried_.emplace_back(condition_of(traced, sizes));
      if (!has_freedom(traced, anchor)) return;
      std::vector<SizeValues> served;
      std::ranges::copy_if(probes_, std::back_inserter(served),
                           [&](const SizeValues& probe) { return holds(condition, probe); });
      for (const SizeValues& probe : served) {
        const auto again = trace(holding_.plan.kernel, arguments_at(probe), options.target, {options.sizes, true});
        if (to_text(again.module) == to_text(traced.module)) continue;
        throw Error({}, fmt::format("the kernel is another program at {}", sizes_text(probe, sizes)));
      }
      ranger_.listener_.on_stage(fmt::format("building and checking {} with run-time sizes, for {}",
                                             describe(holding_.config()), holding_.title()));
      Variant variant{pack(compile(holding_.plan.kernel, arguments_at(anchor), options), ranger_.device_), condition,
                      anchor};
      for (const SizeValues& values : checks_among(served, anchor)) check(variant, values);
      variants_.push_back(std::move(variant));
    } catch (const Error& error) {
      if (tried_.size() == tried) tried_.emplace_back("0");
      if (first_fault_.insert(error.cause()).second)
        warn("no binary serves sizes like " + sizes_text(anchor, sizes) + ": " + error.cause(), true);
    } catch (const runner::BuildFailure& failure) {
      warn("no binary serves sizes like " + sizes_text(anchor, sizes) + ": " + failure.what(), true);
    }
  }

  /// For each size: its least value, and the nearest below and above the anchor's. Far larger ones would take too long.
  std::set<SizeValues> checks_among(const std::vector<SizeValues>& served, const SizeValues& anchor) const {
    std::set<SizeValues> checks;
    for (const auto& [name, size] : sizes_) {
      std::map<int64_t, SizeValues> line;
      for (const SizeValues& probe : served) line.emplace(probe.at(name), probe);
      if (line.empty()) continue;
      checks.insert(line.begin()->second);
      if (const auto above = line.upper_bound(anchor.at(name)); above != line.end()) checks.insert(above->second);
      if (const auto own = line.lower_bound(anchor.at(name)); own != line.begin())
        checks.insert(std::prev(own)->second);
    }
    checks.erase(anchor);
    return checks;
  }

  void check(const Variant& variant, const SizeValues& values) const {
    try {
      run_at(holding_, variant, values, false, ranger_.device_, ranger_.options_);
    } catch (const Error& error) {
      throw Error({}, fmt::format("at {}: {}", sizes_text(values, sizes_), error.cause()));
    }
  }

  Ranger& ranger_;
  const Holding& holding_;
  const DynamicSizes& sizes_;
  const SizeValues& tuned_;
  const std::string allowed_;  ///< By the rules, the asserts and alignment.
  SizeValues start_;           ///< The tuned sizes, brought into their ranges.
  std::vector<SizeValues> probes_;
  std::optional<SizeValues> refused_;
  std::vector<std::string> tried_;  ///< Conditions.
  std::set<std::string> pinned_;
  std::set<std::string> first_fault_;
  std::vector<Variant> variants_;
};

DynamicSizes dynamic_sizes_of(const Holding& holding, const std::list<Holding>& all) {
  DynamicSizes sizes = holding.plan.settings.dynamic;
  for (const std::string& name : holding.advisor.traced().declared_dynamic) {
    if (!holding.advisor.sizes().contains(name) || sizes.contains(name)) continue;
    int64_t high = kDeclaredRange;
    for (const Holding& other : all) {
      if (other.advisor.sizes().contains(name)) high = std::max(high, other.advisor.sizes().at(name));
    }
    sizes[name] = {name, 1, std::min(high, kLargestDynamicSize)};
  }
  return sizes;
}

const std::vector<Variant>& Ranger::variants(const Holding& holding, const DynamicSizes& sizes) {
  Arguments fixed = merged(holding.plan.settings.globals, holding.plan.arguments(holding.config()));
  for (const auto& [name, size] : sizes) fixed.erase(name);
  const std::string key = describe(fixed) + to_json(to_literal(sizes)) + holding.tuned.advice.options.front().condition;
  if (const auto shared = made_.find(key); shared != made_.end()) return shared->second;
  Maker maker(*this, holding, sizes);
  std::vector<Variant> made = maker.run();
  return made_.try_emplace(maker.has_pinned() ? key + holding.title() : key, std::move(made)).first->second;
}

std::optional<double> Ranger::time_at_anchor(const Holding& holding, const Variant& variant) {
  const auto [known, is_new] = times_us_.try_emplace(&variant);
  try {
    if (is_new) known->second = run_at(holding, variant, variant.anchor, true, device_, options_);
  } catch (const Error& error) {
    listener_.on_warning(
        fmt::format("for {}: a binary with run-time sizes is left out: {}", holding.title(), error.cause()));
    has_failed_ = true;
  }
  return known->second;
}

launch::Recipe recipe_at(const Variant& variant, const SizeValues& values) {
  std::vector<int64_t> numbers;
  for (const std::string& name : variant.program.sizes) numbers.push_back(values.at(name));
  return variant.program.recipe_for(numbers);
}

}  // namespace tw::tuner

#include "tuner/derived_space.h"

#include <algorithm>
#include <exception>
#include <functional>

#include "tuner/derived_rules.h"
#include "tuner/derived_values.h"
#include "tuner/identity.h"
#include "tuner/pass_configs.h"

namespace tw::tuner {
namespace {

// A CPU's times vary smoothly, and few configs are pruned; a GPU's space loses most of its own to rules and twins.
constexpr uint64_t kMostCpuConfigs = 700;
constexpr uint64_t kMostGpuConfigs = 1'000'000;

/// An axis with more values than the space may have room for, likeliest first.
struct Offer {
  Axis axis;
  double weight = 1;  ///< Its share of the values.
  size_t taken = 1;
};

double weight_of(Use use, const Target& target) {
  switch (use) {
    case Use::GemmTile:
    case Use::RowTile:
    case Use::OuterTile: return 3;
    case Use::GemmDepth: return target.is_cuda() ? 2 : 3;
    case Use::Split:
    case Use::Threads:
    case Use::Stages: return 2;
    default: return 1;
  }
}

/// Finds out which values reach the generated code, by compiling a few configs with and without them.
class Effects {
 public:
  Effects(const Prober& prober, const Tunables& tunables, const std::vector<Offer>& offers) : prober_(prober) {
    // A knob may bear only on what the defaults lack, such as a second stage or enough rows for a warpgroup.
    Arguments likely = tunables.start;
    for (size_t n = 0; n < offers.size(); ++n) {
      const Tunable& tunable = tunables.all[n];
      const int64_t usual = tunable.use == Use::GemmTile ? 64 : tunable.use == Use::Threads ? 128 : 2;
      const bool matters = tunable.use == Use::GemmTile || tunable.use == Use::Threads || tunable.use == Use::Stages;
      const Literal value{usual / tunable.scale};
      if (matters && std::ranges::count(offers[n].axis.values, value) > 0) likely[tunable.name] = value;
    }
    for (const Arguments& config : {tunables.start, likely}) {
      if (!samples_.empty() && samples_[0].first == config) continue;
      if (const auto code = code_of(config)) samples_.emplace_back(config, *code);
    }
  }

  bool is_known() const { return !samples_.empty(); }

  bool changes_code(const std::string& name, const Literal& value) const {
    return std::ranges::any_of(samples_, [&](const auto& sample) {
      const Arguments config = merged(sample.first, {{name, value}});
      return config != sample.first && code_of(config) != sample.second;
    });
  }

 private:
  std::optional<std::string> code_of(const Arguments& config) const {
    prober_.interruption.throw_if_requested();
    try {
      return code_hash(compile(prober_.kernel, with_no_dumps(merged(prober_.fixed, config)), {prober_.target}));
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  const Prober& prober_;
  std::vector<std::pair<Arguments, std::string>> samples_;
};

void add_knobs(const Prober& prober, const Effects& effects, std::vector<Offer>& offers) {
  for (const std::string& name : knob_names()) {
    if (prober.fixed.contains(name)) continue;
    Axis axis{name};
    for (const int64_t value : knob_values(name, prober.target)) {
      if (axis.values.empty() || effects.changes_code(name, {value})) axis.values.push_back({value});
    }
    if (axis.values.size() > 1) offers.push_back({std::move(axis)});
  }
}

/// Takes one value after another, each for the axis that has the fewest for its weight, while there is room.
void take_values(std::vector<Offer>& offers, uint64_t most_configs) {
  const auto fullness = [](const Offer* offer) { return static_cast<double>(offer->taken) / offer->weight; };
  for (uint64_t size = 1;;) {
    Offer* next = nullptr;
    for (Offer& offer : offers) {
      if (offer.taken == offer.axis.values.size() || size / offer.taken * (offer.taken + 1) > most_configs) continue;
      if (next == nullptr || fullness(&offer) < fullness(next)) next = &offer;
    }
    if (next == nullptr) return;
    size = size / next->taken * (next->taken + 1);
    ++next->taken;
  }
}

int64_t integer_of(const Literal& value) {
  const auto* number = std::get_if<int64_t>(&value.value);
  return number ? *number : static_cast<int64_t>(value == Literal{true});
}

}  // namespace

std::optional<DerivedSpace> derive_space(const language::Kernel& kernel, const Target& target, const Arguments& fixed,
                                         const Arguments& suggested, runner::Interruption interruption,
                                         const std::set<std::string>& kept) {
  const Prober prober{kernel, target, fixed, interruption};
  const std::optional<Tunables> tunables = find_tunables(prober, suggested);
  if (!tunables) return std::nullopt;

  std::vector<Offer> offers;
  for (const Tunable& tunable : tunables->all) {
    offers.push_back({{tunable.name, values_for(tunable, *tunables, prober)}, weight_of(tunable.use, target)});
  }
  const Effects effects(prober, *tunables, offers);
  for (size_t n = 0; effects.is_known() && n < offers.size(); ++n) {
    std::vector<Literal>& values = offers[n].axis.values;
    const auto matters = [&](const Literal& value) { return effects.changes_code(offers[n].axis.name, value); };
    if (std::ranges::none_of(values, matters)) values.resize(1);
    // A CPU's gemm may heed only whether there is more than one stage.
    if (!target.is_cuda() && tunables->all[n].use == Use::Stages) {
      values.erase(std::remove_if(values.begin() + 1, values.end(), std::not_fn(matters)), values.end());
    }
  }
  add_knobs(prober, effects, offers);
  take_values(offers, target.is_cuda() ? kMostGpuConfigs : kMostCpuConfigs);

  DerivedSpace space;
  const Arguments defaults = kernel.defaults(target);
  for (auto& [axis, weight, taken] : offers) {
    const bool needs_value = tunables->start.contains(axis.name) &&
                             (!defaults.contains(axis.name) || defaults.at(axis.name) != axis.values[0]);
    if (taken == 1 && !needs_value && !kept.contains(axis.name)) continue;
    space.start[axis.name] = axis.values[0];
    axis.values.resize(taken);
    std::ranges::sort(axis.values, {}, integer_of);
    space.axes.push_back(std::move(axis));
  }
  space.rules = rules_for(space.axes, *tunables, prober);
  return space;
}

}  // namespace tw::tuner

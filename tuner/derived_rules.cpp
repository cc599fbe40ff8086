#include "tuner/derived_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tw::tuner {
namespace {

/// What each thread holds of the sums of one tensor core instruction.
constexpr int64_t kLeastSums = 4;

/// A coefficient times some axes.
struct Product {
  double coefficient = 1;
  std::vector<std::string> names;

  std::string text() const {
    std::vector<std::string> factors = names;
    if (coefficient != 1 || names.empty()) factors.insert(factors.begin(), fmt::format("{}", coefficient));
    return fmt::format("{}", fmt::join(factors, " * "));
  }
};

/// Finds formulas for the sites of the busiest launch, from a trace for each value of each axis.
class Fitter {
 public:
  Fitter(const std::vector<Axis>& axes, const Tunables& tunables, const Prober& prober)
      : tunables_(tunables), launch_(busiest_launch(tunables.at_start.workload)) {
    for (const Axis& axis : axes) {
      for (const Literal& value : axis.values) {
        if (!tunables.start.contains(axis.name) || value == tunables.start.at(axis.name)) continue;
        if (auto probe = prober(merged(tunables.start, {{axis.name, value}}))) {
          variants_.push_back({axis.name, number(value), std::move(probe->workload)});
        }
      }
    }
  }

  const LaunchWorkload& at_start() const { return tunables_.at_start.workload[launch_]; }

  /// Nothing if some site of that measure has no such formula.
  std::optional<std::vector<Product>> fit(Measure measure) const {
    std::vector<Product> products;
    for (const auto& [site, value] : at_start().sites) {
      if (site.measure != measure) continue;
      const std::optional<Product> product = fit(site, value);
      if (!product) return std::nullopt;
      products.push_back(*product);
    }
    return products;
  }

 private:
  struct Variant {
    std::string name;
    double value;
    Workload workload;
  };

  static double number(const Literal& value) {
    const auto* integer = std::get_if<int64_t>(&value.value);
    return integer ? static_cast<double>(*integer) : 0;
  }

  std::optional<Product> fit(const Site& site, double value) const {
    Product product{value};
    std::map<std::string, bool> is_factor;
    for (const Variant& variant : variants_) {
      const double start = number(tunables_.start.at(variant.name));
      const std::optional<double> other = Count{launch_, site}.in(variant.workload);
      if (!other || (*other != value && (start == 0 || *other * start != value * variant.value))) return std::nullopt;
      const auto [known, is_new] = is_factor.emplace(variant.name, *other != value);
      if (known->second != (*other != value)) return std::nullopt;
      if (!is_new || !known->second) continue;
      product.names.push_back(variant.name);
      product.coefficient /= start;
    }
    return product;
  }

  const Tunables& tunables_;
  size_t launch_;
  std::vector<Variant> variants_;
};

std::optional<std::string> register_rule(const Fitter& fitter, const Target& target) {
  const auto fragments = fitter.fit(Measure::FragmentBytes);
  const auto threads = fitter.fit(Measure::Threads);
  if (!fragments || fragments->empty() || !threads) return std::nullopt;
  const std::vector<double> sizes = fitter.at_start().all(Measure::FragmentBytes);
  // Of the fragments that follow the same axes, only the largest counts; and none that another holds as a factor.
  std::vector<std::string> terms;
  for (const Product& fragment : *fragments) {
    const auto dwarfs = [&](const Product& other) {
      const bool has_all = std::ranges::all_of(
          fragment.names, [&](const std::string& name) { return std::ranges::count(other.names, name) > 0; });
      return has_all && other.coefficient >= fragment.coefficient && other.text() != fragment.text();
    };
    const std::string term = Product{fragment.coefficient / 4, fragment.names}.text();
    if (std::ranges::none_of(*fragments, dwarfs) && std::ranges::count(terms, term) == 0) terms.push_back(term);
  }
  if (std::ranges::all_of(*fragments, [](const Product& each) { return each.names.empty(); })) return std::nullopt;

  const double at_start = std::ranges::max(sizes) / 4 / fitter.at_start().most(Measure::Threads);
  const std::string divisor = threads->front().text();
  const std::string each_thread =
      fmt::format("{} / {}", terms.size() == 1 ? terms[0] : fmt::format("max({})", fmt::join(terms, ", ")),
                  divisor.find('*') == std::string::npos ? divisor : "(" + divisor + ")");
  const double most = std::max<double>(target.registers_per_thread, std::ceil(at_start));
  const bool has_least = fitter.at_start().most(Measure::GemmDepth) > 0 && at_start >= kLeastSums;
  return fmt::format("{}{} <= {}", has_least ? fmt::format("{} <= ", kLeastSums) : "", each_thread, most);
}

std::optional<std::string> ring_rule(const Fitter& fitter, const Target& target) {
  const auto slots = fitter.fit(Measure::SlotBytes);
  const auto stages = fitter.fit(Measure::Stages);
  if (!slots || slots->empty() || !stages || stages->size() != 1 || stages->front().names.empty()) return std::nullopt;
  const LaunchWorkload& start = fitter.at_start();
  if (start.sum(Measure::SlotBytes) * start.most(Measure::Stages) > static_cast<double>(target.max_shared_bytes)) {
    return std::nullopt;
  }
  std::map<std::vector<std::string>, double> coefficients;
  for (const Product& slot : *slots) coefficients[slot.names] += slot.coefficient;
  std::vector<std::string> terms;
  terms.reserve(coefficients.size());
  for (const auto& [names, coefficient] : coefficients) terms.push_back(Product{coefficient, names}.text());
  // The tiles of a single stage may share memory.
  return fmt::format("{0} < 2 or {0} * ({1}) <= {2}", stages->front().text(), fmt::join(terms, " + "),
                     target.max_shared_bytes);
}

}  // namespace

std::vector<std::string> rules_for(const std::vector<Axis>& axes, const Tunables& tunables, const Prober& prober) {
  std::vector<std::string> rules;
  if (!prober.target.is_cuda()) return rules;
  const Fitter fitter(axes, tunables, prober);
  for (const auto& rule : {register_rule(fitter, prober.target), ring_rule(fitter, prober.target)}) {
    if (rule) rules.push_back(*rule);
  }
  return rules;
}

}  // namespace tw::tuner

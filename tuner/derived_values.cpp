#include "tuner/derived_values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "compiler/ir/integer.h"
#include "tuner/features.h"

namespace tw::tuner {
namespace {

/// A tile of another size than a power of two may pad its extent by this much.
constexpr double kMostPadding = 1.15;
/// Both a tensor core's rows, and the float32 lanes of the widest vector.
constexpr int64_t kGemmGrain = 16;

/// Values, each with how unlikely it is to be the best.
using Ranks = std::map<int64_t, double>;

bool is_power_of_two(int64_t value) { return std::has_single_bit(static_cast<uint64_t>(value)); }

/// The powers of two in a range, and the multiples of `kGemmGrain` that lie `steps` to an octave between them.
Ranks extents_around(double ideal, int64_t least, int64_t most, int steps) {
  Ranks ranks;
  for (int64_t power = 1; power <= most; power *= 2) {
    for (int step = 0; step < steps; ++step) {
      const int64_t extent = power + power * step / steps;
      if (extent < least || extent > most || (step > 0 && extent % kGemmGrain != 0)) continue;
      const double oddness = step == 0 ? 0 : 2 * step == steps ? 0.6 : 1.8;
      ranks.try_emplace(extent, std::abs(std::log2(static_cast<double>(extent) / ideal)) + oddness);
    }
  }
  return ranks;
}

Ranks in_order(std::initializer_list<int64_t> values) {
  Ranks ranks;
  for (const int64_t value : values) ranks.emplace(value, ranks.size());
  return ranks;
}

class Chooser {
 public:
  Chooser(const Tunable& tunable, const Tunables& tunables, const Prober& prober)
      : tunable_(tunable),
        tunables_(tunables),
        prober_(prober),
        target_(prober.target),
        launch_(tunables.at_start
                    .workload[tunable.count ? tunable.count->launch : busiest_launch(tunables.at_start.workload)]),
        start_(std::get<int64_t>(tunables.start.at(tunable.name).value)) {}

  std::vector<Literal> values() const {
    std::vector<std::pair<double, int64_t>> ranked;
    const double extent = least_extent(tunable_, tunables_, prober_);
    double fewest = HUGE_VAL;
    for (const auto& [scaled, rank] : candidates()) {
      const int64_t value = scaled / tunable_.scale;
      const std::optional<Probe> probe =
          scaled % tunable_.scale == 0 ? probe_with(tunable_, value, tunables_, prober_) : std::nullopt;
      if (!probe) continue;
      const double padding = padding_of(tunable_, value, *probe, extent);
      if (tunable_.count) {
        // Where the loop is gone, one tile holds all.
        const std::optional<double> count = tunable_.count->in(probe->workload);
        if (!is_worth_trying(scaled, count, fewest, padding, *probe)) continue;
        // A power of two stays even if the size before it needs as few tiles, since it may align better.
        if (count && is_power_of_two(scaled)) fewest = *count;
        if (!count && static_cast<double>(value) >= extent) fewest = 0;
      }
      if (value != start_) ranked.emplace_back(rank + 4 * (padding - 1), value);
    }
    std::ranges::sort(ranked);
    std::vector<Literal> values = {{start_}};
    for (const auto& [rank, value] : ranked) values.push_back({value});
    return values;
  }

 private:
  bool is_worth_trying(int64_t scaled, std::optional<double> count, double fewest, double padding,
                       const Probe& probe) const {
    if (padding < 1) return false;
    // The fewest rows that wgmma takes, however few the problem has.
    if (target_.capability == 90 && tunable_.use == Use::GemmTile && scaled == 4 * kGemmGrain) return true;
    if (count.value_or(1) >= fewest) return false;
    // Neither a warpgroup's rows nor a swizzled row's bytes divide 48.
    if (target_.is_cuda() && !is_power_of_two(scaled) && scaled < 4 * kGemmGrain) return false;
    if (!is_power_of_two(scaled)) return padding <= (is_gemm() ? kMostPadding : 1) && (count || is_gemm());
    if (tunable_.use == Use::Split && scaled > 2) {
      constexpr double kEnoughBlocks = 16;  // For each processor.
      return probe.workload[busiest_launch(probe.workload)].blocks() <= kEnoughBlocks * target_.processors;
    }
    constexpr double kMostSmallestTiles = 64;
    return !is_gemm() || !target_.is_cuda() || scaled > kGemmGrain || count <= kMostSmallestTiles;
  }

  bool is_gemm() const { return tunable_.use == Use::GemmTile || tunable_.use == Use::GemmDepth; }

  /// A CPU's gemm with few rows uses each element of `b` only a few times, and may do best to stream long rows of it.
  bool is_thin() const {
    constexpr double kFewRows = 64;
    return !target_.is_cuda() && std::ranges::any_of(tunables_.all, [&](const Tunable& other) {
      return other.use == Use::GemmTile && other.count->site.measure == Measure::GridExtent &&
             least_extent(other, tunables_, prober_) <= kFewRows;
    });
  }

  /// A CPU's tile may have any size, and so also that of an equal share of its extent.
  Ranks cpu_gemm_tiles() const {
    const int64_t widening = is_thin() ? 4 : 1;
    const double ideal = ideal_gemm_tile() * static_cast<double>(widening);
    const int64_t most = 1024 * widening;
    Ranks ranks = extents_around(ideal, kGemmGrain, most, 4);
    const auto extent = static_cast<int64_t>(least_extent(tunable_, tunables_, prober_)) * tunable_.scale;
    for (const int64_t parts : {1, 2, 4}) {
      const int64_t share =
          parts == 1 && extent < kGemmGrain ? extent : ir::ceil_div(extent, parts * kGemmGrain) * kGemmGrain;
      if (share < 1 || share > most) continue;
      const double rank = std::abs(std::log2(static_cast<double>(share) / ideal)) / 2;
      ranks[share] = ranks.contains(share) ? std::min(ranks[share], rank) : rank;
    }
    return ranks;
  }

  /// In one step, the sums never leave the registers.
  Ranks cpu_gemm_depths() const {
    const bool thin = is_thin();
    const int64_t deepest = thin ? 4096 : 2048;
    Ranks ranks = thin ? in_order({8, 128, 4, 16, 32, 64, 256, 512}) : in_order({128, 512, 256, 64, 1024, 32, 16});
    const auto extent = static_cast<int64_t>(least_extent(tunable_, tunables_, prober_)) * tunable_.scale;
    if (extent > 0) ranks[extent <= deepest ? extent : 1024] = -1;
    return ranks;
  }

  /// Of a square tile: on a CPU, two of them fill the L2 cache. It is less where too few blocks would be left.
  double ideal_gemm_tile() const {
    const double tile =
        target_.is_cuda() ? 128 : std::sqrt(static_cast<double>(l2_cache_bytes()) / (2 * sizeof(float)));
    double blocks = launch_.blocks();
    int axes = 0;
    for (const Tunable& other : tunables_.all) {
      if (other.use != Use::GemmTile || other.count->site.measure != Measure::GridExtent) continue;
      blocks *= static_cast<double>(std::get<int64_t>(tunables_.start.at(other.name).value) * other.scale) / tile;
      ++axes;
    }
    const double shortfall = std::min(blocks / target_.processors, 1.0);
    return std::max(axes == 0 ? tile : tile * std::pow(shortfall, 1.0 / axes), 2.0 * kGemmGrain);
  }

  /// Before they are divided by the tunable's scale.
  Ranks candidates() const {
    const bool on_gpu = target_.is_cuda();
    const int64_t start = std::max<int64_t>(start_ * tunable_.scale, 1);
    const auto bytes = std::max<int64_t>(std::llround(launch_.most(Measure::OperandBytes)), 1);
    const double like_start = static_cast<double>(start);
    switch (tunable_.use) {
      case Use::GemmTile: return on_gpu ? extents_around(ideal_gemm_tile(), kGemmGrain, 256, 2) : cpu_gemm_tiles();
      case Use::GemmDepth:
        // A tensor core takes 32 bytes of K at once, and a swizzled row has 128.
        return on_gpu ? extents_around(128.0 / static_cast<double>(bytes), 32 / bytes,
                                       256 / std::min<int64_t>(bytes, 2), 1)
                      : cpu_gemm_depths();
      case Use::RowTile:
        return extents_around(like_start, start < kGemmGrain ? 1 : std::max(start / 16, kGemmGrain), 16 * start, 2);
      case Use::OuterTile:
        return extents_around(like_start, start > 256 ? start / 16 : 1, std::max<int64_t>(8 * start, on_gpu ? 16 : 64),
                              1);
      case Use::Split: return extents_around(2, 1, 64, 1);
      case Use::Threads:
        return launch_.most(Measure::GemmDepth) > 0 ? in_order({128, 256, 384, 64, 512})
                                                    : in_order({128, 256, 64, 512, 32, 1024});
      // On a CPU the stages are the distance of prefetches, and 1 makes none.
      case Use::Stages: return on_gpu ? in_order({2, 3, 4, 1, 5, 6}) : in_order({2, 1, 3});
      case Use::Unroll: return in_order({1, 2, 4, 8});
      case Use::Panel: return in_order({8, 4, 16});
      case Use::PanelSwitch:
      case Use::Pinned: break;
    }
    return {};
  }

  const Tunable& tunable_;
  const Tunables& tunables_;
  const Prober& prober_;
  const Target& target_;
  const LaunchWorkload& launch_;
  int64_t start_;
};

}  // namespace

std::vector<Literal> values_for(const Tunable& tunable, const Tunables& tunables, const Prober& prober) {
  const Literal& start = tunables.start.at(tunable.name);
  if (tunable.use == Use::Pinned) return {start};
  if (tunable.use == Use::PanelSwitch) return {start, {start == Literal{false}}};
  return Chooser(tunable, tunables, prober).values();
}

}  // namespace tw::tuner

#include "results/report/roofline.h"

#include <fmt/core.h>

namespace tw::results {
namespace {

constexpr double kClearlyFaster = 1.1;

std::string rate_text(double rate, std::string_view unit) {
  return rate >= 999.5e9 ? fmt::format("{:.3g} T{}/s", rate / 1e12, unit)
                         : fmt::format("{:.3g} G{}/s", rate / 1e9, unit);
}

}  // namespace

Json roofline_of(const Campaign& campaign) {
  if (!campaign.winner || !campaign.listing || campaign.listing->tensor_bytes <= 0) return nullptr;
  const Listing& listing = *campaign.listing;
  if (listing.peak.empty())
    return {{"text", "Its work depends on its data, so it is not counted, and there is no roofline."}};
  const Outcome& outcome = campaign.winner->outcome;
  Readings peaks = campaign.peaks;
  // A copy of as many bytes shows whether tensors of this size stay in some cache, and how fast that one is.
  bool fits_cache = false;
  if (const auto& rematch = campaign.rematch;
      rematch && rematch->baseline_job == R"("copy")" && peaks.contains(kMemoryPeak)) {
    const double rate = listing.tensor_bytes / median(rematch->baseline_rounds_us) * 1e6;
    if ((fits_cache = rate > kClearlyFaster * peaks.at(kMemoryPeak))) peaks[kCachePeak] = rate;
  }
  const auto peak = [&](const std::string& name) {
    return peaks.contains(name) ? std::optional(peaks.at(name)) : std::nullopt;
  };
  const double seconds = time_us(outcome).value() / 1e6;
  const double operations = outcome.answer.flops > 0 ? static_cast<double>(outcome.answer.flops) : listing.operations;
  const double speed = operations / seconds;
  const double bandwidth = listing.tensor_bytes / seconds;

  std::string sentence = fmt::format("It does {} and moves {} of its tensors, at {:.3g} operations a byte. ",
                                     rate_text(speed, "FLOP"), rate_text(bandwidth, "B"), speed / bandwidth);
  Json bound;
  std::optional<double> share;
  if (!peak(listing.peak) || !peak(kMemoryPeak)) {
    sentence += peaks.empty() ? "The device's peaks are not in the store; tune bench measures them."
                              : fmt::format("No peak was measured for {}.", listing.peak);
  } else {
    const bool is_cached = fits_cache || (bandwidth > kClearlyFaster * *peak(kMemoryPeak) && peak(kCachePeak));
    const char* level = is_cached ? kCachePeak : kMemoryPeak;
    const bool by_compute = speed / *peak(listing.peak) >= bandwidth / *peak(level);
    bound = by_compute ? "compute" : level;
    share = by_compute ? speed / *peak(listing.peak) : bandwidth / *peak(level);
    sentence += fmt::format("That is {:.0f}% of the nearest roof: the measured {} peak of {}.", 100 * *share,
                            by_compute ? "compute" : level,
                            by_compute ? rate_text(*peak(listing.peak), "FLOP") : rate_text(*peak(level), "B"));
    if (*share > kClearlyFaster)
      sentence += " So it does less work than was counted, or the peak was measured on a busy device.";
  }
  return {{"operations", operations},
          {"bytes", listing.tensor_bytes},
          {"traffic_bytes", listing.traffic_bytes},
          {"peak_flops", figure(peak(listing.peak))},
          {"memory_bandwidth", figure(peak(kMemoryPeak))},
          {"cache_bandwidth", figure(peak(kCachePeak))},
          {"bound", bound},
          {"share", figure(share)},
          {"text", sentence}};
}

}  // namespace tw::results

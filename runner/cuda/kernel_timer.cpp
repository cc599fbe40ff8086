#include "runner/cuda/kernel_timer.h"

#include <algorithm>

#include "compiler/source/error.h"

namespace tw::runner {
namespace {

/// Twice the cache, whose replacement is not strictly in order of use.
size_t flush_bytes(const launch::Context& context) {
  const int cache_bytes = context.driver().attribute(context.device(), CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  return 2 * static_cast<size_t>(std::max(cache_bytes, 1));
}

/// The first of a few attempts that gives something.
auto despite_lost_records(auto attempt) {
  for (int left = 3; left > 0; --left) {
    if (auto result = attempt()) return *result;
  }
  throw Error({}, "cannot time kernels: CUPTI keeps losing their activity records");
}

}  // namespace

KernelTimer::KernelTimer(const launch::Context& context, const launch::Stream& stream)
    : driver_(context.driver()),
      stream_(stream),
      flush_(driver_, flush_bytes(context)),
      trace_(ActivityTrace::subscribe()) {
  if (trace_) trace_->enable();
}

std::string KernelTimer::method(bool has_cupti) {
  return has_cupti ? "cupti, L2 flushed" : "events (another profiler holds CUPTI), L2 flushed";
}

std::vector<std::string> KernelTimer::kernels_of(const std::function<void()>& launch) {
  std::vector<std::string> names;
  if (!trace_) return names;
  for (const KernelRecord& kernel : despite_lost_records([&] { return record(launch); })) names.push_back(kernel.name);
  return names;
}

std::vector<double> KernelTimer::samples_us(const Workload& workload, int count) {
  if (!trace_) return with_events(workload, count);
  return despite_lost_records([&] { return try_with_cupti(workload, count); });
}

void KernelTimer::prepare(const Workload& workload) const {
  if (workload.restore) workload.restore();
  flush_.clear(stream_);
}

std::optional<std::vector<KernelRecord>> KernelTimer::record(const std::function<void()>& queue) {
  stream_.synchronize();
  trace_->take();  // Those of earlier launches.
  queue();
  stream_.synchronize();
  return trace_->take();
}

std::optional<std::vector<double>> KernelTimer::try_with_cupti(const Workload& workload, int count) {
  std::optional<std::vector<KernelRecord>> records = record([&] {
    for (int sample = 0; sample < count; ++sample) {
      prepare(workload);
      workload.launch();
    }
  });
  if (!records) return std::nullopt;
  // The driver may use kernels of its own to clear and copy memory.
  std::erase_if(*records,
                [&](const KernelRecord& kernel) { return std::ranges::count(workload.kernels, kernel.name) == 0; });
  if (records->size() != count * workload.kernels.size()) return std::nullopt;

  std::vector<double> samples(count);
  for (size_t index = 0; index < records->size(); ++index) {
    const KernelRecord& kernel = (*records)[index];
    samples[index / workload.kernels.size()] += static_cast<double>(kernel.end_ns - kernel.start_ns) / 1e3;
  }
  return samples;
}

std::vector<double> KernelTimer::with_events(const Workload& workload, int count) const {
  const launch::Event start(driver_);
  const launch::Event end(driver_);
  std::vector<double> samples(count);
  for (double& sample : samples) {
    // The flush keeps the GPU busy while the rest is queued, which hides most of the launch's latency.
    prepare(workload);
    start.record(stream_);
    workload.launch();
    end.record(stream_);
    stream_.synchronize();
    sample = end.microseconds_since(start);
  }
  return samples;
}

}  // namespace tw::runner

#include "runner/cuda/kernel_timer.h"

#include <algorithm>

#include "compiler/source/error.h"
#include "runner/cuda/cache_sweep.h"

namespace tw::runner {
namespace {

/// The first of a few attempts that gives something.
auto despite_lost_records(auto attempt) {
  for (int left = 3; left > 0; --left) {
    if (auto result = attempt()) return *result;
  }
  throw Error({}, "cannot time kernels: CUPTI keeps losing their activity records");
}

}  // namespace

KernelTimer::KernelTimer(const launch::Context& context, const launch::Stream& stream, Cache cache)
    : driver_(context.driver()), stream_(stream), trace_(ActivityTrace::subscribe()) {
  if (cache == Cache::Cold) flush_.emplace(driver_, bytes_to_flush_l2(context));
  if (trace_) {
    trace_->enable();
  } else {
    gate_.emplace(driver_, stream_);
  }
}

std::string KernelTimer::method(bool has_cupti, Cache cache) {
  return std::string(has_cupti ? "cupti" : "events (another profiler holds CUPTI)") +
         (cache == Cache::Cold ? ", L2 flushed" : ", L2 warm");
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
  if (flush_) flush_->clear(stream_);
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

std::vector<double> KernelTimer::with_events(const Workload& workload, int count) {
  const launch::Event start(driver_);
  const launch::Event end(driver_);
  const auto queue = [&] {
    prepare(workload);
    start.record(stream_);
    workload.launch();
    end.record(stream_);
  };
  std::vector<double> samples(count);
  for (double& sample : samples) {
    while (!gate_->run(queue)) {
    }
    sample = end.microseconds_since(start);
  }
  return samples;
}

}  // namespace tw::runner

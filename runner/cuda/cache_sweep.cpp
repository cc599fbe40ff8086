#include "runner/cuda/cache_sweep.h"

#include <algorithm>

namespace tw::runner {
namespace {

constexpr int kSweepThreads = 256;
constexpr size_t kSweepBlockBytes = kSweepThreads * 32;

/// Each thread reads from one sector of 32 bytes. The driver compiles it.
constexpr const char* kSweepPtx = R"(
.version 8.0
.target sm_80
.address_size 64
.visible .entry tw_sweep(.param .u64 memory) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<1>;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2;
  ld.param.u64 %rd0, [memory];
  cvta.to.global.u64 %rd0, %rd0;
  mad.wide.u32 %rd0, %r0, 32, %rd0;
  ld.volatile.global.u32 %r0, [%rd0];
  ret;
})";

}  // namespace

size_t bytes_to_flush_l2(const launch::Context& context) {
  const int cache_bytes = context.driver().attribute(context.device(), CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  return 2 * static_cast<size_t>(std::max(cache_bytes, 1));
}

CacheSweep::CacheSweep(const launch::Context& context, const launch::Stream& stream)
    : stream_(stream),
      blocks_(static_cast<int64_t>((bytes_to_flush_l2(context) + kSweepBlockBytes - 1) / kSweepBlockBytes)),
      memory_(context.driver(), blocks_ * kSweepBlockBytes),
      kernel_(context.driver(), kSweepPtx, {.steps = {{"tw_sweep", blocks_, kSweepThreads}}}) {}

}  // namespace tw::runner

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "runner/toolchain/toolchain.h"

namespace tw::toolchain {

struct CacheOptions {
  std::filesystem::path folder;
  int64_t max_bytes = 0;  ///< 0 for no cache.
};

/// From $TILEWRIGHT_CACHE and $TILEWRIGHT_CACHE_MB, with the defaults of docs/devices.md. Throws Error.
CacheOptions cache_options_from_environment();

/// A toolchain that asks `toolchain` only for what the folder lacks. Failures are not kept. Any number of processes may
/// share the folder, and whatever is wrong with it costs only builds.
std::unique_ptr<Toolchain> with_binary_cache(std::unique_ptr<Toolchain> toolchain,
                                             const CacheOptions& options = cache_options_from_environment());

}  // namespace tw::toolchain

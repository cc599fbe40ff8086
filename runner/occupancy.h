#pragma once

#include <cstdint>

#include "compiler/target/target.h"

namespace tw::runner {

/// How much of an SM a launch can fill, if its grid is large enough.
struct Occupancy {
  int blocks = 0;    ///< Resident at once; 0 if not even one fits.
  double share = 0;  ///< Their warps over the most that the SM holds.
};

/// For blocks of `threads` on a CUDA target. `registers` is each thread's, or 0 if that is not known yet.
Occupancy occupancy_of(const Target& target, int64_t threads, int64_t registers, int64_t shared_bytes);

}  // namespace tw::runner

#pragma once

#include "runner/emulator/memory.h"

namespace tw::emulator {

void initialize_mbarrier(Warp& warp, int lane, const Place& place, int64_t arrivals);

/// Throws unless the place holds an mbarrier whose initialisation is ordered before this use.
Mbarrier& find_mbarrier(Warp& warp, int lane, const Place& place, bool for_async_proxy = false);

void announce_bytes(Warp& warp, int lane, Mbarrier& barrier, int64_t bytes);
void arrive(Warp& warp, int lane, Mbarrier& barrier, int64_t count);

/// The running instruction's copy will complete that many of the barrier's bytes, as late as it can.
/// Returns the access that it makes.
Access start_signalling_copy(Warp& warp, int lane, Mbarrier& barrier, int64_t bytes);

/// The barrier gets an arrival, as late as it can, that shows the end of the lane's cp.asyncs so far.
void arrive_after_copies(Warp& warp, int lane, Mbarrier& barrier);

}  // namespace tw::emulator

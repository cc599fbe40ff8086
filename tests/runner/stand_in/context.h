#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <span>
#include <string>
#include <vector>

/// A GPU, which is also its primary context.
struct CUctx_st {
  struct Block {
    std::vector<std::byte> storage;
    std::span<std::byte> bytes;  ///< The aligned part of it.
    bool on_host = false;
  };

  int capability = 0;
  size_t memory_bytes = 0;
  int retains = 0;
  std::list<Block> blocks;
  std::list<std::span<std::byte>> variables;  ///< Of modules. Copies may reach them.
  std::vector<std::function<void()>> queue;   ///< One is right only for streams that are ordered with the default one.
  uint64_t clock_ns = 1;
  bool cache_is_warm = false;
  bool was_held = false;  ///< The work now running was queued behind a wait.
};

struct CUgraph_st {
  std::vector<std::function<void(CUctx_st&)>> nodes;
  bool is_spoilt = false;
};

struct CUstream_st {
  CUcontext context;
  CUgraph capture = nullptr;
};

// What the parts of the stand-in driver share.
namespace tw::stand_in {

/// This thread's. It is not null where `readiness` succeeds.
CUcontext current();

/// Why no work can be done: no cuInit, no context, or a kernel's fault.
CUresult readiness();

/// From now on, all work of the process fails.
void fail_for_good(CUresult error);

/// Does something that needs a sound context, if its arguments are `valid`.
CUresult perform(bool valid, const std::function<void()>& action);

/// The same, at the next synchronisation. The stream must be of the current context.
CUresult enqueue(CUstream stream, bool valid, const std::function<void(CUctx_st&)>& work);

/// Runs what the current context has queued.
CUresult drain();

/// For a call that no capture allows, or only a relaxed one: spoils the captures that are under way, and says so.
bool spoils_capture(bool unless_relaxed);

/// Moves the clock past a kernel, and tells CUPTI.
void elapse(CUctx_st& context, const std::string& kernel, uint64_t duration_ns);

void count_launch();

int most_shared_bytes();

}  // namespace tw::stand_in

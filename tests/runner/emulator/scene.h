#pragma once

#include <array>
#include <cstring>
#include <string>

#include "runner/emulator/emulator.h"
#include "runner/emulator/tensor_map.h"

// A block of 256 threads, ready to run a few lines of PTX.
namespace tw::emulator {

/// `t` is the thread, `own` and `next` are its word in shared memory and that of the same lane in the next warp, and
/// `mine` is its word in X. `bar` is the place for an mbarrier, and `map` covers X as 8 rows of 32 words.
inline std::string kernel_around(const std::string& body) {
  return R"(.version 8.0
.target sm_90a
.address_size 64
.extern .shared .align 1024 .b8 memory[];
.visible .entry k(.param .u64 X, .param .align 64 .b8 tensor[128]) .maxntid 256 .minnctapersm 2 {
  .reg .b32 t, rank, tile, own, next, bar, v, w, d<4>;
  .reg .b64 x, mine, map, descriptor;
  .reg .pred first, low, p;
  mov.u32 t, %tid.x; mov.u32 rank, %cluster_ctarank; mov.u32 tile, memory; add.u32 bar, tile, 8192;
  mad.lo.u32 own, t, 4, tile; xor.b32 next, own, 128;
  ld.param.u64 x, [X]; mad.wide.u32 mine, t, 4, x; mov.u64 map, tensor; cvta.param.u64 map, map;
  setp.eq.u32 first, t, 0; setp.lt.u32 low, t, 128;
  shr.u32 v, tile, 4; and.b32 v, v, 0x3fff; mov.b64 descriptor, {v, 0x40000010};
  .loc 1 7 1
)" + body +
         "\n}\n.file 1 \"caf\\303\\251.py\"\n";
}

struct Scene {
  alignas(64) std::array<uint32_t, 256> x{};
  Launch launch{.kernel = "k", .block = {256}, .shared_bytes = 8200};

  TensorMapArguments map() const {
    return {2, reinterpret_cast<uint64_t>(x.data()), {32, 8}, {128}, {32, 8}, {1, 1}, 0, 3};
  }

  Report run(const std::string& body, const Options& options = {}) {
    for (uint32_t n = 0; n < x.size(); ++n) x[n] = n;
    const void* const address = x.data();
    launch.params = {std::vector<std::byte>(sizeof(address)), encode_tensor_map(map())};
    std::memcpy(launch.params[0].data(), &address, sizeof(address));
    return Module(kernel_around(body)).run(launch, {{"X", std::as_writable_bytes(std::span(x))}}, options);
  }

  std::string verdict(const std::string& body, uint64_t seed = 0) {
    try {
      run(body, {.seed = seed});
    } catch (const Fault& fault) {
      return fault.what();
    }
    return "sound";
  }
};

}  // namespace tw::emulator

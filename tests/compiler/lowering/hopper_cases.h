#pragma once

#include <fmt/core.h>

#include <random>
#include <string>
#include <vector>

// What the tests for sm_90a compile: here for the emulator, and in tests/gpu for a GPU.
namespace tw::test {

struct Case {
  std::string kernel;
  std::string arguments;
};

/// So few that small problems keep their blocks resident for several tiles.
inline constexpr int kFewProcessors = 4;

inline std::vector<Case> hopper_programs(const std::string& knobs) {
  std::vector<Case> cases;
  for (const char* name : {"batches_and_heads", "triangular", "gathered_rows", "gated", "attention_without_softmax",
                           "two_loops", "own_tile_loop", "halves_of_tall_tiles", "counted_in_memory", "two_phases",
                           "two_phases_on_one_tile", "one_odd_stride", "two_loops_on_the_same_tiles"}) {
    cases.push_back({std::string("tests/compiler/lowering/hopper.py:") + name, knobs});
  }
  return cases;
}

inline std::vector<Case> hopper_programs_across_knobs() {
  std::vector<Case> cases;
  for (const char* knobs :
       {"", "compiler.cluster=1 compiler.overlap=0", "compiler.persistent=0 compiler.cluster=4 compiler.overlap=1",
        "compiler.warp_specialize=0", "compiler.tma=0"}) {
    for (const Case& which : hopper_programs(knobs)) cases.push_back(which);
  }
  return cases;
}

/// Most of these suit wgmma, and half of them TMA.
inline Case random_hopper_product(unsigned seed) {
  std::mt19937 random(seed);
  const auto one_of = [&]<class T>(std::initializer_list<T> values) {
    return values.begin()[random() % values.size()];
  };
  const int step = one_of({1, 8, 16, 16, 16, 16, 64, 64});
  std::string text;
  for (const auto& [name, most] : {std::pair("M", 700), {"N", 700}, {"K", 400}}) {
    text += fmt::format("{}={} ", name, step * (1 + random() % (most / step)));
  }
  const std::string types =
      one_of({"dtype=float16 sums=float32", "dtype=float16 sums=float32", "dtype=bfloat16 sums=float32",
              "dtype=bfloat16 sums=float32", "dtype=float16 sums=float16", "dtype=float32 sums=float32",
              "dtype=int8 sums=int32", "dtype=float8_e4m3fn sums=float32"});
  text += fmt::format("{} flip_a={}", types, random() % 2);
  text += fmt::format(" flip_b={}", random() % 2);
  text += one_of({" bm=64 threads=128", " bm=128 threads=128", " bm=128 threads=256", " bm=128 threads=256",
                  " bm=64 threads=256", " bm=192 threads=384", " bm=256 threads=256", " bm=256 threads=512"});
  text += fmt::format(" bn={}", one_of({16, 24, 32, 48, 64, 96, 128, 128, 192, 256}));
  text += fmt::format(" bk={}", one_of({16, 32, 32, 48, 64, 64, 96, 128}));
  text += fmt::format(" stages={}", one_of({0, 1, 2, 2, 3, 3, 4, 5}));
  text += fmt::format(" policy={}", random() % 3);
  text += fmt::format(" staged={}", random() % 2);
  text += fmt::format(" compiler.unroll={}", one_of({1, 1, 2, 3}));
  text += fmt::format(" compiler.raster={}", one_of({0, 0, 1, 3}));
  text += fmt::format(" compiler.cluster={}", one_of({1, 2, 2, 2, 3, 4}));
  for (const char* knob : {"tma", "persistent", "warp_specialize"})
    text += fmt::format(" compiler.{}={:d}", knob, random() % 6 != 0);
  return {"tests/compiler/lowering/products.py", text};
}

}  // namespace tw::test

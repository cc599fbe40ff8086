// What libtilewright costs, with 10,000 entries. docs/performance.md has the figures.
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "tests/deploy/made_up.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

constexpr size_t kEntries = 10'000;
constexpr int kOptions = 10;

using Shape = std::array<int64_t, 3>;

std::vector<Shape> random_shapes(unsigned seed, int64_t remainder) {
  std::mt19937 random(seed);
  const auto size = [&] {
    return 8 * static_cast<int64_t>(std::exp2(std::uniform_real_distribution(0.0, 11.0)(random)));
  };
  std::set<Shape> distinct;
  while (distinct.size() < kEntries) distinct.insert({size() + remainder, size(), size()});
  std::vector shapes(distinct.begin(), distinct.end());
  std::ranges::shuffle(shapes, random);
  return shapes;
}

/// As the tuner advises for a CPU's GEMM: ten of 75 tiles for each problem, with their work on so many threads.
std::string gemm_bundle(int threads) {
  std::mt19937 random(3);
  std::vector<deploy::Tuned> problems;
  for (const auto& [m, n, k] : random_shapes(1, 0)) {
    std::vector<deploy::Option>& options = problems.emplace_back(gemm_winner(m, n, k, 0, 1)).advice.options;
    options.clear();
    for (int rank = 0; rank < kOptions; ++rank) {
      const int rows = 16 << random() % 5;
      const int columns = 16 << random() % 5;
      const int depth = 32 << random() % 3;
      const auto tiles = [](const char* size, int tile) { return fmt::format("{} {} + {} //", size, tile - 1, tile); };
      const auto axis = [&](const char* size, int tile) {
        return fmt::format("{} 8 * {} 6 - +", tiles(size, tile), size);
      };
      std::string work = fmt::format("{} {} *", axis("M", rows), axis("N", columns));
      if (threads > 1) {
        work += fmt::format(" 64 * {0} {1} * // {0} {1} * {2} + {3} // *", tiles("M", rows), tiles("N", columns),
                            threads - 1, threads);
      }
      options.push_back({fmt::format(R"({{"block_K":{},"block_M":{},"block_N":{}}})", depth, rows, columns), 1,
                         "K 8 % 0 ==", fmt::format("{} {} 2 * 1 + *", work, axis("K", depth)), 1 + 0.02 * rank});
    }
  }
  return bundle_of(problems);
}

const std::string& gemm_path(int threads) {
  static const ScratchFolder folder;
  static std::map<int, std::string> paths;
  std::string& path = paths[threads];
  if (path.empty()) path = folder.write(fmt::format("gemm{}.twb", threads), gemm_bundle(threads));
  return path;
}

void look_up(benchmark::State& state, tw_match match, int threads) {
  const tilewright::Kernel gemm = tilewright::Catalog(gemm_path(threads)).kernel("gemm");
  const std::vector<Shape> shapes = match == TW_EXACT ? random_shapes(1, 0) : random_shapes(2, 3);
  size_t next = 0;
  const size_t before = allocations();
  for ([[maybe_unused]] auto turn : state) {
    const auto [m, n, k] = shapes[next];
    next = next + 1 == kEntries ? 0 : next + 1;
    if (gemm.lookup({{"M", m}, {"N", n}, {"K", k}, {"dtype", "float32"}}).match != match)
      state.SkipWithError("a wrong match");
  }
  state.counters["allocations"] = static_cast<double>(allocations() - before);
}
BENCHMARK_CAPTURE(look_up, exact, TW_EXACT, 1);
BENCHMARK_CAPTURE(look_up, nearest, TW_NEAREST, 1);
BENCHMARK_CAPTURE(look_up, nearest_for_threads, TW_NEAREST, 2);

void open_and_find(benchmark::State& state) {
  const std::string& path = gemm_path(1);
  for ([[maybe_unused]] auto turn : state) benchmark::DoNotOptimize(tilewright::Catalog(path).kernel("gemm"));
}
BENCHMARK(open_and_find)->Unit(benchmark::kMillisecond);

constexpr int64_t kLength = 5;

void call_alone(benchmark::State& state) {
  void* library = dlopen(TILEWRIGHT_FILL_KERNEL, RTLD_NOW);
  const auto fill = reinterpret_cast<void (*)(void* const*, char*, int)>(dlsym(library, "fill_all"));
  const Vector x(kLength);
  const Vector y(kLength);
  const std::array tensors = {x.tensor.data, y.tensor.data, reinterpret_cast<void*>(kLength)};
  for ([[maybe_unused]] auto turn : state) fill(tensors.data(), nullptr, 0);
}
BENCHMARK(call_alone);

void launch(benchmark::State& state, tw_match match) {
  std::vector<deploy::Tuned> problems;
  for (size_t entry = 0; entry < kEntries; ++entry) {
    deploy::Tuned& tuned =
        problems.emplace_back(fill_winner(static_cast<int64_t>(2 * entry) + (match == TW_EXACT ? 1 : 2), 0));
    tuned.advice.options.push_back({"{}", 1, "N 1 >= N 65536 <= &", "N 63 + 64 //", 1, 0, true});
    tuned.ranged = {"N"};
  }
  const ScratchFolder folder;
  const tilewright::Kernel fill =
      tilewright::Catalog(folder.write("fill.twb", bundle_of(problems, {fill_program()}))).kernel("fill");
  fill.prepare();
  const Vector x(kLength);
  const Vector y(kLength);
  for ([[maybe_unused]] auto turn : state) fill.launch({&x.tensor, &y.tensor});
}
BENCHMARK_CAPTURE(launch, tuned_size, TW_EXACT);
BENCHMARK_CAPTURE(launch, other_size, TW_NEAREST);

}  // namespace
}  // namespace tw::test

BENCHMARK_MAIN();

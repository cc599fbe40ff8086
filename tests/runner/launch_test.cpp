#include <algorithm>
#include <array>
#include <ctime>
#include <random>

#include "runner/launch/cpu_kernel.h"
#include "runner/toolchain/toolchain.h"
#include "tests/runner/surroundings.h"
#include "tests/support/catch.h"

namespace tw::launch {
namespace {

std::string build(const std::string& source) {
  return toolchain::open_toolchain(host_cpu_target())->build(source).image;
}

std::string kernel_storing(int value) {
  return build("extern \"C\" void k(void* const* t, char*, int) { *(int*)t[0] = " + std::to_string(value) + "; }");
}

int result_of(const CpuKernel& kernel) {
  ThreadPool pool(1);
  int result = 0;
  void* const tensor = &result;
  kernel.run(pool, &tensor);
  return result;
}

TEST_CASE("The pool runs every block once, whatever the threads and however fast grids follow each other") {
  ThreadPool pool(GENERATE(1, 2, 5));
  std::mt19937 random(1);
  int bad_grids = 0;
  for (int grid = 0; grid < 2000; ++grid) {
    std::vector<int> visits(grid % 100 == 0 ? 5000 : random() % 12);
    void* const tensor = visits.data();
    pool.run([](void* const* tensors, char*, int block) { ++static_cast<int*>(tensors[0])[block]; }, &tensor,
             static_cast<int>(visits.size()), 0);
    bad_grids += std::ranges::any_of(visits, [](int count) { return count != 1; });
  }
  CHECK(bad_grids == 0);
}

TEST_CASE("A pool that has gone to sleep runs blocks at once on all its threads, each with its own aligned scratch") {
  constexpr int kThreads = 3;
  constexpr size_t kBytes = 5 << 20;
  struct Meeting {
    std::atomic<int> arrived = 0;
    std::array<char*, kThreads> scratch{};
    std::array<bool, kThreads> undisturbed{};
  } meeting;
  ThreadPool pool(kThreads);
  pool.run([](void* const*, char*, int) {}, nullptr, 8, 64);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));

  void* const tensor = &meeting;
  pool.run(
      [](void* const* tensors, char* scratch, int block) {
        auto& shared = *static_cast<Meeting*>(tensors[0]);
        std::fill_n(scratch, kBytes, static_cast<char>(block));
        ++shared.arrived;
        const bool met = test::eventually([&] { return shared.arrived == kThreads; });
        shared.scratch[block] = scratch;
        shared.undisturbed[block] = met && scratch[0] == block && scratch[kBytes - 1] == block;
      },
      &tensor, kThreads, kBytes);
  for (int block = 0; block < kThreads; ++block) {
    CHECK(meeting.undisturbed[block]);
    CHECK(reinterpret_cast<uintptr_t>(meeting.scratch[block]) % 64 == 0);
  }
}

TEST_CASE("An idle pool takes no processor time") {
  ThreadPool pool(3);
  pool.run([](void* const*, char*, int) {}, nullptr, 8, 0);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 20);
}

TEST_CASE("Scratch that cannot be had is a Failure, and the pool lives on") {
  ThreadPool pool(2);
  const BlockFunction touch = [](void* const*, char* scratch, int) { scratch[63] = 1; };
  CHECK_THROWS_WITH(pool.run(touch, nullptr, 2, size_t{1} << 60), HasText("bytes of scratch"));
  CHECK_NOTHROW(pool.run(touch, nullptr, 2, 64));
}

TEST_CASE("A step starts only when every block of the one before has ended") {
  const std::string image = build(R"(
    extern "C" void fill(void* const* t, char*, int block) { ((long*)t[0])[block] = block + 1; }
    extern "C" void sum(void* const* t, char*, int) { for (int i = 0; i < 1000; ++i) *(long*)t[1] += ((long*)t[0])[i]; }
  )");
  std::vector<int64_t> values(1000);
  int64_t sum = 0;
  const std::array<void*, 2> tensors = {values.data(), &sum};
  ThreadPool pool(3);
  CpuKernel(image, {{{"fill", 1000}, {"sum", 0}, {"sum", 1}}}).run(pool, tensors.data());
  CHECK(sum == 500500);
}

TEST_CASE("A kernel never gets the code of one that was loaded before it") {
  const Recipe recipe{{{"k", 1}}};
  const std::string second = kernel_storing(2);
  {
    const CpuKernel first(kernel_storing(1), recipe);
    CHECK(result_of(CpuKernel(second, recipe)) == 2);
    CHECK(result_of(first) == 1);
  }
  CHECK(result_of(CpuKernel(second, recipe)) == 2);

  // g++ marks the static of an inline function as unique, and the loader then never unloads the library.
  const std::string sticky = build(R"(
    inline int& three() { static int value = 3; return value; }
    extern "C" void k(void* const* t, char*, int) { *(int*)t[0] = three(); }
  )");
  CHECK(result_of(CpuKernel(sticky, recipe)) == 3);
  CHECK(result_of(CpuKernel(second, recipe)) == 2);
}

TEST_CASE("A damaged binary or a recipe that does not fit it is a Failure") {
  const std::string image = kernel_storing(1);
  CHECK_THROWS_AS(CpuKernel("not a shared object", {}), Failure);
  CHECK_THROWS_WITH(CpuKernel(image, {{{"other", 1}}}), HasText("undefined symbol: other"));
  CHECK_THROWS_WITH(CpuKernel(image, {{{"k", int64_t{1} << 31}}}), HasText("out of range"));
}

}  // namespace
}  // namespace tw::launch

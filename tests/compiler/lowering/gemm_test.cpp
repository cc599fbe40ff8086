#include <fmt/core.h>

#include <random>

#include "compiler/source/error.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

struct Product {
  int m;
  int n;
  int k;
  bool flip_a = false;
  bool flip_b = false;
};

Numbers triple_loop(const Product& shape, const KernelRun& run) {
  const Numbers a = run.values(0);
  const Numbers b = run.values(1);
  const ir::Type type = run.tensors()[2].spec.type;
  Numbers c;
  for (int i = 0; i < shape.m; ++i) {
    for (int j = 0; j < shape.n; ++j) {
      double sum = 0;
      for (int k = 0; k < shape.k; ++k) {
        sum +=
            a[shape.flip_a ? k * shape.m + i : i * shape.k + k] * b[shape.flip_b ? j * shape.k + k : k * shape.n + j];
      }
      c.push_back(type.is_float() ? ir::round_to(type, sum) : sum);
    }
  }
  return c;
}

void check_random_product(const CompileOptions& options, unsigned seed) {
  std::mt19937 random(seed);
  const auto one_of = [&]<class T>(std::initializer_list<T> values) {
    return values.begin()[random() % values.size()];
  };
  // Half the sizes allow vector accesses.
  const auto size = [&](int most) {
    return static_cast<int>(random() % 2 == 0 ? 1 + random() % most : 8 + random() % (most / 8) * 8);
  };
  const Product shape{size(150), size(150), size(130), random() % 2 == 0, random() % 2 == 0};
  const char* types = one_of({"dtype=float32 sums=float32", "dtype=float32 sums=float32", "dtype=float16 sums=float32",
                              "dtype=float16 sums=float32", "dtype=bfloat16 sums=float32", "dtype=float16 sums=float16",
                              "dtype=int8 sums=int32"});
  std::string text = fmt::format("M={} N={} K={} flip_a={:d} flip_b={:d} {}", shape.m, shape.n, shape.k, shape.flip_a,
                                 shape.flip_b, types);
  text += fmt::format(" bm={}", one_of({16, 32, 48, 64, 96, 128, 64, 7}));
  text += fmt::format(" bn={}", one_of({8, 16, 24, 32, 64, 96, 128, 21}));
  text += fmt::format(" bk={}", one_of({16, 32, 32, 48, 64, 64, 24}));
  text += fmt::format(" stages={}", random() % 5);
  text += fmt::format(" threads={}", one_of({32, 64, 96, 128, 128, 256}));
  text += fmt::format(" policy={}", random() % 3);
  text += fmt::format(" staged={}", random() % 2);
  text += fmt::format(" compiler.unroll={}", 1 + random() % 3);
  INFO("seed " << seed << " on " << options.target.name << ": " << text);
  try {
    KernelRun run(compile_verified("tests/compiler/lowering/products.py", text, options), seed);
    run.run(options.target);
    CHECK(difference(run.values(2), triple_loop(shape, run)) == kNoDifference);
  } catch (const Unfit& unfit) {
    CHECK(options.target.is_cuda());
    check_random_product(options, seed + 100000);
  }
}

TEST_CASE("random products on the CPU agree with a triple loop, at every vector width") {
  const std::vector<Target> targets = cpu_targets();
  for (int seed = 0; seed < rounds(48); ++seed) check_random_product({targets[seed % targets.size()]}, seed);
}

TEST_CASE("random products that are lowered plainly agree with a triple loop") {
  for (int seed = 0; seed < rounds(48) / 6; ++seed)
    check_random_product({.target = host_cpu_target(), .plain = true}, seed);
}

TEST_CASE("random products on the emulator agree with a triple loop") {
  if (!TILEWRIGHT_CUDA) return;
  for (int seed = 0; seed < rounds(48); ++seed) check_random_product({cuda_target(seed % 3 == 2 ? 90 : 80)}, seed);
}

TEST_CASE("the shipped kernel is right with fewer iterations than stages, and on a single element") {
  const Target target = GENERATE(host_cpu_target(), cuda_target(80), cuda_target(90));
  if (!can_run(target)) return;
  const Product shape = GENERATE(Product{130, 136, 24}, Product{64, 260, 72}, Product{1, 1, 1}, Product{9, 8, 200});
  const std::string text = fmt::format("M={} N={} K={} num_stages=4", shape.m, shape.n, shape.k);
  INFO(target.name << ": " << text);
  KernelRun run(compile_verified("search-spaces/gemm.py", text, {target}));
  run.run(target);
  CHECK(difference(run.values(2), triple_loop(shape, run)) == kNoDifference);
}

}  // namespace
}  // namespace tw::test

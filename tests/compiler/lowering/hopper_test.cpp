#include "compiler/source/error.h"
#include "runner/toolchain/toolchain.h"
#include "tests/compiler/lowering/hopper_cases.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

const std::string kLarge = "M=4096 N=4096 K=4096 block_M=128 block_N=256 block_K=64 threads=256 num_stages=4 ";

CompiledKernel shipped(const std::string& arguments, const std::string& chip = "sm_90a") {
  return compile_verified("search-spaces/gemm.py", kLarge + arguments, {parse_target(chip)});
}

CompiledKernel attention(const std::string& knobs) {
  return compile_verified("search-spaces/attention.py",
                          "batch=4 heads=16 kv_heads=16 q_len=4096 kv_len=4096 dim=128 block_M=128 block_N=128 "
                          "threads=256 " +
                              knobs,
                          {cuda_target(90)});
}

CompiledKernel on_small_chip(const Case& which) {
  Target target = cuda_target(90);
  target.processors = kFewProcessors;
  return compile_verified(which.kernel, which.arguments, {target});
}

/// The features of Hopper that the generated code uses.
std::string features(const CompiledKernel& kernel) {
  std::string found;
  for (const auto& [feature, sign] : {std::pair("wgmma", "wgmma.mma_async"),
                                      {"overlap", "tw_wgmma_wait<1>"},
                                      {"overlap", "tw_wgmma_wait<2>"},
                                      {"load", "tw_mbarrier_expect"},
                                      {"producer", "thread >> 5 == "},
                                      {"turns", "tw_take_turn"},
                                      {"cp.async", "cp.async.commit"},
                                      {"multicast", ".multicast::cluster"},
                                      {"persistent", "for (int turn"},
                                      {"store", "tw_tma_store"}}) {
    if (kernel.source.find(sign) != std::string::npos) found += (found.empty() ? "" : " ") + std::string(feature);
  }
  return found;
}

void check_on_emulator(const CompiledKernel& kernel, unsigned seed) {
  if (!TILEWRIGHT_CUDA) return;
  const KernelRun actual(kernel, seed);
  const runner::Program program = actual.build(cuda_target(90));
  CHECK_THAT(program.binary.log, !HasText("Potential Performance Loss") && !HasText("is injected"));
  const runner::Outcome outcome = actual.emulate(program);
  INFO(outcome.message);
  CHECK(outcome.ok());
  KernelRun expected(kernel, seed);
  expected.interpret();
  CHECK(difference(actual, expected) == kNoDifference);
}

TEST_CASE("each knob for Hopper switches its own feature off") {
  CHECK(features(shipped("")) == "wgmma overlap load producer multicast persistent store");
  CHECK(features(shipped("compiler.cluster=1")) == "wgmma overlap load producer persistent store");
  CHECK(features(shipped("compiler.persistent=False")) == "wgmma overlap load producer multicast store");
  CHECK(features(shipped("compiler.warp_specialize=0")) == "wgmma overlap load multicast store");
  CHECK(features(shipped("compiler.tma=0")) == "wgmma cp.async");
  CHECK(features(shipped("compiler.wgmma=0")) == "cp.async");
  CHECK(features(shipped("", "sm_90")) == "cp.async");
  CHECK(features(attention("")) == "wgmma overlap load producer turns store");
  CHECK(features(attention("compiler.overlap=1")) == "wgmma overlap load producer store");
  CHECK(features(attention("compiler.overlap=0")) == "wgmma load producer store");
  CHECK_THAT(shipped("compiler.cluster=4").source, HasText("__cluster_dims__(4, 1, 1)"));
  CHECK_THAT(shipped("compiler.cluster=4 M=384 N=384 block_N=192").source, HasText("__cluster_dims__(3, 1, 1)"));
}

TEST_CASE("a kernel goes without the features that its shapes and types rule out") {
  CHECK(features(shipped("K=4098")) == "wgmma load producer cp.async multicast persistent store");
  CHECK(features(shipped("K=4097 N=4097")) == "wgmma cp.async");
  CHECK(features(shipped("K=64")) == "wgmma load producer multicast persistent store");
  CHECK(features(shipped("M=384 N=768")) == "wgmma overlap load producer store");
  CHECK(features(shipped("block_M=96 threads=192")) == "cp.async");
  // The accumulator leaves no registers for a producer.
  CHECK(features(shipped("block_M=192 block_N=256 threads=384 num_stages=3")) == "wgmma overlap load multicast store");
}

TEST_CASE("wgmma takes every type in every order of its operands") {
  unsigned seed = 0;
  for (const char* types : {"float32 sums=float32", "int8 sums=int32", "float8_e5m2 sums=float32"}) {
    for (const int orders : {0, 1, 2, 3}) {
      const Case product{"tests/compiler/lowering/products.py",
                         fmt::format("M=144 N=272 K=160 bm=128 bn=128 bk=64 stages=2 threads=256 policy=0 staged=0 "
                                     "dtype={} flip_a={} flip_b={}",
                                     types, orders / 2, orders % 2)};
      INFO(product.arguments);
      const CompiledKernel kernel = on_small_chip(product);
      CHECK_THAT(features(kernel), HasText("wgmma") && HasText("load"));
      // Unless both run down their tiles, a gemm runs on beside the next iteration's loads.
      if (orders != 2) CHECK_THAT(kernel.source, HasText(orders == 1 ? "tw_wgmma_wait<1>" : "tw_keep_order"));
      check_on_emulator(kernel, seed++);
    }
  }
}

TEST_CASE("the large gemm and attention neither spill nor have their wgmmas serialised, and zero no sums by hand") {
  CHECK_THAT(shipped("").source, !HasText("= 0.0f;"));
  if (!TILEWRIGHT_CUDA) return;
  for (const CompiledKernel& kernel : {shipped(""), attention(""), attention("compiler.warp_specialize=0")}) {
    CHECK_THAT(toolchain::open_toolchain(cuda_target(90))->build(kernel.source).log,
               HasText(" 0 bytes spill stores") && !HasText("Performance Loss") && !HasText("is injected"));
  }
}

TEST_CASE("the sums of one wgmma are refused rather than spilled") {
  CHECK_THROWS_AS(shipped("block_M=256 threads=512 num_stages=2 pass_configs={'tw.allow_spills':True}"), Unfit);
}

TEST_CASE("the launch has a producer's warpgroup, the fewest blocks that need no more turns, and its tensor maps") {
  const Entry entry = shipped("").entries.at(0);
  CHECK(entry.threads == 256 + 128);
  CHECK(entry.blocks == 512 / 4);
  // Four stages, two slots of 16 x 64 for each of eight warps, and eight barriers.
  CHECK(entry.memory_bytes == 4 * (128 + 256) * 64 * 2 + 8 * 2 * 16 * 64 * 2 + 8 * 8);
  const std::vector<int64_t> square = {4096, 4096};
  CHECK(entry.tensor_maps ==
        std::vector<TensorMap>{{0, 2, square, {128, 64}}, {1, 2, square, {64, 64}}, {2, 2, square, {16, 64}}});
  CHECK_THAT(shipped("").source, HasText("tw_give_registers<40>();") && HasText("tw_take_registers<232>();"));
}

TEST_CASE("the programs for Hopper get the features that they can have") {
  const std::vector<std::string> expected = {
      "wgmma overlap load producer multicast persistent store",   // batches_and_heads
      "wgmma overlap load producer multicast store",              // triangular
      "wgmma overlap load producer multicast store",              // gathered_rows
      "wgmma overlap load producer multicast persistent store",   // gated
      "wgmma overlap load producer multicast persistent",         // attention_without_softmax
      "wgmma overlap load producer multicast persistent",         // two_loops
      "wgmma overlap load producer persistent",                   // own_tile_loop
      "wgmma overlap load producer multicast persistent store",   // halves_of_tall_tiles
      "wgmma overlap load store",                                 // counted_in_memory
      "wgmma overlap load producer turns multicast persistent",   // two_phases
      "wgmma overlap load producer turns",                        // two_phases_on_one_tile
      "wgmma load producer cp.async multicast persistent store",  // one_odd_stride
      "wgmma overlap load producer multicast persistent store",   // two_loops_on_the_same_tiles
  };
  const std::vector<Case> cases = hopper_programs("");
  for (size_t index = 0; index < cases.size(); ++index) {
    INFO(cases[index].kernel);
    CHECK(features(on_small_chip(cases[index])) == expected.at(index));
  }
}

TEST_CASE("the programs for Hopper agree with the interpreter across the knobs, with no serialised wgmma") {
  unsigned seed = 0;
  for (const Case& which : hopper_programs_across_knobs()) {
    INFO(which.kernel << " " << which.arguments);
    check_on_emulator(on_small_chip(which), seed++);
  }
}

TEST_CASE("random products with tiles for warpgroups agree with the interpreter, with no serialised wgmma") {
  int with_producers = 0;
  for (int seed = 0; seed < rounds(48); ++seed) {
    const Case product = random_hopper_product(seed);
    INFO(product.arguments);
    try {
      const CompiledKernel kernel = on_small_chip(product);
      with_producers += features(kernel).find("load") == std::string::npos ? 0 : 1;
      check_on_emulator(kernel, seed);
    } catch (const Unfit& unfit) {
      CHECK((unfit.reason() == "shared memory" || unfit.reason() == "registers"));
    }
  }
  CHECK(with_producers > rounds(48) / 4);
}

}  // namespace
}  // namespace tw::test

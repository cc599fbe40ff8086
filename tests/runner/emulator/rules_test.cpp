#include <algorithm>
#include <array>
#include <cstring>

#include "runner/emulator/emulator.h"
#include "runner/emulator/tensor_map.h"
#include "tests/runner/emulator/scene.h"
#include "tests/support/catch.h"

namespace tw::emulator {
namespace {

using Kind = Fault::Kind;

/// A sound kernel, which has that fault once `part` is replaced.
struct Breach {
  Kind kind;
  std::string body;
  std::string part;
  std::string replacement;
  int blocks = 1;  ///< In the cluster.
};

const std::string kExchange =
    "st.shared.u32 [own], t; bar.sync 0; ld.shared.u32 v, [next]; bar.sync 1; st.shared.u32 [own], v;";
const std::string kInWarp = "xor.b32 w, own, 4; st.shared.u32 [own], t; bar.warp.sync -1; ld.shared.u32 v, [w];";
const std::string kThroughX =
    "xor.b64 x, mine, 32; add.u32 v, t, 1; st.global.u32 [mine], v; bar.sync 0; ld.global.u32 v, [x];";
const std::string kByFlag = R"(@first st.shared.u32 [tile + 4], 0; bar.sync 0;
  @first st.shared.u32 [tile], 5; membar.cta; @first st.volatile.shared.u32 [tile + 4], 1;
  spin: ld.acquire.cta.shared.u32 v, [tile + 4]; setp.eq.u32 p, v, 0; @p bra spin; ld.shared.u32 v, [tile];)";
const std::string kRoles = R"(@low st.shared.u32 [own], t; @low bar.arrive 1, 256; @low ret;
  bar.sync 1, 256; ld.shared.u32 v, [own + -512];)";
const std::string kCopy = R"(cp.async.ca.shared.global [own], [mine], 4; cp.async.commit_group; cp.async.commit_group;
  cp.async.wait_group 1; ld.shared.u32 v, [own]; bar.sync 0; ld.shared.u32 v, [next];)";
const std::string kStart = "@first mbarrier.init.shared.b64 [bar], 1; fence.mbarrier_init.release.cluster; bar.sync 0;";
const std::string kArrive = "mbarrier.arrive.shared.b64 _, [bar];";
const std::string kWait = "again: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra again;";
const std::string kLoad = kStart + R"(@first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 1024;
  @first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [map, {0, 0}], [bar];)" +
                          kWait + "ld.shared.u32 v, [own];";
const std::string kCopyAndSignal = R"(@first mbarrier.init.shared.b64 [bar], 256; bar.sync 0;
  cp.async.ca.shared.global [own], [mine], 4; cp.async.mbarrier.arrive.noinc.shared.b64 [bar];)" +
                                   kWait + "ld.shared.u32 v, [next];";
const std::string kStore = R"(st.shared.u32 [own], 1; fence.proxy.async.shared::cta; bar.sync 0; @!first ret;
  cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [map, {0, 0}], [tile]; cp.async.bulk.commit_group;
  cp.async.bulk.wait_group.read 0;)";
const std::string kMultiply = R"(st.shared.u32 [own], 0; fence.proxy.async; bar.sync 0;
  mov.b32 d0, 0; mov.b32 d1, 0; mov.b32 d2, 0; mov.b32 d3, 0; wgmma.fence.sync.aligned; /* fenced */
  wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3}, descriptor, descriptor, 1, 1, 1, 0, 0;
  wgmma.commit_group.sync.aligned; /* in flight */ wgmma.wait_group.sync.aligned 0; bar.sync 0; st.shared.u32 [own], d0;)";
const std::string kShare = "@!low setmaxnreg.dec.sync.aligned.u32 24; @low setmaxnreg.inc.sync.aligned.u32 232;";
const std::string kClusterBarrier = "barrier.cluster.arrive; barrier.cluster.wait;";
const std::string kRemote =
    "st.shared.u32 [own], t;" + kClusterBarrier +
    "xor.b32 v, rank, 1; mapa.shared::cluster.u32 w, own, v; ld.shared::cluster.u32 v, [w]; /* end */" +
    kClusterBarrier;

const std::vector<Breach> kBreaches = {
    {Kind::MissingBarrier, kExchange, "bar.sync 0;", ""},
    {Kind::MissingBarrier, kExchange, "bar.sync 1;", ""},
    {Kind::MissingBarrier, kExchange, "bar.sync 0;", "bar.warp.sync -1;"},
    {Kind::MissingBarrier, kExchange, "bar.sync 0;", "membar.cta;"},
    {Kind::MissingBarrier, kInWarp, "bar.warp.sync -1;", "shfl.sync.idx.b32 v, t, 0, 31, -1;"},
    {Kind::MissingBarrier, kThroughX, "bar.sync 0;", ""},
    {Kind::MissingBarrier, kByFlag, "membar.cta;", ""},
    {Kind::MissingBarrier, kRoles, "@low st.shared.u32 [own], t; @low bar.arrive 1, 256;",
     "@low bar.arrive 1, 256; @low st.shared.u32 [own], t;"},
    {Kind::MissingBarrier, "st.shared.u32 [tile], 3;", "3;", "t;"},
    {Kind::MissingBarrier, "red.shared.add.u32 [tile], t;", "red.shared.add", "st.shared"},
    {Kind::MissingBarrier, kLoad, "bar.sync 0;", ""},
    {Kind::MissingBarrier, kRemote, "arrive;", "arrive.relaxed;", 2},
    {Kind::MissingBarrier, kByFlag, "@first st.shared.u32 [tile], 5; membar.cta;",
     "membar.cta; @first st.shared.u32 [tile], 5;"},
    {Kind::MissingBarrier, kStart + "@!first ret;" + kArrive + kWait + kArrive, kWait, ""},
    {Kind::EarlyRead, kLoad, "again: mbarrier.try_wait", "bar.sync 0; again: mbarrier.try_wait.relaxed.cta"},
    {Kind::Overwritten, kMultiply, "/* in flight */", "mov.b32 d0, t;"},
    {Kind::MissingFence, kStore, "proxy.async.shared::cta", "proxy.async.global"},
    {Kind::MissingFence, "st.global.u32 [mine], 1; fence.proxy.async.global;" + kLoad, "async.global",
     "async.shared::cta"},
    {Kind::MissingFence, kMultiply, "/* in flight */",
     "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {d0, d1}, descriptor, descriptor, 1, 1, 1, 0, 0;"},
    {Kind::Undefined, "st.global.u32 [mine], 1; ld.global.u32 v, [mine];", "ld.global", "ld.global.nc"},
    {Kind::EarlyRead, kCopy, "wait_group 1", "wait_group 2"},
    {Kind::EarlyRead, kCopy, "cp.async.wait_group 1; ld.shared.u32 v, [own];", ""},
    {Kind::EarlyRead, kLoad, kWait, "bar.sync 0;"},
    {Kind::EarlyRead, kCopyAndSignal, "cp.async.mbarrier.arrive.noinc.shared.b64", "mbarrier.arrive.shared.b64 _,"},
    {Kind::EarlyRead, kMultiply, "/* in flight */", "add.f32 v, d2, d2;"},
    {Kind::EarlyRead, kStore + "cp.async.bulk.wait_group 0; ld.global.u32 v, [x];", "cp.async.bulk.wait_group 0;", ""},
    {Kind::Overwritten, kStore + "st.shared.u32 [own], 2;", "read 0", "read 1"},
    {Kind::Overwritten, kMultiply, "/* in flight */", "bar.sync 0; st.shared.u32 [own], 1;"},
    {Kind::Overwritten, kLoad, "bar.sync 0;", "@first st.shared.u32 [bar], 0; bar.sync 0;"},
    {Kind::MissingFence, kStore, "fence.proxy.async.shared::cta;", ""},
    {Kind::MissingFence, kMultiply, "st.shared.u32 [own], 0; fence.proxy.async;",
     "fence.proxy.async; st.shared.u32 [own], 0;"},
    {Kind::MissingFence, kMultiply, "wgmma.fence.sync.aligned;", ""},
    {Kind::MissingFence, kMultiply, "/* fenced */", "add.f32 d1, d1, d1;"},
    {Kind::MissingFence, kLoad, "fence.mbarrier_init.release.cluster;", ""},
    {Kind::Deadlock, kLoad, "[bar], 1;", "[bar], 2;"},
    {Kind::Deadlock, kExchange, "bar.sync 0;", "@low bar.sync 0; @!low bar.sync 2;"},
    {Kind::Deadlock, kRemote, "barrier.cluster.arrive;", "", 2},
    {Kind::ByteCount, kLoad, "[bar], 1024", "[bar], 2048"},
    {Kind::ByteCount, kLoad, "[bar], 1024", "[bar], 512"},
    {Kind::RegisterBudget, kShare, "24;", "32;"},
    {Kind::RegisterBudget, kShare, "dec", "inc"},
    {Kind::EarlyExit, kStore, "cp.async.bulk.wait_group.read 0;", ""},
    {Kind::EarlyExit, kRemote, "/* end */", "ret;", 2},
    {Kind::OutOfBounds, "ld.global.u32 v, [mine];", "mine", "mine + 4"},
    {Kind::OutOfBounds, "ld.global.u32 v, [mine];", "mine", "mine + -4"},
    {Kind::OutOfBounds, "ld.shared.u32 v, [bar + 4];", "4", "8"},
    {Kind::OutOfBounds, kRemote, "ld.shared::cluster", "ld.shared", 2},
    {Kind::OutOfBounds, kStore, "{0, 0}", "{0, -1}"},
    {Kind::Misaligned, "ld.global.v2.u32 {v, w}, [x + 8];", "8]", "4]"},
    {Kind::Misaligned, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {v}, [tile];", "tile", "own"},
    {Kind::Misaligned, kLoad, "[tile]", "[tile + 64]"},
    {Kind::Misaligned, kLoad, "{0, 0}", "{1, 0}"},
    {Kind::Undefined, "bar.sync 0;", "bar", "@first bar"},
    {Kind::Undefined, kRoles, "arrive 1, 256", "arrive 1, 160"},
    {Kind::Undefined, kLoad, "[map,", "[x,"},
    {Kind::Trap, "setp.eq.u32 p, t, 256; @p trap;", "256", "255"},
    {Kind::UnknownInstruction, "add.s32 v, t, t;", "add", "vadd4"},
    {Kind::UnknownInstruction, "add.s32 v, t, t;", "add", "add.mystery"},
};

TEST_CASE("each breach of the rules is found under every seed, and its sound twin raises no alarm") {
  for (const Breach& breach : kBreaches) {
    std::string broken = breach.body;
    broken.replace(broken.find(breach.part), breach.part.size(), breach.replacement);
    Scene scene;
    scene.launch.cluster = scene.launch.grid = {breach.blocks};
    for (uint64_t seed = 0; seed < 6; ++seed) {
      INFO("seed " << seed << "\n" << broken);
      CHECK(scene.verdict(breach.body, seed) == "sound");
      const std::string verdict = scene.verdict(broken, seed);
      INFO(verdict);
      CHECK(verdict.starts_with(reason(breach.kind)));
      CHECK_THAT(verdict, HasText("café.py:7 ("));
    }
  }
}

TEST_CASE_METHOD(Scene, "a fault names what it met") {
  CHECK_THAT(verdict("setp.lt.u32 p, t, 32; @p setmaxnreg.dec.sync.aligned.u32 24;"),
             HasText("the warps 0 to 3 of block 0 differ"));
  CHECK_THAT(verdict("st.u32 [map], t;"), HasText("read-only"));
  CHECK_THAT(verdict("vadd4.u32.u32.u32 v, t, t, t;"), HasText("cannot run 'vadd4.u32.u32.u32'"));
  CHECK_THAT(verdict("ld.global.u32 v, [mine + 4];"),
             HasText("4 bytes at byte 1024 of 'X', which has 1024") && HasText("thread 255"));
  CHECK_THAT(verdict(kStart + "@first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;" + kWait),
             HasText("has got 0 bytes, where it expects 16"));
}

TEST_CASE_METHOD(Scene, "registers, local and shared memory start as poison") {
  const std::string body = GENERATE("", "ld.shared.u32 w, [own];", ".local .b32 spill; ld.local.u32 w, [spill];");
  run(body + "st.global.u32 [mine], w;");
  CHECK(x[17] == 0xFFFFFFFF);
}

TEST_CASE_METHOD(Scene, "the seed decides the order of the warps, and repeats it") {
  const auto order = [&](uint64_t seed) {
    run("@first st.shared.u32 [tile], 0; bar.sync 0; atom.shared.add.u32 v, [tile], 1; st.global.u32 [mine], v;",
        {.seed = seed});
    return x;
  };
  CHECK(order(1) == order(1));
  CHECK(order(1) != order(2));
}

TEST_CASE_METHOD(Scene, "a box is swizzled, and filled with zeros where it leaves its tensor") {
  std::string body = kLoad + "st.global.u32 [mine], v;";
  run(body.replace(body.find("{0, 0}"), 6, "{8, -1}"));
  for (uint32_t row = 0; row < 8; ++row) {
    for (uint32_t column = 0; column < 32; ++column) {
      const uint32_t expected = row >= 1 && column + 8 < 32 ? (row - 1) * 32 + column + 8 : 0;
      CHECK(x[row * 32 + (column / 4 ^ row) * 4 + column % 4] == expected);
    }
  }
}

TEST_CASE_METHOD(Scene, "a budget leaves out blocks, but not the first or the last, nor any that adds atomically") {
  launch.grid = {100};
  run("mov.u32 v, %ctaid.x; mad.wide.u32 x, v, 4, x; @first st.global.u32 [x], 777;", {.budget = 1});
  CHECK(std::ranges::count(x, 777) == 2);
  CHECK((x[0] == 777 && x[99] == 777));
  CHECK(run("", {.budget = 1, .is_enough = [](int64_t blocks) { return blocks > 2; }}).blocks_run == 8);
  CHECK(run("@first red.global.add.u32 [x], 1;", {.budget = 1}).blocks_run == 100);
  CHECK(x[0] == 100);
}

TEST_CASE_METHOD(Scene, "a launch that a driver would refuse is refused") {
  using Change = void (*)(Launch&);
  const auto [change, cause] = GENERATE(table<Change, std::string>({
      {[](Launch& it) { it.kernel = "other"; }, "no kernel 'other'"},
      {[](Launch& it) { it.block = {288}; }, "288 threads, and may have 256"},
      {[](Launch& it) {
         it.grid = {1, 65536};
       },
       "the grid is 1 x 65536 x 1"},
      {[](Launch& it) { it.grid = {0}; }, "the grid is 0 x 1 x 1"},
      {[](Launch& it) { it.shared_bytes = 227 * 1024 + 1; }, "232449 bytes of shared memory"},
      {[](Launch& it) { it.grid = {3}, it.cluster = {2}; }, "whole clusters"},
      {[](Launch& it) {
         it.cluster = it.grid = {4, 4};
       },
       "a cluster has 16 blocks"},
      {[](Launch& it) { it.registers = 257; }, "no room for 256 threads of 257 registers"},
  }));
  change(launch);
  CHECK_THAT(verdict(""), HasText("refused launch") && HasText(cause));
}

TEST_CASE_METHOD(Scene, "a tensor map that a driver would refuse is refused") {
  using Change = void (*)(TensorMapArguments&);
  const auto [change, cause] = GENERATE(table<Change, std::string>({
      {[](TensorMapArguments& it) { it.address += 8; }, "the tensor's address"},
      {[](TensorMapArguments& it) { it.strides = {136}; }, "the stride of axis 1 in bytes is 136"},
      {[](TensorMapArguments& it) { it.box[1] = 257; }, "the box's extent on axis 1 is 257"},
      {[](TensorMapArguments& it) { it.box[0] = 6; }, "rows in bytes is 24"},
      {[](TensorMapArguments& it) { it.swizzle = 2; }, "rows in bytes is 128, and must be from 16 to 64"},
      {[](TensorMapArguments& it) { it.shape[0] = 0; }, "the extent of axis 0 is 0"},
      {[](TensorMapArguments& it) { it.fill = 1; }, "NaN"},
  }));
  TensorMapArguments arguments = map();
  change(arguments);
  CHECK_THROWS_WITH(encode_tensor_map(arguments), HasText("refused tensor map") && HasText(cause));
}

TEST_CASE("PTX that is cut short anywhere is a Fault or a module, and nothing worse") {
  const std::string ptx = kernel_around(kLoad + kMultiply);
  size_t refused = 0;
  for (size_t length = 0; length < ptx.size(); ++length) {
    try {
      const Module module(ptx.substr(0, length));
    } catch (const Fault&) {
      ++refused;
    }
  }
  CHECK(refused > ptx.size() * 9 / 10);
}

}  // namespace
}  // namespace tw::emulator

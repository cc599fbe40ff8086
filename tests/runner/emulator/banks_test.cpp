#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "runner/emulated_run.h"
#include "tests/runner/emulator/scene.h"
#include "tests/runner/hand_written.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::emulator {
namespace {

using Counts = std::pair<int64_t, int64_t>;  ///< Phases and conflicts.

/// Of the one instruction of `body` that uses shared memory, in one warp. `w` is `offset` past the tile's start.
Counts counts_of(const std::string& offset, const std::string& body, int threads = 32) {
  Scene scene;
  scene.launch.block = {threads};
  scene.launch.shared_bytes = 32 << 10;
  const Report report = scene.run(offset + "add.u32 w, w, tile;" + body);
  REQUIRE(report.bank_uses.size() == 1);
  CHECK(report.bank_conflicts == report.bank_uses[0].conflicts);
  return {report.bank_uses[0].phases, report.bank_uses[0].conflicts};
}

std::string strided(int bytes) { return fmt::format("mul.lo.u32 w, t, {};", bytes); }

const std::string kLoad4 = "ld.shared.u32 v, [w];";
const std::string kLoad8 = "ld.shared.v2.u32 {d0, d1}, [w];";
const std::string kLoad16 = "ld.shared.v4.u32 {d0, d1, d2, d3}, [w];";

TEST_CASE("a stride conflicts as often as it has factors in common with the 32 banks") {
  CHECK(counts_of(strided(4), kLoad4) == Counts{1, 0});
  CHECK(counts_of(strided(8), kLoad4) == Counts{1, 1});
  CHECK(counts_of(strided(12), kLoad4) == Counts{1, 0});
  CHECK(counts_of(strided(48), kLoad4) == Counts{1, 3});
  CHECK(counts_of(strided(128), kLoad4) == Counts{1, 31});
  CHECK(counts_of(strided(132), kLoad4) == Counts{1, 0});
  CHECK(counts_of(strided(128), kLoad4, 256) == Counts{8, 8 * 31});
  CHECK(counts_of(strided(128), "st.shared.u8 [w], t;") == Counts{1, 31});
  CHECK(counts_of(strided(64), "red.shared.add.u32 [w], t;") == Counts{1, 15});
  CHECK(counts_of(strided(64), "cvt.u64.u32 x, w; cvta.shared.u64 x, x; ld.u32 v, [x];") == Counts{1, 15});
}

TEST_CASE("lanes that share a word, or do not run, cause no conflict") {
  CHECK(counts_of(strided(0), kLoad4) == Counts{1, 0});
  CHECK(counts_of(strided(1), "st.shared.u8 [w], t;") == Counts{1, 0});
  CHECK(counts_of(strided(2), "ld.shared.u16 v, [w];") == Counts{1, 0});
  CHECK(counts_of("and.b32 w, t, 3; shl.b32 w, w, 2;", kLoad4) == Counts{1, 0});
  CHECK(counts_of("rem.u32 w, t, 3; shl.b32 w, w, 7;", kLoad4) == Counts{1, 2});
  CHECK(counts_of(strided(128), "setp.lt.u32 p, t, 5; @p " + kLoad4) == Counts{1, 4});
}

TEST_CASE("accesses of 8 and 16 bytes conflict only within a half or a quarter of the warp") {
  CHECK(counts_of(strided(8), kLoad8) == Counts{2, 0});
  CHECK(counts_of(strided(16), kLoad8) == Counts{2, 2});
  CHECK(counts_of(strided(16), kLoad16) == Counts{4, 0});
  CHECK(counts_of(strided(32), kLoad16) == Counts{4, 4});
  CHECK(counts_of(strided(144), kLoad16) == Counts{4, 0});
  // Each bank is asked for four words, as with a stride of 16, but now by one quarter.
  CHECK(counts_of("and.b32 w, t, 7; shr.u32 v, t, 3; shl.b32 v, v, 4; mad.lo.u32 w, w, 128, v;", kLoad16) ==
        Counts{4, 4 * 7});
  CHECK(counts_of(strided(128), "setp.ge.u32 p, t, 22; @p " + kLoad16) == Counts{2, 1 + 7});

  const std::string copy = "cp.async.cg.shared.global [w], [x], 16; cp.async.wait_all;";
  CHECK(counts_of(strided(16), copy) == Counts{4, 0});
  CHECK(counts_of(strided(64), copy) == Counts{4, 4 * 3});
}

TEST_CASE("the rows of a matrix conflict in a tile that has no swizzle") {
  const std::string plain = strided(128), swizzled = "and.b32 v, t, 7; shl.b32 v, v, 4; mad.lo.u32 w, t, 128, v;";
  for (const char* move : {"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {d0, d1, d2, d3}, [w];",
                           "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {d0, d1, d2, d3}, [w];",
                           "stmatrix.sync.aligned.m8n8.x4.shared.b16 [w], {t, t, t, t};"}) {
    CHECK(counts_of(plain, move) == Counts{4, 4 * 7});
    CHECK(counts_of(swizzled, move) == Counts{4, 0});
  }
  CHECK(counts_of(strided(32), "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {d0}, [w];") == Counts{1, 1});
}

TEST_CASE("a wgmma reads each core matrix in one phase, in either order and under every swizzle") {
  for (const int swizzle : {0, 1, 2, 3}) {
    for (const int transposes : {0, 1}) {
      const std::string body = fmt::format(
          R"(shr.u32 v, tile, 4; or.b32 v, v, 0x80000; mov.b64 descriptor, {{v, {0}}}; wgmma.fence.sync.aligned;
          wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{d0, d1, d2, d3}}, descriptor, descriptor, 0, 1, 1, {1}, {1};
          wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)",
          int64_t{swizzle} << 30 | 64, transposes);
      CHECK(counts_of(strided(0), body, 128) == Counts{(64 + 8) * 16 * 2 / 128, 0});
    }
  }
}

TEST_CASE("the report puts the instruction with the most conflicts first, with its line") {
  const Report report = Scene().run(
      "ld.global.u32 v, [mine]; ld.shared.u32 v, [own]; mad.lo.u32 w, t, 16, tile;\n.loc 1 9 1\nld.shared.u16 v, [w];");
  REQUIRE(report.bank_uses.size() == 2);
  CHECK(report.bank_uses[0].instruction == "café.py:9 (ld.shared.u16)");
  CHECK(report.bank_conflicts == 8 * 3);
}

#if TILEWRIGHT_CUDA
runner::Outcome outcome_on_hopper(const std::string& kernel, const language::Arguments& arguments) {
  const auto device = runner::open_device("emulator:sm_90a", test::with_test_worker());
  const runner::Program program = device->build(device->generate(language::Kernel(kernel), arguments));
  std::vector<tensors::Tensor> contents;
  contents.reserve(program.params.size());
  for (const tensors::Parameter& param : program.params)
    tensors::fill_initial(contents.emplace_back(param.spec).view(), param.role, 0);
  const runner::Outcome outcome = runner::emulate(program, tensors::views_of(contents), {});
  INFO(outcome.message);
  REQUIRE(outcome.ok());
  return outcome;
}

TEST_CASE("the shipped GEMM has no bank conflict on Hopper, from its loads to its last store") {
  language::Arguments arguments;
  for (const char* size : {"M", "N", "K", "block_N", "threads"}) arguments[size] = {int64_t{256}};
  arguments.insert({{"block_M", {int64_t{128}}}, {"block_K", {int64_t{64}}}});
  for (const int64_t tma : {1, 0}) {
    arguments["compiler.tma"] = {tma};
    const runner::Outcome outcome = outcome_on_hopper("search-spaces/gemm.py", arguments);
    INFO("tma " << tma << ": " << outcome.most_conflicts_at);
    CHECK(outcome.bank_conflicts == 0);
  }
}

TEST_CASE("a kernel that reads down the columns of an unswizzled tile is told the line") {
  const test::ScratchFolder folder;
  const std::string kernel = folder.write("turn.py", R"(import tilelang.language as T
@T.prim_func
def turn(X: T.Tensor((1024,), "float32"), Y: T.Tensor((1024,), "float32")):
    with T.Kernel(1, threads=32):
        lane = T.get_thread_binding()
        tile = T.alloc_shared((1024,), "float32")
        for i in T.serial(32):
            tile[32 * i + lane] = X[32 * i + lane]
        T.sync_threads()
        Y[lane] = tile[32 * lane]
)");
  const runner::Outcome outcome = outcome_on_hopper(kernel, {});
  CHECK(outcome.bank_conflicts == 31);
  CHECK_THAT(outcome.most_conflicts_at, HasText("turn.py:10 (ld.shared"));
}
#endif

}  // namespace
}  // namespace tw::emulator

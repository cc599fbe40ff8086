#include <set>

#include "tests/support/catch.h"
#include "tests/tuner/program.h"

#if TILEWRIGHT_CUDA
namespace tw::tuner {
namespace {

TEST_CASE_METHOD(Program, "an emulator checks and runs a kernel, and gives no time and no store") {
  const std::string device = GENERATE(" --device emulator:sm_80", " --device emulator:sm_90a");
  const std::string problem = " product.py --set M=40 --set N=24 --set K=56";
  const Json result = tune("check" + problem + device + " --json").result();
  CHECK(result["counts"]["ok"] == 4);
  CHECK(result["best"].is_null());
  CHECK(result["sampled"] == 0);
  REQUIRE(result["built"].size() == 4);
  const Json& largest = result["built"][3];
  CHECK(largest["config"] == Json{{"depth", 32}, {"tile", 32}});
  CHECK(largest["resources"]["registers"] >= 32 * 32 / 32);
  CHECK(largest["resources"]["shared_bytes"] >= 2 * 2 * 32 * 32 * 4);
  CHECK(largest["resources"]["occupancy"] == largest["resources"]["resident_blocks"].get<double>() / 64);
  CHECK_THAT(tune(problem + device, 2).err, HasText("yields no times"));
  CHECK_FALSE(exists("tilewright.db"));

  save("a.npy", {40, 56});
  save("b.npy", {56, 24});
  const std::string run = "exec" + problem + " --input A=a.npy B=b.npy --output C=";
  tune(run + "emulated.npy --seed 5" + device);
  tune(run + "expected.npy --device reference");
  CHECK(file_text(folder.path() / "emulated.npy") == file_text(folder.path() / "expected.npy"));
}

TEST_CASE_METHOD(Program, "a race in a kernel's text is reported with its lines, and costs only that config") {
  folder.write("turn.py", R"(import tilelang.language as T
def turn(by):
    @T.prim_func
    def main(X: T.Tensor((128,), "float32"), Y: T.Tensor((128,), "float32")):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((128,), "float32")
            T.copy(X, tile)
            for i in T.Parallel(128):
                other = tile[(i + by) % 128]
                tile[i] = other + 1
            T.copy(tile, Y)
    return main
)");
  const Json result = tune("check turn.py --space by=0,65 --device emulator:sm_80 --json", 1).result();
  CHECK(result["counts"]["ok"] == 1);
  const Json failure = result["failures"].at(0);
  CHECK(failure["status"] == "crashed");
  CHECK(failure["reason"] == "missing barrier");
  CHECK_THAT(failure["message"].get<std::string>(),
             HasText("turn.py:9 (ld.shared") && HasText("turn.py:10 (st.shared"));

  save("x.npy", {128});
  const std::string run = "exec turn.py --set by=65 --input X=x.npy --device emulator:sm_80 ";
  CHECK_THAT(tune(run + "--debug ir", 1).err, HasText("lowered.ir:"));
  CHECK(tune(run + "--seed 1", 1).err == tune(run + "--seed 1", 1).err);
  std::set<std::string> reports;
  for (const char* seed : {"1", "2", "3", "4"}) reports.insert(tune(run + "--seed " + seed, 1).err);
  CHECK(reports.size() > 1);
}

TEST_CASE_METHOD(Program, "a large problem is sampled by blocks, which the output says, and a wrong edge still shows") {
  folder.write("slow.py", R"(import tilelang.language as T
Rows = T.Tensor((65536, 32), "int32")
def slow(slip=0):
    @T.prim_func
    def main(X: Rows, Z: Rows, Y: Rows):
        with T.Kernel(65536, threads=1024) as row:
            for i in T.Parallel(32):
                Z[row, i] = X[row, i] * 3
        with T.Kernel(65536, threads=1024) as row:
            for i in T.Parallel(32):
                Y[row, i] = Z[65535 - row, i] + Z[row // 2, i] + (slip if row == 65535 else 0)
    return main
)");
  const Finished finished = tune("check slow.py --space slip=0,1 --device emulator:sm_80 --json", 1);
  CHECK(finished.result()["counts"]["ok"] == 1);
  CHECK(finished.result()["counts"]["wrong"] == 1);
  CHECK(finished.result()["sampled"] == 1);
  CHECK_THAT(finished.err, HasText("too large to emulate whole") && HasText(" of 131072 blocks"));
}

}  // namespace
}  // namespace tw::tuner
#endif

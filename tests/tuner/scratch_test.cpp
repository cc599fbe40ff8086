#include "tests/support/catch.h"
#include "tests/support/tensor_values.h"
#include "tests/tuner/program.h"

namespace tw::tuner {
namespace {

const std::string kSplit = " ragged.py:split_sums --set columns=64 --json ";

TEST_CASE_METHOD(Program, "A config may change a scratch tensor's shape, and the other outputs still judge it") {
  std::vector<std::string> devices = {"reference", "cpu"};
  if (TILEWRIGHT_CUDA) devices.emplace_back("emulator:sm_80");
  tensors::write_npy(folder.path() / "y.npy", test::tensor_of("float32", {64}, test::Numbers(64, 36)).view());
  folder.write("job.json",
               R"({"kernel": "ragged.py:split_sums", "problems": [{"columns": 64}], "expected": {"Y": "y.npy"},
      "inputs": {"X": {"constant": 3}}, "space": {"splits": [4, 2, 5, 1]}})");
  for (const std::string& device : devices) {
    const Json result = tune("check job.json --json --device " + device, 1).result();
    CHECK(result["counts"]["ok"] == 3);
    CHECK(result["failures"].at(0)["config"]["splits"] == 5);
    CHECK(result["failures"].at(0)["reason"] == "output Y");
  }
}

TEST_CASE_METHOD(Program, "A scratch tensor is compared in no config, which is said once") {
  const std::string space = "--space interleave=False,True --device cpu";
  CHECK(tune(kSplit + space).result()["counts"]["wrong"] == 1);
  const Finished finished = tune(kSplit + space + " --space splits=2,3");
  CHECK(finished.result()["counts"]["ok"] == 4);
  CHECK(finished.result()["scratch"] == Json::array({"Partial"}));
  CHECK_THAT(finished.err, HasText("'Partial' is not compared"));
  CHECK(finished.err.find("is not compared") == finished.err.rfind("is not compared"));
}

TEST_CASE_METHOD(Program, "Scratch may be a declared result, or untouched by the reference config") {
  const auto [from, to] =
      GENERATE(std::pair<std::string, std::string>{"splits: int = 2", "splits: int = 1"},
               std::pair<std::string, std::string>{"def split_sums",
                                                   "import tilelang\n@tilelang.jit(out_idx=[1, 2])\ndef split_sums"});
  folder.write("ragged.py", kernel_text("ragged.py", from, to));
  CHECK(tune("check" + kSplit + "--space splits=1,2,6 --device reference").result()["counts"]["ok"] == 3);
}

TEST_CASE_METHOD(Program, "A config may allocate more or fewer tensors than the reference, and is still judged") {
  const int usual = GENERATE(1, 2);
  folder.write("halves.py", fmt::format(R"(import tilelang.language as T
def halves(splits={}):
    @T.prim_func
    def main(X: T.Tensor((12, 32), "float32"), Y: T.Tensor((32,), "float32")):
        source, rows = X, 12
        if splits > 1:
            source, rows = T.alloc_global((splits, 32), "float32"), splits
            with T.Kernel(splits) as s:
                for j in T.Parallel(32):
                    source[s, j] = 0
                    for i in T.serial(12 // splits):
                        source[s, j] += X[s * (12 // splits) + i, j]
        with T.Kernel(1):
            for j in T.Parallel(32):
                Y[j] = 0
                for i in T.serial(rows):
                    Y[j] += source[i, j]
    return main
)",
                                        usual));
  const Json result = tune("check halves.py --space splits=1,2,3,5 --device cpu --json", 1).result();
  CHECK(result["counts"]["ok"] == 3);
  CHECK(result["counts"]["wrong"] == 1);
}

TEST_CASE_METHOD(Program, "An untouched tensor may have any shape, unlike an input or the last output") {
  const std::string check = "check ragged.py:segment_sums --device reference --json ";
  const Json idle =
      tune(check + R"(--set total=9 --set segments=2 --space spare=0,5 --input 'Unused={"values": [1]}')").result();
  CHECK(idle["counts"]["ok"] == 2);
  CHECK(idle["scratch"].empty());

  const auto refusal = [&](const std::string& command) {
    const Json result = tune(command).result();
    CHECK(result["counts"]["pruned"] == 1);
    return result["failures"].at(0)["message"].get<std::string>();
  };
  CHECK_THAT(refusal(check + "--set segments=2 --space total=9,10"),
             HasText("X: float32[10]") && HasText("belongs in the problem"));
  const std::string wider = "check scale.py:scale --set n=8 --space spare=0,1 --device reference --json";
  std::string text = kernel_text("scale.py", "Y: T.Tensor((n,)", "Y: T.Tensor((n + spare,)");
  folder.write("scale.py", text);
  CHECK_THAT(refusal(wider), HasText("every output that is compared (Y)"));

  text.replace(text.find("out_idx=[-1]"), 12, "");
  folder.write("scale.py", text.replace(text.find("] = X["), 3, "] +="));
  CHECK_THAT(refusal(wider), HasText("are not those of the reference answer"));
}

#if TILEWRIGHT_CUDA
TEST_CASE_METHOD(Program, "An emulator samples the launch that fills a scratch tensor, and a fault there still shows") {
  const Json result = tune(
                          "check ragged.py:split_sums --set columns=131072 --set threads=1024 --space splits=12 "
                          "--space slip=0,1 --device emulator:sm_80 --json",
                          1)
                          .result();
  CHECK(result["counts"]["ok"] == 1);
  CHECK(result["counts"]["wrong"] == 1);
  CHECK(result["sampled"] == 1);
}
#endif

}  // namespace
}  // namespace tw::tuner

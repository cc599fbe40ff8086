#include "tests/tuner/program.h"

namespace tw::tuner {
namespace {

TEST_CASE_METHOD(Program, "tune searches a job, a second run reuses it, and best serves the same winner") {
  folder.write("job.json", R"({"kernel": "product.py", "problems": [{"M": 1, "N": 1, "K": 1}],
    "space": {"tile": [16, 32], "depth": [16], "compiler.unroll": [1, 2]}, "where": ["tile < N"],
    "targets": {"cpu": {"problems": [{"M": 40, "N": 24, "K": 35}]}}})");
  const std::string lookup = fmt::format("best {} --device cpu --threads 1 --json", kProduct);
  CHECK(tune(lookup, 1).json().at("config").is_null());
  CHECK_FALSE(exists("tilewright.db"));

  const Json first = tune("job.json --device cpu --threads 1 --json").result();
  CHECK(first["problem"] == Json{{"M", 40}, {"N", 24}, {"K", 35}});
  CHECK(first["device"] == "cpu");
  CHECK(first["counts"] ==
        Json{{"ok", 2}, {"pruned", 0}, {"compile_error", 0}, {"wrong", 0}, {"crashed", 0}, {"timeout", 0}});
  CHECK(first["reused"] == 0);
  CHECK(first["best"]["config"]["tile"] == 16);
  CHECK(first["best"]["time_us"] > 0);

  const Json second = tune("--json job.json --device cpu --threads 1").result();
  CHECK(second["reused"] == 2);
  CHECK(second["best"] == first["best"]);
  CHECK_THAT(tune("job.json --device cpu --threads 1").out,
             HasText("spread") && HasText("TFLOP/s") && HasText("self-consistent") && HasText("2 reused"));

  const Json best = tune(lookup).json();
  CHECK(best["config"] == first["best"]["config"]);
  CHECK(best["time_us"] == first["best"]["time_us"]);
  CHECK(best["match"] == "exact");
  CHECK_THAT(tune(lookup + " --threads 2", 1).err, HasText("with --threads 1, but not"));
  tune(lookup + " --db other.db", 1);
  CHECK(shell("TILEWRIGHT_DB=other.db \"$TUNE\" " + lookup).status == 1);
}

TEST_CASE_METHOD(Program, "A job's later problems are guided by its earlier ones, and a second run measures nothing") {
  folder.write("job.json", R"({"kernel": "scale.py:scale", "problems": [{"n": 40}, {"n": 50}],
    "space": {"block": [1, 2, 4, 8, 16, 32]}, "budget": {"candidates": 2}})");
  const Finished first = tune("job.json --device cpu --threads 1 --json");
  const Json results = first.json()["results"];
  CHECK(results[0]["strategy"] == "model");
  CHECK(results[0]["priors"]["trials"] == 0);
  CHECK(results[1]["priors"] == Json{{"tasks", 1}, {"trials", 2}});
  CHECK(results[1]["reused"] == 0);
  CHECK_THAT(first.err, HasText("guided by 2 stored trials") && HasText("[2/2]"));
  const Json again = tune("job.json --device cpu --threads 1 --json").json()["results"];
  for (const int problem : {0, 1}) {
    CHECK(again[problem]["reused"] == 2);
    CHECK(again[problem]["best"] == results[problem]["best"]);
  }
}

TEST_CASE_METHOD(Program, "best reads a store of version 1 and leaves it as it was") {
  const std::string released = file_text("tests/results/version_1.sqlite");
  folder.write("old.db", released);
  CHECK_THAT(tune("best scale.py:scale --set n=40 --device cpu --threads 7 --db old.db", 1).err,
             HasText("this problem was tuned on Intel"));
  CHECK(file_text(folder.path() / "old.db") == released);
}

TEST_CASE_METHOD(Program, "A wrong config is counted, explained and never the winner") {
  const Finished run = tune("scale.py:row_sums --set rows=4 --set columns=13 --space step=0,13,5 --device cpu --json");
  CHECK(run.result()["best"]["config"] == Json{{"step", 13}});
  CHECK(run.result()["counts"]["wrong"] == 1);
  CHECK_THAT(run.err, HasText("1 wrong (output Y), such as step=5") && HasText("1 pruned"));
}

TEST_CASE_METHOD(Program, "A job with no valid config exits 1") {
  CHECK(tune("scale.py:scale --set n=8 --space block=128 --device cpu --json", 1).result()["best"].is_null());
  CHECK_THAT(tune("scale.py:scale --set n=8 --space block=8 --where 'block > n' --device cpu", 1).out,
             HasText("the rules reject them all"));
}

TEST_CASE_METHOD(Program, "check tries the kernel's own configs, which --set pins, and keeps no time and no store") {
  const std::string check = fmt::format("check {} --device reference --json", kProduct);
  const Json all = tune(check).result();
  CHECK(all["counts"]["ok"] == 4);
  CHECK(all["best"].is_null());
  CHECK(tune(check + " --set depth=8").result()["counts"]["ok"] == 2);
  CHECK_FALSE(exists("tilewright.db"));

  const Json half = tune(check + " --set b_depth=16", 1).result();
  CHECK(half["counts"]["ok"] == 2);
  CHECK(half["counts"]["compile_error"] == 2);
}

TEST_CASE_METHOD(Program, "check takes several jobs, ignores their budgets, and fails if any config does") {
  folder.write("good.json", R"({"kernel": "scale.py:scale", "problems": [{"n": 5}, {"n": 9}],
    "space": {"block": [4, 8]}, "budget": {"candidates": 1}})");
  folder.write("bad.json", R"({"kernel": "scale.py:row_sums", "problems": [{"rows": 4, "columns": 13}],
    "space": {"step": [5, 1, 13]}})");
  const Json results = tune("check good.json bad.json --device reference --json", 1).json()["results"];
  REQUIRE(results.size() == 3);
  CHECK(results[1]["counts"]["ok"] == 2);
  CHECK_THAT(results[2]["verdict"].get<std::string>(), HasText("2 configs agree with each other"));
}

TEST_CASE_METHOD(Program, "exec computes a product as a triple loop does") {
  const std::string device = GENERATE("cpu", "reference");
  save("a.npy", {40, 35});
  save("b.npy", {35, 24});
  const Json reply =
      tune(fmt::format("exec {} --input A=a.npy B=b.npy --output C=c.npy --device {} --json", kProduct, device)).json();
  CHECK(reply["arguments"]["tile"] == 16);

  const tensors::Tensor c({"C", ir::kFloat32, {40, 24}});
  tensors::read_npy(folder.path() / "c.npy", c.view());
  std::vector<double> actual;
  std::vector<double> expected(c.spec().element_count());
  for (int at = 0; at < 40 * 24; ++at) {
    actual.push_back(tensors::get_element(c.view(), at));
    for (int k = 0; k < 35; ++k) expected[at] += ((at / 24 * 35 + k) % 7 - 3) * ((k * 24 + at % 24) % 7 - 3);
  }
  CHECK(actual == expected);
}

TEST_CASE_METHOD(Program, "compile emits each form, to stdout, a file or JSON") {
  const std::string compile = fmt::format("compile {} --target cpu", kProduct);
  const std::string source = tune(compile).out;
  CHECK_THAT(source, HasText("extern \"C\""));
  CHECK(tune(compile + " --json").json()["text"] == source);
  CHECK(tune(compile + " --set tile=32").out != source);
  CHECK_THAT(tune(compile + " --emit tile").out, HasText("gemm(left, right, total)"));
  CHECK_THAT(tune(compile + " --emit core").out, HasText("total") && !HasText("gemm(left, right, total)"));
  CHECK(tune(compile + " --emit binary -o k.so").out.empty());
  CHECK(file_text(folder.path() / "k.so").starts_with("\177ELF"));
  CHECK_THAT(tune("compile scale.py:scale --set n=8 --global GAIN=7.25 --target cpu --emit tile").out, HasText("7.25"));
}

TEST_CASE_METHOD(Program, "devices, --help and --version need no kernel") {
  const Json devices = tune("devices --json").json().at("devices");
  const size_t emulators = TILEWRIGHT_CUDA ? 2 : 0;
  CHECK(devices.at(devices.size() - emulators - 2)["name"] == "cpu");
  CHECK(devices.at(devices.size() - emulators - 1)["name"] == "reference");
  CHECK_THAT(tune("--help").out, HasText("Examples:") && HasText("tune exec KERNEL") && HasText("--budget N"));
  CHECK_THAT(tune("exec -h").out, HasText("--input") && !HasText("--budget"));
  CHECK_THAT(tune("--version").out, HasText("Tilewright "));
}

TEST_CASE_METHOD(Program, "Bad input exits 2 with its place and cause, as text and as JSON, and makes no store") {
  folder.write("syntax.py", kernel_text("scale.py", "* GAIN", "* * GAIN"));
  folder.write("unsupported.py", kernel_text("scale.py", "* GAIN", "* T.frobnicate(1)"));
  folder.write("typo.json", "{\"kernel\": \"scale.py:scale\",\n \"problems\": [{\"n\": 4, \"blok\": 8}]}");
  folder.write("lost.json", R"({"kernel": "lost.py"})");
  folder.write("notes.txt", "These are not trials.");
  save("x.npy", {9});
  const std::string scale = "scale.py:scale --set n=8 --device cpu ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"syntax.py:scale --set n=8 --device cpu", "syntax.py:20:"},
      {"unsupported.py:scale --set n=8 --space block=8,128 --device cpu", "unsupported.py:20:"},
      {"scale.py:scale --space block=8,16 --device cpu", "'n'"},
      {scale + "--set blok=8", "did you mean 'block'?"},
      {scale + "--space compiler.unrol=1,2", "did you mean 'compiler.unroll'?"},
      {scale + "--set \"$(printf 'b\\377')=1\"", "unknown argument"},
      {fmt::format("{} --set b_depth=8 --device cpu", kProduct), "product.py:25:"},
      {"typo.json --device cpu", "typo.json:2:24: error: unknown argument 'blok'"},
      {"lost.json --device cpu", "lost.json:1:12: error: cannot read lost.py"},
      {"missing.json --device cpu", "cannot read missing.json"},
      {scale + "--where 'n >'", "--where:1:"},
      {scale + "--device reference", "yields no times"},
      {scale + "--device cuda:999", "cuda"},
      {scale + "--db notes.txt", "notes.txt is not a Tilewright store"},
      {scale + "--budget 0", "--budget takes an integer of 1 or more"},
      {scale + "--strategy clever", "exhaustive, random"},
      {scale + "--bugdet 3", "did you mean '--budget'?"},
      {scale + "--set block=8 spare=1", "'spare=1' follows no flag"},
      {"", "no job or kernel was given"},
      {"chekc job.json", "did you mean 'check'?"},
      {"best " + scale + "--set blok=8", "unknown argument 'blok'"},
      {"best " + scale + "product.py", "unexpected 'product.py'"},
      {"exec " + scale + "--output Y=y.npy", "no --input for the tensor 'X', which is float32[8]"},
      {"exec " + scale + "--input Z=x.npy", "no tensor 'Z'"},
      {"exec " + scale + "--input X=x.npy", "x.npy"},
      {"exec " + scale + "--input X=notes.txt", "notes.txt"},
      {"compile " + scale + "--emit ptx", "a CPU has no PTX"},
      {"compile " + scale + "--emit asm", "cannot emit 'asm'"},
      {"compile " + scale + "--target sm_70", "too old"},
      {"compile " + scale + "-o missing/k.cpp", "cannot write missing/k.cpp"}};
  for (const auto& [arguments, message] : cases) {
    CAPTURE(arguments);
    const Finished run = tune(arguments + " --json", 2);
    CHECK_THAT(run.err, HasText(message));
    CHECK_THAT(run.json().at("error").get<std::string>(), HasText(message));
  }
  CHECK_FALSE(exists("tilewright.db"));
  CHECK(file_text(folder.path() / "notes.txt") == "These are not trials.");
}

TEST_CASE_METHOD(Program, "Ctrl-C exits 130 with the best so far, which the store keeps") {
  const Finished run = shell(R"sh(
    "$TUNE" scale.py:scale --set n=99 --space block=$(seq -s, 64) --device cpu --jobs 1 --json 2>progress &
    until grep -q '^\[1/64\]' progress || ! kill -0 $!; do sleep 0.02; done
    kill -INT $!; wait $!)sh");
  REQUIRE(run.status == 130);
  CHECK(run.result()["ending"] == "interrupted");
  CHECK(run.result()["counts"]["ok"] < 64);
  CHECK(tune("best scale.py:scale --set n=99 --device cpu --json").json()["config"] == run.result()["best"]["config"]);
}

}  // namespace
}  // namespace tw::tuner

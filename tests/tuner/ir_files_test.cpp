#include "tests/tuner/program.h"

namespace tw::tuner {
namespace {

TEST_CASE_METHOD(Program, "compile and exec take the file that --emit json writes, without its kernel") {
  tune(fmt::format("compile {} --target cpu --emit json -o k.json", kProduct));
  std::map<std::string, std::string> direct;
  for (const std::string flags : {"--target cpu", "--target sm_80 --set compiler.unroll=2",
                                  "--target sm_90a --emit core", "--target cpu --emit json"}) {
    direct[flags] = tune(fmt::format("compile {} {}", kProduct, flags)).out;
  }
  save("a.npy", {40, 35});
  save("b.npy", {35, 24});
  tune(fmt::format("exec {} --input A=a.npy B=b.npy --output C=direct.npy --device reference", kProduct));
  std::filesystem::remove(folder.path() / "product.py");

  for (const auto& [flags, text] : direct) CHECK(tune("compile k.json " + flags).out == text);
  for (const std::string device : {"cpu", "reference"}) {
    tune("exec k.json --input A=a.npy B=b.npy --output C=c.npy --device " + device);
    CHECK(file_text(folder.path() / "c.npy") == file_text(folder.path() / "direct.npy"));
  }
  CHECK_THAT(tune("exec k.json --device cpu", 2).err,
             HasText("product.py:") && HasText("T.Tensor") && HasText("no --input"));
  CHECK_THAT(tune("compile k.json --target cpu --set M=8", 2).err, HasText("unknown argument 'M'"));
}

TEST_CASE_METHOD(Program, "tune, check and best take an IR file, and search its knobs") {
  tune(fmt::format("compile {} --target cpu --emit json -o k.json --pass-config tl.enable_dump_ir=True", kProduct));
  std::filesystem::remove_all(folder.path() / "dump_ir");
  CHECK(tune("check k.json --device reference --json").result()["counts"]["ok"] == 1);
  CHECK_FALSE(exists("dump_ir"));
  folder.write("job.json", R"({"kernel": "k.json", "space": {"compiler.unroll": [1, 2]}})");
  const Json tuned = tune("job.json --device cpu --threads 1 --json").result();
  CHECK(tuned["counts"]["ok"] == 2);
  CHECK(tune("best k.json --device cpu --threads 1 --json").json()["config"] == tuned["best"]["config"]);
}

TEST_CASE_METHOD(Program, "a damaged IR file is bad input for every command") {
  const std::string text = tune(fmt::format("compile {} --target cpu --emit json", kProduct)).out;
  folder.write("cut.json", text.substr(0, text.size() / 2));
  for (const std::string command : {"compile", "exec", "check", "tune"}) {
    CHECK_THAT(tune(command + " cut.json --device cpu", 2).err, HasText("cut.json:") && HasText("bad JSON"));
  }
}

TEST_CASE_METHOD(Program, "check takes the plain form and private functions, and sees through calls to the inputs") {
  std::filesystem::copy("tests/compiler/lowering/plain_programs.py", folder.path() / "plain.py");
  const std::string device = GENERATE("cpu", "reference");
  for (const std::string name : {"row_sums", "shifted_by_calls", "product_by_call"}) {
    CHECK(tune(fmt::format("check plain.py:{} --device {} --json", name, device)).result()["counts"]["ok"] == 1);
  }
  CHECK_THAT(tune("exec plain.py:shifted_by_calls --output X=x.npy --device " + device, 2).err,
             HasText("no --input for the tensor 'X'"));
}

TEST_CASE_METHOD(Program, "an IR file holds the kernel's own places under --debug ir too") {
  const std::string command = fmt::format("compile {} --target cpu --emit json", kProduct);
  CHECK(tune(command + " --debug ir").out == tune(command).out);
}

TEST_CASE_METHOD(Program, "an IR file's source paths lead from its folder") {
  shell("mkdir -p stored else/where");
  tune(fmt::format("compile {} --target cpu --emit json -o stored/k.json", kProduct));
  CHECK_THAT(file_text(folder.path() / "stored/k.json"), HasText(R"("path":"../product.py")"));
  CHECK_THAT(shell("cd else/where && \"$TUNE\" compile ../../stored/k.json --target cpu --debug source").out,
             HasText('"' + canonical(folder.path() / "product.py").string() + '"'));
}

}  // namespace
}  // namespace tw::tuner

#include "tests/support/catch.h"
#include "tests/support/tensor_values.h"
#include "tests/tuner/program.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

using test::Numbers;

struct Inputs : Program {
  const std::string segments = " ragged.py:segment_sums --set total=20 --set segments=3 --device reference ";

  /// `keys` start on the job's second line.
  Finished check_job(const std::string& keys, int status = 0) const {
    folder.write("job.json", R"({"kernel": "ragged.py:segment_sums", "problems": [{"total": 20, "segments": 3}],)"
                             "\n" +
                                 keys + "}");
    return tune("check job.json --device reference --json", status);
  }

  /// Checks a kernel of one block with these lines in it.
  Finished check_lines(const std::string& lines, const std::string& command = "check --device reference") const {
    std::string text = R"(import tilelang.language as T
def kernel():
    @T.prim_func
    def main(I: T.Tensor((8,), "int32"), M: T.Tensor((8,), "bool"), X: T.Tensor((8,), "float32"),
             Y: T.Tensor((8,), "float32")):
        with T.Kernel(1, threads=32):
            )";
    for (const char letter : lines) text += letter == '\n' ? "\n            " : std::string(1, letter);
    folder.write("k.py", text + "\n    return main\n");
    return tune(command + " k.py");
  }

  Numbers load(const std::string& name, std::string_view type, int64_t size) const {
    const tensors::Tensor tensor = test::tensor_of(type, {size});
    tensors::read_npy(folder.path() / name, tensor.view());
    return test::numbers_in(tensor.view());
  }

  void save_numbers(const std::string& name, const Numbers& numbers) const {
    tensors::write_npy(folder.path() / name, test::tensor_of("float32", {std::ssize(numbers)}, numbers).view());
  }
};

TEST_CASE_METHOD(Inputs, "exec takes descriptions, whose numbers may depend on the problem") {
  tune("exec" + segments + R"sh(--input 'X={"values": "list(range(total))"}' 'Unused={"constant": "total - 3"}' )sh" +
       R"('Offsets={"range": [0, "total"], "sorted": true, "ends": true}' )" +
       "--output Offsets=o.npy Sums=s.npy Unused=u.npy");
  const Numbers offsets = load("o.npy", "int32", 4);
  CHECK((offsets.front() == 0 && offsets.back() == 20 && std::ranges::is_sorted(offsets)));
  Numbers sums;
  for (int s = 0; s < 3; ++s) sums.push_back((offsets[s + 1] - offsets[s]) * (offsets[s] + offsets[s + 1] - 1) / 2);
  CHECK(load("s.npy", "float32", 3) == sums);
  CHECK(load("u.npy", "int32", 1) == Numbers{17});
}

TEST_CASE_METHOD(Inputs, "A target's section gives inputs, expected outputs and a tolerance for each output") {
  save_numbers("sums.npy", {10, 0, 30.5});
  save_numbers("counts.npy", {5, 0, 15.5});
  const auto job = [](const std::string& atol) {
    return R"("inputs": {"X": "missing.npy"}, "rtol": 0, "atol": 9, "targets": {"cpu": {
      "inputs": {"X": {"constant": 2}, "Offsets": {"values": [0, 5, "total // 4", "total"]}},
      "expected": {"Sums": "sums.npy", "Counts": "counts.npy"}, "atol": )" +
           atol + "}}";
  };
  CHECK(check_job(job(R"({"Sums": 0.6, "Counts": "total / 30"})")).result()["warnings"].is_null());
  CHECK(check_job(job(R"({"Sums": 0.6, "Counts": 0.4})"), 1).result()["failures"][0]["reason"] == "output Counts");
  CHECK(check_job(job(R"("total / 50")"), 1).result()["failures"][0]["reason"] == "output Sums");
}

TEST_CASE_METHOD(Inputs, "A fault in a description is reported with its place") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"X": {"rnage": [0, 1]}})", "2:18: error: unknown key 'rnage' in the input 'X'"},
      {R"({"X": {"rnage": [0, 1]}})", "did you mean 'range'?"},
      {R"({"Ofsets": {"constant": 1}})", "2:12: error: the kernel has no tensor 'Ofsets'"},
      {R"({"Offsets": {"range": [0, 3e9]}})", "2:23: error: 3000000000 does not fit in 'Offsets', which is int32[4]"},
      {R"({"Offsets": {"permutation": true, "range": [0, 2]}})", "a permutation needs 4"},
      {R"({"X": {"constant": "totl"}})", "2:31: error: unknown name 'totl'"},
      {R"({"X": {"constant": "1 // 0"}})", "2:31: error:"},
      {R"({"X": {"constant": "[1]"}})", "must give a number, not [1]"},
      {R"({"X": {"constant": 1, "std": 2}})", "2:33: error: 'std' does not go with 'constant'"},
      {R"({"X": {"distribution": "normel"}})", "did you mean 'normal'?"},
      {R"({"X": {"range": [0, 1], "ends": true}})", "'ends' is for a sorted tensor"},
      {R"({"X": {"range": 3}})", "'range' must be a list of two numbers"},
      {R"({"X": {"file": "lost.npy"}})", "cannot read lost.npy"},
      {R"({"X": {}})", "the input 'X' needs a 'range'"},
      {R"({"X": 3})", "must be a .npy file or an object, not 3"},
      {R"({}, "rtol": {"X": 1})", "'X' is given a tolerance, but the kernel does not write it"},
      {R"({}, "atol": "-total")", "a tolerance must be a finite number of 0 or more, not -20"}};
  for (const auto& [inputs, message] : cases) CHECK_THAT(check_job("\"inputs\": " + inputs, 2).err, HasText(message));
  CHECK_THAT(tune("check" + segments + R"(--input 'X={"range": [0 1]}')", 2).err,
             HasText("--input:1:14: error: bad JSON"));
}

TEST_CASE_METHOD(Inputs, "Trials are reused only under the same descriptions, and other jobs keep their identity") {
  const auto reused = [&](const std::string& range) {
    return tune(R"(scale.py:scale --set n=8 --device cpu --json --input 'X={"range": )" + range + "}'")
        .result()["reused"];
  };
  CHECK(reused("[0, 8]") == 0);
  CHECK(reused(R"([0.0, "n"])") == 1);
  CHECK(reused("[0, 9]") == 0);
  CHECK(data_hash({.rtol = 0.5}) == hash_of({"seed 0", "rtol 0.5"}));
  CHECK(data_hash({.output_rtol = {{"Y", 0.5}}}) != data_hash({.output_atol = {{"Y", 0.5}}}));
}

TEST_CASE_METHOD(Inputs, "Tensors that steer a kernel are named in a warning until they are described") {
  const Finished bare = tune("check" + segments + "--json");
  CHECK_THAT(bare.err,
             HasText("warning: no description is given for 'Offsets', whose") && HasText(R"("inputs": {"Offsets")"));
  CHECK_THAT(bare.result()["warnings"].get<std::string>(), HasText("'Offsets'"));
  CHECK(
      tune("check" + segments + R"(--json --input 'Offsets={"values": [0, 1, 2, 9]}')").result()["warnings"].is_null());

  const std::string each = "for i in T.Parallel(8):\n  ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {each + "Y[i] = X[I[i] + 3]", "'I', whose"},
      {"T.copy(X, Y)\nT.copy(X[0:2], Y[I[0] + 3 : I[0] + 5])", "'I', whose"},
      {"t = T.alloc_shared((8,), 'int32')\nT.copy(I, t)\n" + each + "Y[i] = X[t[i]]", "'I', whose"},
      {"n = T.alloc_var('int32')\nn = I[0]\nT.copy(X, Y)\nfor k in T.Pipelined(n):\n  T.copy(X, Y)", "'I', whose"},
      {each + "Y[i] = 1\n  if M[i]:\n    Y[i] = X[i]", "'M', whose"},
      {each + "Y[i] = T.if_then_else(M[i] or i < I[0], X[i], 1.0)", "'I', 'M', whose"},
      {each + "Y[i] = X[i] * I[i] + T.if_then_else(I[i] > 0, I[i], 0)", ""},
      {each + "Y[i] = 1\n  if X[i] * I[i] > 0:\n    Y[i] = 2", ""}};
  for (const auto& [lines, names] : cases) {
    CAPTURE(lines);
    const std::string err = check_lines(lines).err;
    CHECK_THAT(err, HasText(names));
    CHECK((err.find("no description") == std::string::npos) == names.empty());
  }
}

TEST_CASE_METHOD(Inputs, "Every command tells of an answer that proves nothing, from the store too") {
  const std::string value = GENERATE("X[i] * 0", "T.sqrt(X[i] - 2)", "(X[i] + 2) / (X[i] * X[i] * 0)");
  const std::string lines = "for i in T.Parallel(8):\n  Y[i] = " + value;
  CHECK_THAT(check_lines(lines).out, HasText("proves nothing"));
  CHECK_THAT(check_lines(lines, "--device cpu").out, HasText("proves nothing"));
  const Json again = check_lines(lines, "--device cpu --json").result();
  CHECK(again["reused"] == 1);
  CHECK_THAT(again["warnings"].get<std::string>(), HasText("proves nothing"));
}

}  // namespace
}  // namespace tw::tuner

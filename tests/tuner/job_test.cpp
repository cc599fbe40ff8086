#include "tuner/job.h"

#include <algorithm>
#include <set>

#include "tests/support/scratch_folder.h"
#include "tests/tuner/values.h"
#include "tuner/flag_values.h"
#include "tuner/strategy.h"

namespace tw::tuner {
namespace {

struct JobFile {
  test::ScratchFolder folder;

  Job read(const std::string& text, const Target& target = cpu_target(16)) const {
    return read_job(folder.write("job.json", text), target);
  }
};

std::string axis_text(const Axis& axis) { return axis.name + to_json({axis.values}); }

std::vector<uint64_t> order(const std::string& strategy, const Space& space, uint64_t seed, size_t most = SIZE_MAX) {
  const auto proposer = make_strategy(strategy, space, seed);
  std::vector<uint64_t> indices;
  for (auto index = proposer->propose(); index && indices.size() < most; index = proposer->propose()) {
    indices.push_back(*index);
  }
  return indices;
}

Axis counting(const std::string& name, int64_t size) {
  Axis axis{name, {}};
  for (int64_t value = 0; value < size; ++value) axis.values.push_back({value});
  return axis;
}

TEST_CASE_METHOD(JobFile, "A job or a flag says whether to derive a space, and whether to start cold") {
  const Settings by_default{.derive = Derive::UnlessAutotuned};
  const auto derives = [&](const std::string& keys, const Settings& flags) {
    return with_flags(read(R"({"kernel": "k.py")" + keys + "}"), {}, flags).settings.derive;
  };
  CHECK(derives("", by_default) == Derive::UnlessAutotuned);
  CHECK(derives(R"(, "space": {})", by_default) == Derive::Never);
  CHECK(derives(R"(, "space": {"a": [1]}, "targets": {"cpu": {"space": "auto"}})", by_default) == Derive::Always);
  CHECK(derives(R"(, "space": "auto")", {.derive = Derive::Never}) == Derive::Never);
  CHECK_THROWS_WITH(derives(R"(, "space": "all")", {}), HasText(R"(must be an object or "auto", not "all")"));
  CHECK(read(R"({"kernel": "k.py", "cold": true})").settings.cold == true);
  CHECK_THROWS_WITH(read(R"({"kernel": "k.py", "cold": 1})"), HasText("'cold' must be true or false, not 1"));
}

TEST_CASE_METHOD(JobFile, "A job with comments, a byte order mark and CRLF reads as a plain one does") {
  const Job job = read(
      "\xEF\xBB\xBF// a job\r\n{\r\n\t\"version\": 1, \"kernel\": \"sub/k.py:f\", /* \"seed\": 1, */\r\n"
      R"("problems": [{"M": 8, "dtype": "a//b", "rate": -1.5e3, "on": true, "dims": [1, null]}],)"
      R"("space": {"z": [1, 2], "a": ["x"]}, "where": ["z < M"], "budget": {"candidates": 3, "seconds": 2},)"
      R"("seed": 7, "strategy": "random", "globals": {"G": 1}, "pass_configs": {"tl.enable_fast_math": false},)"
      R"("inputs": {"A": "a.npy"}, "expected": {"C": "/data/c.npy"}, "rtol": 0.5, "atol": 0})"
      "\r\n// the end");
  CHECK(job.kernel == folder.path() / "sub/k.py:f");
  CHECK(json_of(job.problems.at(0)) == R"({"M":8,"dims":[1,null],"dtype":"a//b","on":true,"rate":-1500.0})");
  CHECK(axis_text(job.settings.space.at(0)) == "z[1,2]");
  CHECK(axis_text(job.settings.space.at(1)) == R"(a["x"])");
  CHECK(job.settings.where.at(0).expression.text() == "z < M");
  CHECK(job.settings.budget.candidates == 3);
  CHECK(job.settings.budget.seconds == 2.0);
  CHECK(job.settings.seed == 7U);
  CHECK(job.settings.strategy == "random");
  CHECK(json_of(job.settings.globals) == R"({"G":1})");
  CHECK(json_of(job.settings.pass_configs) == R"({"tl.enable_fast_math":false})");
  CHECK(job.data.inputs.at("A") == folder.path() / "a.npy");
  CHECK(job.data.expected.at("C") == "/data/c.npy");
  CHECK(job.data.rtol == 0.5);
  CHECK(job.data.atol == 0.0);
}

TEST_CASE_METHOD(JobFile, "A chip's section overrides the section for CUDA, which overrides the job, key by key") {
  const std::string text = R"({"kernel": "k.py", "problems": [{"M": 1}], "budget": {"candidates": 1}, "targets": {
    "sm_90": {"problems": [{"M": 90}]},
    "cuda": {"problems": [{"M": 2}], "budget": {"seconds": 5}},
    "cpu": {"space": {"b": [1]}}}})";
  CHECK(json_of(read(text).problems.at(0)) == R"({"M":1})");
  CHECK(read(text).settings.space.size() == 1);
  CHECK(json_of(read(text, cuda_target(80)).problems.at(0)) == R"({"M":2})");
  const Job hopper = read(text, cuda_target(90));
  CHECK(json_of(hopper.problems.at(0)) == R"({"M":90})");
  CHECK(hopper.settings.budget.seconds == 5.0);
  CHECK_FALSE(hopper.settings.budget.candidates);
  CHECK(hopper.settings.space.empty());
}

TEST_CASE_METHOD(JobFile, "A fault in a job is reported with its line, column and cause") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("spaec": {})", "2:1: error: unknown key 'spaec' in the job"},
      {R"("spaec": {})", "did you mean 'space'?"},
      {R"("budget": {"Seconds": 1})", "did you mean 'seconds'?"},
      {R"(/* "a": */ "kernel": "b.py")", "2:12: error: the key 'kernel' is repeated"},
      {R"("problems": [{"M": 1, "M": 2}])", "2:23: error: the key 'M' is repeated"},
      {R"("problems": {"M": 1})", "2:13: error: 'problems' must be a list of one or more objects, not an object"},
      {R"("problems": [{"a\"": -1e2},7])", "2:28: error: a problem must be an object, not 7"},
      {R"("problems": [{"M": 99999999999999999999}])", "2:20: error: this integer does not fit"},
      {R"("space": {"b": []})", "2:16: error: 'b' in the space must be a list of one or more values, not an empty"},
      {R"("space": {"b": [1]}, "problems": [{"b": 1}])", "2:11: error: 'b' is both in the space and in a problem"},
      {R"("where": "a < 1")", "2:10: error: 'where' must be a list of strings"},
      {R"("where": ["a < < 1"])", "2:16: error:"},
      {R"("budget": {"candidates": 0})", "2:26: error: 'candidates' must be an integer of 1 or more, not 0"},
      {R"("budget": {"seconds": "9"})", R"(2:23: error: 'seconds' must be a number above 0, not "9")"},
      {R"("strategy": "best")", "2:13: error: unknown strategy 'best'"},
      {R"("targets": {"CPU": {}})", "did you mean 'cpu'?"},
      {R"("targets": {"sm_75": {}})", "2:13: error: sm_75 is too old"},
      {R"("targets": {"cuda": {"budget": 3}})", "2:32: error: 'budget' must be an object, not 3"},
      {R"("later": 1, "version": 2)", "2:24: error: this job is for a newer Tilewright"},
      {R"("seed": 1,)", "no comma after the last item"},
      {R"("space": {"b": [1,]})", "no comma after the last item"},
      {R"("globals": {"b": True})", "2:18: error: bad JSON: invalid literal"},
      {R"("seed": 1 "rtol": 1)", "2:11: error: bad JSON: unexpected string literal"},
      {R"("seed": 1 /* open)", "missing closing '*/'"},
      {"\"seed\": \"\xFF\"", "2:9: error: bad JSON: invalid string: ill-formed UTF-8"},
      {std::string("\"seed\": 1}\0", 11), "2:11: error: bad JSON: a zero byte"},
      {R"("globals": )" + std::string(100'000, '['), "2:43: error: nested deeper than the limit of 32"},
      {std::string(1 << 20, ' '), "larger than a job's limit of 1 MiB"}};
  for (const auto& [line, message] : cases) {
    CAPTURE(line.substr(0, 80));
    CHECK_THROWS_WITH(read("{\"kernel\": \"k.py\",\r\n" + line + "}"), HasText("job.json") && HasText(message));
  }
  CHECK_THROWS_WITH(read(""), HasText("job.json:1:1: error: bad JSON: the file is empty"));
  CHECK_THROWS_WITH(read("[]"), HasText("the job must be an object"));
  CHECK_THROWS_WITH(read("{}"), HasText("the job has no 'kernel'"));
}

TEST_CASE_METHOD(JobFile, "Flags pin axes, move names into the space, add rules and replace the rest") {
  const Job job = with_flags(
      read(R"({"kernel": "k.py", "problems": [{"M": 1, "s": 1}, {"M": 2, "s": 1}],
      "space": {"a": [1, 2], "b": [1, 2]}, "where": ["a"], "budget": {"candidates": 9, "seconds": 9}})"),
      args(R"({"M": 5, "a": 7})"),
      {.space = {parse_axis("s=3,4"), parse_axis("b=8")}, .where = {parse_rule("b")}, .budget = {.candidates = 2}});
  REQUIRE(job.problems.size() == 1);
  CHECK(json_of(job.problems[0]) == R"({"M":5,"a":7})");
  std::string axes;
  for (const Axis& axis : job.settings.space) axes += axis_text(axis);
  CHECK(axes == "a[7]b[8]s[3,4]");
  CHECK(job.settings.where.size() == 2);
  CHECK(job.settings.budget.candidates == 2);
  CHECK(job.settings.budget.seconds == 9.0);
  CHECK_THROWS_WITH(with_flags({}, args(R"({"a": 1})"), {.space = {parse_axis("a=1")}}), HasText("both --set and"));
}

TEST_CASE("A flag's value is a Python literal, or else a string") {
  CHECK(json_of(parse_values("--set", {"a=1", "a=2", "b=True", "c=float16", "d='7'", "e=(1, 2.5)", "f = x=y"})) ==
        R"({"a":2,"b":true,"c":"float16","d":"7","e":[1,2.5],"f":"x=y"})");
  CHECK(axis_text(parse_axis("t=(1,2), [3],'a,b',None,-4")) == R"(t[[1,2],[3],"a,b",null,-4])");
  CHECK_THROWS_WITH(parse_values("--set", {"M"}), HasText("--set takes NAME=VALUE"));
  CHECK_THROWS_WITH(parse_axis("t=1,,2"), HasText("--space:1:5: error: a value is missing"));
  CHECK_THROWS_WITH(parse_axis("t=(1,2"), HasText("not matched"));
  CHECK_THROWS_WITH(parse_integer("--jobs", "2x", 1, 9), HasText("--jobs takes an integer from 1 to 9, not '2x'"));
  CHECK_THROWS_WITH(parse_seconds("nan"), HasText("a number above 0"));
}

TEST_CASE("Bytes that are not UTF-8 still give valid JSON") {
  CHECK(to_json({std::string("a\xFF\"\n")}) == "\"a\xEF\xBF\xBD\\\"\\n\"");
}

TEST_CASE("A space is the product of its axes, the last fastest, with repeats dropped") {
  const Space space = Space::product({parse_axis("z=1,2,1"), parse_axis("a=x,y")});
  std::string configs;
  for (const uint64_t index : order("exhaustive", space, 0)) configs += describe(space.at(index)) + ";";
  CHECK(configs == "a='x' z=1;a='y' z=1;a='x' z=2;a='y' z=2;");
  CHECK(space.names() == std::vector<std::string>{"z", "a"});
  CHECK(Space::product({}).size() == 1);
  CHECK(Space::list({args(R"({"a": 1})"), args(R"({"a": true})"), args(R"({"a": 1})")}).size() == 2);
}

TEST_CASE("A huge space is sampled without being listed, and one past the limit is refused") {
  std::vector<Axis> axes;
  for (char name = 'a'; name < 'j'; ++name) axes.push_back(counting({name}, 100));
  const Space space = Space::product(axes);
  CHECK(space.size() == 1'000'000'000'000'000'000);
  std::set<std::string> leading;
  for (const uint64_t index : order("random", space, 1, 1000)) leading.insert(python::repr(space.at(index).at("a")));
  CHECK(leading.size() > 95);
  axes.push_back(counting("j", 100));
  CHECK_THROWS_WITH(Space::product(axes), HasText("limit of 2^62"));
}

TEST_CASE("The random strategy proposes each config once, in an order that the seed decides") {
  for (const int64_t size : {1, 2, 7, 256, 257, 1500}) {
    const Space space = Space::product({counting("a", size)});
    std::vector<uint64_t> indices = order("random", space, 3);
    CHECK(indices == order("random", space, 3));
    if (size > 2) CHECK(indices != order("random", space, 4));
    std::ranges::sort(indices);
    CHECK(indices == order("exhaustive", space, 0));
  }
}

TEST_CASE("Over many seeds, each config comes first about as often") {
  const Space space = Space::product({counting("a", 5)});
  std::vector<int> firsts(5);
  for (uint64_t seed = 0; seed < 2000; ++seed) ++firsts[order("random", space, seed, 1).at(0)];
  for (const int count : firsts) CHECK(std::abs(count - 400) < 72);  // Four standard deviations.
}

}  // namespace
}  // namespace tw::tuner

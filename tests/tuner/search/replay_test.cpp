#include "tuner/replay.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"
#include "tuner/measured_space.h"

namespace tw::tuner {
namespace {

MeasuredSpace read(const std::string& contents) {
  const test::ScratchFolder folder;
  return read_measured_space(folder.write("space", contents));
}

TEST_CASE("A measured space reads the same in each format, however it was saved") {
  const std::string contents = GENERATE(
      as<std::string>(), "tile,mode,time_ms,status,compile_ms\n16,a,2.5,ok,9\n32,a,,compile_error,\n64,b,1,ok,7\n",
      "\xEF\xBB\xBFRun 3, Monday\r\n\r\nTile; MODE ;Time "
      "(ms);Status\r\n16;\"a\";2,5;OK\r\n;;;\r\n32;a;;Failed\r\n64;b;1;ok",
      "\ttile\tmode\ttime\tGFLOP/s\r0\t16.0\ta\t25e-1\t3.5\r1\t32\ta\tRuntimeFailedConfig\r2\t64\tb\t1\t8\r",
      "time_ms,tile,mode\n2.5,16,a\n,32,a\n1,64,b\n2.5,16,a\n",
      R"({"results": [
        {"configuration": {"tile": 16, "mode": "a"}, "invalidity": "correct",
         "measurements": [{"name": "energy", "value": 7}, {"name": "time", "value": 2.5}]},
        {"configuration": {"tile": 24, "mode": "a"}, "invalidity": "constraints"},
        {"configuration": {"tile": 32, "mode": "a"}, "invalidity": "correctness",
         "measurements": [{"name": "time", "value": 0.1}]},
        {"configuration": {"tile": 64, "mode": "b"}, "measurements": [{"name": "time", "value": 1}]}]})",
      R"({"tune_params_keys": ["tile", "mode"], "cache": {
        "16,a": {"tile": 16, "mode": "a", "time": 2.5, "times": [2, 3]},
        "32,a": {"tile": 32, "mode": "a", "time": "CompilationFailedConfig"},
        "64,b": {"tile": 64, "mode": "b", "time": 1},
      )");
  std::vector<std::pair<std::string, double>> found;
  for (const Prior::Trial& trial : read(contents)) found.emplace_back(describe(trial.config), trial.time.value_or(-1));
  INFO(contents);
  CHECK(found == decltype(found){{"mode='a' tile=16", 2.5}, {"mode='a' tile=32", -1}, {"mode='b' tile=64", 1}});
}

TEST_CASE("A faulty measured space is refused with the place and the cause") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {" \n", "space is empty"},
      {"\x1f\x8b", "is compressed"},
      {"a,b\n1,2\n", "no header with a column time_ms"},
      {"a,time_ms\n1,\n", "no config with a time"},
      {"a,a,time_ms\n1,2,3\n", "space:1:1: error: two columns are named 'a'"},
      {"a,time_ms\n1,2\n2,-3\n", "space:3:1: error: the time '-3' is not a positive number"},
      {"a;time_ms\n1;2.5\n2;1,234\n", "space:3:1: error: the time '1,234'"},
      {"a,time_ms\n1,\"1,200\"\n2,900\n", "space:2:1: error: the time '1,200'"},
      {"a,b,time_ms\n1,1,4\n3,1", "space:3:1: error: this row has 2 cells, and the header 3"},
      {"a,times,time\n1,1,\n", "no config with a time"},
      {"a,time_ms,status\n1,,ok\n", "space:2:1: error: the time ''"},
      {"a,time_ms,status\n1,2,fine\n", "has a time, but the status 'fine'"},
      {"a,time_ms\n1,2,5\n", "space:2:1: error: this row has 3 cells, and the header 2"},
      {"a,time_ms\n\"1,2\n", "space:2:1: error: a quote is not closed"},
      {"a,time_ms\n1,2\n\n1,3\n", "space:4:1: error: line 2 has this config with another outcome"},
      {"{\n\"results\": [,]}", "line 2"},
      {"[1]", "neither a T4 results file nor"},
      {R"({"results": [3]})", "result 1 has no 'configuration'"},
      {R"({"tune_params_keys": ["a"], "cache": {"1": {"time": 1}}})", "the entry '1' has no 'a'"}};
  for (const auto& [contents, cause] : cases) CHECK_THROWS_WITH(read(contents), HasText(cause));
}

TEST_CASE("A replay scores optimum over best found, and a failure costs a trial") {
  const MeasuredSpace space = read("a,time_ms\n1,\n2,8\n3,4\n4,16\n5,2\n");
  std::vector<double> means;
  for (const ReplayScore& score : replay(space, {"exhaustive", {1, 2, 4, 5, 99}})) means.push_back(score.mean);
  CHECK(means == std::vector<double>{0, 0.25, 0.5, 1, 1});
  CHECK(replay(space, {"model", {5}, 0, 4}).front().mean == 1);

  const ReplayScore one_draw = replay(space, {"random", {1}, 0, 2000}).front();
  CHECK(std::abs(one_draw.mean - (0 + 0.25 + 0.5 + 0.125 + 1) / 5) < 0.03);
  CHECK(std::abs(one_draw.standard_error - 0.3536 / std::sqrt(2000)) < 0.001);
}

TEST_CASE("A replay's first trial is its prior's winner, unless the prior is shuffled") {
  std::string contents = "a,time_ms\n";
  for (int a = 0; a < 50; ++a) contents += std::to_string(a) + (a == 37 ? ",1\n" : ",10\n");
  const MeasuredSpace space = read(contents);
  CHECK(replay(space, {"model", {1}, 0, 10, {{space}}}).front().mean == 1);
  CHECK(replay(space, {"model", {1}, 0, 10, {{space}}, true}).front().mean < 0.4);
}

}  // namespace
}  // namespace tw::tuner

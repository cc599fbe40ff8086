#include "tuner/tuning.h"

#include <thread>

#include "compiler/source/error.h"
#include "tests/tuner/tuning_fixture.h"

namespace tw::tuner::fixture {
namespace {

using namespace std::chrono_literals;
using results::Status;

TEST_CASE_METHOD(Tuning, "The fastest config wins, and a second run builds and runs nothing") {
  const TuningResult first = run({"block=32,8,128,16"});
  CHECK(counts(first) == "ok=3 pruned=1");
  CHECK(winner(first) == "block=8");
  CHECK(first.ranking[0].time_us == 64);
  CHECK(first.board.reused() == 0);
  CHECK(first.reference_config.empty());
  CHECK_THAT(first.board.failures().at(0).message, HasText("the block is too large"));

  const TuningResult second = run({"block=32,8,128,16"});
  CHECK(counts(second) == "ok=3 pruned=1");
  CHECK(second.board.reused() == 4);
  CHECK(second.board.answer() == first.board.answer());
  CHECK(device.builds + device.sessions == 0);
  CHECK(winner(second) == "block=8");
  CHECK(best() == "block=8");
}

TEST_CASE_METHOD(Tuning, "Configs with the same code are built once, and are not called reused") {
  const TuningResult result = run({"block=8,16", "spare=5,4,3,2,1"});
  CHECK(counts(result) == "ok=10");
  CHECK(device.builds == 2);
  CHECK(result.board.reused() == 0);
  CHECK(winner(result) == "block=8 spare=1");
  CHECK(best() == "block=8 spare=1");
}

TEST_CASE_METHOD(Tuning, "Trials survive what does not change the code") {
  run({"block=8,16,128"});
  SECTION("a comment") {
    folder.write("scale.py", kernel_text("scale.py", "    assert block", "    # Hm.\n    assert block"));
  }
  SECTION("a move") { job.kernel = folder.write("other.py", kernel_text("scale.py")) + ":scale"; }
  SECTION("a default spelled out") { job.problems = {args(R"({"n": 40, "dtype": "float32"})")}; }
  CHECK(best(json_of(job.problems[0])) == "block=8");
  CHECK(run({"block=8,16,128"}).board.reused() == 3);
  CHECK(device.builds == 0);
}

TEST_CASE_METHOD(Tuning, "Trials are not reused once something that decides them has changed") {
  job.data.inputs = {{"X", save("x.npy", {40}, 1)}};
  run({"block=8,16,128"});
  SECTION("a constant") { folder.write("scale.py", kernel_text("scale.py", "GAIN = 3.0", "GAIN = 4.0")); }
  SECTION("the toolchain") { device.toolchain = "scripted 2"; }
  SECTION("the device model") { device.description.model = "Another"; }
  SECTION("the threads") { ++device.description.target.processors; }
  SECTION("the timing method") { device.description.timing_method = "another"; }
  SECTION("a tolerance") { job.data.rtol = 0.01; }
  SECTION("an input's contents") { save("x.npy", {40}, 2); }
  CHECK(run({"block=8,16,128"}).board.reused() == 0);
  CHECK(device.builds == 2);
}

TEST_CASE_METHOD(Tuning, "A lookup says why it serves no winner") {
  CHECK_THAT(best(), HasText("no kernel named 'scale'"));
  run({"block=8,16"});
  CHECK_THAT(best(R"({"n": 41})"), HasText("was tuned for n=40"));
  CHECK_THAT(best(R"({"n": 40, "dtype": "float16"})"), HasText("was tuned for n=40"));
  CHECK_THAT(best(R"({"n": 40, "block": 16})"), HasText("no winner"));
  SECTION("an edit") {
    folder.write("scale.py", kernel_text("scale.py", "GAIN = 3.0", "GAIN = 4.0"));
    CHECK_THAT(best(), HasText("before an edit"));
  }
  SECTION("other threads") {
    device.description.target.processors = 999;
    CHECK_THAT(best(), HasText("not on Scripted, 128-bit vectors with --threads 999"));
  }
  SECTION("another device") {
    device.description.model = "Another";
    CHECK_THAT(best(), HasText("was tuned on Scripted"));
  }
}

TEST_CASE_METHOD(Tuning, "Two kernels of one name keep their own winners") {
  const std::string first = job.kernel;
  run({"block=16,32"});
  job.kernel = folder.write("other.py", kernel_text("scale.py", "GAIN = 3.0", "GAIN = 4.0")) + ":scale";
  run({"block=8,32"});
  CHECK(best() == "block=8");
  job.kernel = first;
  CHECK(best() == "block=16");
}

TEST_CASE_METHOD(Tuning, "The winner of a compiler that made other code is served with a label") {
  run({"block=8,16"});
  CHECK(look(R"({"n": 40})").winner.value().same_code);
  device.preamble = "// a later compiler";
  CHECK(best() == "block=8");
  CHECK_FALSE(look(R"({"n": 40})").winner.value().same_code);
}

TEST_CASE_METHOD(Tuning, "Pruned configs cost no budget, and the number of compilers does not change the sample") {
  options.store = nullptr;
  job.settings.budget.candidates = 5;
  const std::string blocks = axis_up_to("block", 50, 120);
  const TuningResult result = run({blocks});
  CHECK(result.board.count(Status::Ok) == 5);
  CHECK(result.board.count(Status::Pruned) > 0);
  CHECK(result.ending == Ending::Candidates);
  const std::vector<std::string> sample = log.tried;
  options.jobs = 7;
  run({blocks});
  CHECK(log.tried == sample);
  job.settings.seed = 1;
  run({blocks});
  CHECK(log.tried != sample);
}

TEST_CASE_METHOD(Tuning, "The search stops when its seconds are spent, but tries one config at least") {
  device.on_build = [](int64_t /*size*/) { std::this_thread::sleep_for(50ms); };
  job.settings.budget.seconds = GENERATE(1e-9, 0.2);
  const TuningResult result = run({axis_up_to("block", 1, 64)});
  CHECK(result.ending == Ending::Seconds);
  CHECK(result.board.count(Status::Ok) >= 1);
  CHECK(result.board.count(Status::Ok) <= 8);
}

TEST_CASE_METHOD(Tuning, "Rules see the problem and the config, and nothing else") {
  job.settings.where = {parse_rule("n % block == 0")};
  CHECK(counts(run({"block=8,16,20"})) == "ok=2");
  job.settings.where = {parse_rule("True or blokc > 1")};
  CHECK_THROWS_WITH(run({"block=8"}), HasText("unknown name 'blokc'") && HasText("did you mean 'block'?"));
}

TEST_CASE_METHOD(Tuning, "A search of a huge space that the rules reject gives up") {
  job.settings.where = {parse_rule("False")};
  const TuningResult result = run({axis_up_to("block", 1, 3000), axis_up_to("spare", 1, 3000)});
  CHECK(result.ending == Ending::Rejected);
  CHECK(result.board.total() == 0);
}

TEST_CASE_METHOD(Tuning, "A config for which the kernel's text is wrong loses, however fast it is") {
  use_row_sums();
  device.time_us = [](int64_t step) { return step == 5 ? 1.0 : 100.0 * static_cast<double>(step); };
  const TuningResult result = run({"step=0,13,5,1"});
  CHECK(describe(result.reference_config) == "step=13");
  CHECK(counts(result) == "ok=2 pruned=1 wrong=1");
  CHECK(winner(result) == "step=1");
  CHECK(run({"step=0,13,5,1"}).board.reused() == 4);
}

TEST_CASE_METHOD(Tuning, "Under another reference config, stored trials are checked again but not timed again") {
  use_row_sums();
  run({"step=13,1"});
  const TuningResult result = run({"step=1,13"});
  CHECK(result.board.reused() == 2);
  CHECK(device.timings == 0);
  CHECK(result.ranking.at(1).time_us == 169);
  CHECK(counts(run({"step=5,1"})) == "ok=1 wrong=1");
}

TEST_CASE_METHOD(Tuning, "There is no winner where most configs agree with each other and not with the answer") {
  use_row_sums();
  for (const int64_t reused : {0, 3}) {
    const TuningResult result = run({"step=5,1,13"});
    CHECK(result.board.reused() == reused);
    CHECK(result.dissenters == 2);
    CHECK(winner(result) == "none");
    CHECK_THAT(best(json_of(job.problems[0])), HasText("no config won"));
  }
}

TEST_CASE_METHOD(Tuning, "Leaving the dissenters out of a later run does not settle a dispute") {
  use_row_sums();
  run({"step=5,1,13"});
  run({"step=5"});
  CHECK_THAT(best(json_of(job.problems[0])), HasText("no config won"));
}

TEST_CASE_METHOD(Tuning, "A config that was found wrong is not served after it matches an answer of its own") {
  use_row_sums();
  run({"step=13,5"});
  CHECK(winner(run({"step=5"})) == "step=5");
  CHECK_THAT(best(json_of(job.problems[0])), HasText("step=13"));
}

TEST_CASE_METHOD(Tuning, "Trials that matched different answers are not ranked together") {
  use_row_sums();
  run({"step=5"});
  run({"step=13"});
  CHECK_THAT(best(json_of(job.problems[0])), HasText("step=13"));
}

TEST_CASE_METHOD(Tuning, "What matched expected outputs is served before what is only self-consistent") {
  use_row_sums();
  job.data.inputs = {{"X", save("x.npy", {4, 13}, 1)}};
  job.data.expected = {{"Y", save("y.npy", {4}, 13)}};
  run({"step=5,13"});
  job.data = {};
  run({"step=5"});
  CHECK_THAT(best(json_of(job.problems[0])), HasText("step=13"));
}

TEST_CASE_METHOD(Tuning, "One config that contradicts an answer of all zeros leaves no winner") {
  use_row_sums();
  const TuningResult result = run({"step=14,13"});
  CHECK(result.dissenters == 1);
  CHECK(winner(result) == "none");
}

TEST_CASE_METHOD(Tuning, "Configs that are wrong in different ways do not outvote the answer") {
  use_row_sums();
  const TuningResult result = run({"step=1,5,7,8"});
  CHECK(counts(result) == "ok=1 wrong=3");
  CHECK(winner(result) == "step=1");
}

TEST_CASE_METHOD(Tuning, "Expected outputs are never outvoted") {
  use_row_sums();
  job.data.inputs = {{"X", save("x.npy", {4, 13}, 1)}};
  job.data.expected = {{"Y", save("y.npy", {4}, 13)}};
  const TuningResult result = run({"step=2,3,4,13"});
  CHECK(counts(result) == "ok=1 wrong=3");
  CHECK(winner(result) == "step=13");
  CHECK(result.board.answer().basis == "checked against expected outputs");
}

TEST_CASE_METHOD(Tuning, "Crashes, timeouts and a toolchain's failures cost one candidate each, and are tried again") {
  device.on_run = [](int64_t block) {
    return block == 1 ? runner::Status::Crashed : block == 2 ? runner::Status::Timeout : runner::Status::Ok;
  };
  device.on_build = [](int64_t block) {
    if (block == 3) throw runner::BuildFailure("no space left");
  };
  CHECK(counts(run({"block=1,2,3,8"})) == "compile_error=1 crashed=1 ok=1 timeout=1");
  device.on_run = [](int64_t /*size*/) { return runner::Status::Ok; };
  device.on_build = [](int64_t /*size*/) {};
  const TuningResult again = run({"block=1,2,3,8"});
  CHECK(counts(again) == "ok=4");
  CHECK(again.board.reused() == 1);
}

TEST_CASE_METHOD(Tuning, "An error of some configs is theirs, and an error of all is the input's") {
  device.on_generate = [](int64_t block) {
    if (block == 1) throw Error({}, "one is too few");
    if (block == 2) throw std::logic_error("a bug");
  };
  const TuningResult result = run({"block=1,2,8"});
  CHECK(counts(result) == "compile_error=2 ok=1");
  CHECK(result.board.failures().at(1).message == "internal error in Tilewright: a bug");
  CHECK_THROWS_WITH(run({"block=128,1"}), "error: one is too few");
  CHECK_THROWS_WITH(run({"block=1", axis_up_to("spare", 1, 5000)}), "error: one is too few");
  CHECK(counts(run({"block=128"})) == "pruned=1");
  CHECK(counts(run({"block=2"})) == "compile_error=1");
}

TEST_CASE_METHOD(Tuning, "A config that changes the tensors cannot be compared, and says so") {
  const TuningResult result = run({"block=8", "dtype=float32,float16"});
  CHECK(counts(result) == "ok=1 pruned=1");
  CHECK_THAT(result.board.failures().at(0).message, HasText("belongs in the problem"));
}

TEST_CASE_METHOD(Tuning, "Compiling overlaps the timing of a GPU, and never that of a CPU") {
  const bool gpu = GENERATE(false, true);
  if (gpu) device.description.target = cuda_target(80);
  device.on_build = [](int64_t block) { std::this_thread::sleep_for(block == 2 ? 400ms : 1ms); };
  bool overlapped = false;
  device.time_us = [&](int64_t block) {
    overlapped |= device.building > 0;
    return static_cast<double>(block);
  };
  CHECK(counts(run({axis_up_to("block", 1, 9)})) == "ok=9");
  CHECK(overlapped == gpu);
}

TEST_CASE_METHOD(Tuning, "A lucky first time does not win, in this run, the next or a lookup") {
  std::map<int64_t, int> runs;
  device.on_run = [&](int64_t block) {
    ++runs[block];
    return runner::Status::Ok;
  };
  device.time_us = [&](int64_t block) {
    return block != 8 ? 52.0 + 3 * static_cast<double>(block) : runs[8] == 1 ? 90 : 110;
  };
  const TuningResult result = run({"block=8,16,64"});
  CHECK(winner(result) == "block=16");
  CHECK(result.ranking.at(1).time_us == 110);
  CHECK(runs[64] == 1);
  CHECK(winner(run({"block=8,16,64"})) == "block=16");
  CHECK(device.builds == 0);
  CHECK(best() == "block=16");
}

TEST_CASE_METHOD(Tuning, "A finalist that fails when it runs again loses") {
  int runs = 0;
  device.on_run = [&](int64_t block) { return block == 20 && ++runs > 1 ? runner::Status::Wrong : runner::Status::Ok; };
  const TuningResult result = run({"block=20,21"});
  CHECK(counts(result) == "ok=1 wrong=1");
  CHECK(winner(result) == "block=21");
  CHECK(best() == "block=21");
}

TEST_CASE_METHOD(Tuning, "An interruption keeps the finished trials, and does not blame the one that it hit") {
  std::atomic<bool> stop = false;
  options.device.interruption = {&stop};
  device.on_run = [&](int64_t block) {
    if (block == 2) stop = true;
    return block == 2 ? runner::Status::Crashed : runner::Status::Ok;
  };
  const TuningResult result = run({"block=16,8,2,1"});
  CHECK(result.ending == Ending::Interrupted);
  CHECK(counts(result) == "ok=2");
  CHECK(winner(result) == "block=8");
  CHECK(best() == "block=8");
}

}  // namespace
}  // namespace tw::tuner::fixture

#include "tests/tuner/tuning_fixture.h"

namespace tw::tuner::fixture {
namespace {

/// The kernel takes its gain from a module beside it.
struct Recalling : Tuning {
  std::atomic<int> generated = 0;

  Recalling() {
    options.build = "first build";
    folder.write("gains.py", "GAIN = 3.0\n");
    folder.write("scale.py", kernel_text("scale.py", "GAIN = 3.0", "from gains import GAIN"));
    device.on_generate = [this](int64_t /*block*/) { ++generated; };
  }

  /// Planning generates the code of one config, which is not counted.
  TuningResult run_all() {
    generated = -1;
    return run({"block=4,8,16,128", "spare=0,1"});
  }
};

TEST_CASE_METHOD(Recalling, "A second run generates no code, and reports what the first did") {
  job.settings.strategy = GENERATE("exhaustive", "model");
  const TuningResult first = run_all();
  CHECK(generated >= 6);
  const TuningResult second = run_all();
  CHECK(generated == 0);
  CHECK(counts(second) == "ok=6 pruned=2");
  CHECK(second.board.reused() == 8);
  CHECK(winner(second) == winner(first));
  CHECK(second.board.failures().at(0).message == first.board.failures().at(0).message);
}

TEST_CASE_METHOD(Recalling, "No shortcut outlasts an edit of the kernel, an edit of its imports, or another build") {
  run_all();
  SECTION("a branch that the reference config does not take") {
    std::string text = file_text(folder.path() / "scale.py");
    folder.write("scale.py", text.replace(text.find("* GAIN"), 6, "* (GAIN if block != 8 else 1.0)"));
    CHECK(counts(run_all()) == "ok=4 pruned=2 wrong=2");
  }
  SECTION("an import") {
    folder.write("gains.py", "GAIN = 3.0  # the same\n");
    CHECK(run_all().board.reused() == 8);
    CHECK(generated == 6);
  }
  SECTION("the build") {
    options.build = "second build";
    device.preamble = "other code";
    run_all();
    CHECK(device.builds == 3);
  }
}

TEST_CASE_METHOD(Recalling, "A recalled config that crashed is generated and tried again") {
  device.on_run = [](int64_t block) { return block == 4 ? runner::Status::Crashed : runner::Status::Ok; };
  CHECK(counts(run_all()) == "crashed=2 ok=4 pruned=2");
  CHECK(counts(run_all()) == "crashed=2 ok=4 pruned=2");
  device.on_run = [](int64_t /*block*/) { return runner::Status::Ok; };
  const TuningResult result = run_all();
  CHECK(counts(result) == "ok=6 pruned=2");
  CHECK(winner(result) == "block=4 spare=0");
}

}  // namespace
}  // namespace tw::tuner::fixture

#include <algorithm>
#include <random>
#include <regex>
#include <set>

#include "tests/runner/surroundings.h"
#include "tests/support/rounds.h"
#include "tests/tuner/program.h"

// What `tune` and its store come through.
namespace tw::tuner {
namespace {

struct Overnight : Program {
  const std::string job = "scale.py:scale --set n=99 --device cpu --threads 1 --json ";

  Overnight() {
    folder.write("hanging-c++", R"(#!/bin/sh
      [ "$1" != --version ] && grep -q "$HANG_ON" "$1" && touch hanging && sleep 60
      exec c++ "$@")");
    std::filesystem::permissions(folder.path() / "hanging-c++", std::filesystem::perms::owner_all);
  }

  /// Whatever `tune` starts inherits its working folder.
  bool has_processes() const {
    return std::ranges::any_of(std::filesystem::directory_iterator("/proc"), [&](const auto& process) {
      std::error_code gone;
      return std::filesystem::read_symlink(process.path() / "cwd", gone) == folder.path();
    });
  }
};

TEST_CASE_METHOD(Overnight, "No compiler and no temporary file outlives tune, however it is ended") {
  const auto [signal, status] = GENERATE(table<std::string, int>({{"KILL", 137}, {"TERM", 130}, {"HUP", 130}}));
  const Finished run = shell(R"(mkdir tmp; TMPDIR=$PWD/tmp CXX=./hanging-c++ HANG_ON=. "$TUNE" )" + job +
                             R"(--space block=8,16 &
    until [ -e hanging ] || ! kill -0 $!; do sleep 0.02; done
    kill -)" + signal + " $!; wait $!");
  CHECK(run.status == status);
  CHECK(test::eventually([&] { return !has_processes(); }));
  CHECK(std::filesystem::is_empty(folder.path() / "tmp"));
}

TEST_CASE_METHOD(Overnight, "A compiler that hangs costs one candidate, which the next run tries again") {
  const std::string command = R"("$TUNE" )" + job + "--space block=8,37";
  const Json first = shell("TILEWRIGHT_BUILD_SECONDS=3 CXX=./hanging-c++ HANG_ON='\\b37\\b' " + command).result();
  CHECK(first["counts"]["ok"] == 1);
  CHECK_THAT(first["failures"][0]["message"], HasText("did not finish in 3 s"));
  const Json second = shell(command).result();
  CHECK(second["counts"]["ok"] == 2);
  CHECK(second["reused"] == 1);
}

// TILEWRIGHT_TEST_ROUNDS sets the number of kills.
TEST_CASE_METHOD(Overnight, "However often tune is killed, it repeats no trial that it has reported") {
  const std::regex trial(R"(\] (block=\d+): )");
  std::mt19937 random(1);
  std::set<std::string> reported;
  int size = 64;
  for (int kills = test::rounds(6); kills > 0;) {
    const Finished run = shell(fmt::format(
        R"(TILEWRIGHT_CACHE=cache TILEWRIGHT_CACHE_MB=10 timeout --foreground -s KILL {:.3f} "$TUNE" scale.py:scale \
           --set n={} --space block=$(seq -s, 12) --device cpu --threads 1)",
        std::uniform_real_distribution(0.01, 1.2)(random), size));
    for (std::sregex_iterator line(run.err.begin(), run.err.end(), trial), end; line != end; ++line) {
      REQUIRE(reported.insert((*line)[1]).second);
    }
    REQUIRE(test::eventually([&] { return !has_processes(); }));
    REQUIRE(shell("sqlite3 tilewright.db 'PRAGMA integrity_check'").out == "ok\n");
    if (run.status == 0) {
      reported.clear();
      ++size;
    } else {
      REQUIRE(run.status == 137);
      --kills;
    }
  }
  const std::string last = fmt::format("scale.py:scale --set n={} --space block=$(seq -s, 12)", size);
  const Json result = tune(last + " --device cpu --threads 1 --json").result();
  CHECK(result["counts"]["ok"] == 12);
  CHECK(result["reused"] >= reported.size());
}

TEST_CASE_METHOD(Overnight, "An interruption during a wait for the store's lock still prints the best so far") {
  const Finished run = shell(R"("$TUNE" )" + job + R"(--space block=$(seq -s, 99) 2>progress & tune=$!
    until grep -qs '^\[2/' progress || ! kill -0 $tune; do sleep 0.02; done
    { echo .timeout 9000; echo 'BEGIN IMMEDIATE;'; until [ -e ended ]; do sleep 0.02; done; } | sqlite3 tilewright.db &
    until grep -qs waiting progress || ! kill -0 $tune; do sleep 0.02; done
    kill -TERM $tune; wait $tune; status=$?; touch ended; wait; exit $status)");
  CHECK(run.status == 130);
  CHECK(run.result()["ending"] == "interrupted");
  CHECK(run.result()["best"].is_object());
}

TEST_CASE_METHOD(Overnight, "Cold and warm times are stored apart, and share their binaries") {
  const std::string command = R"(TILEWRIGHT_CACHE=cache TILEWRIGHT_CACHE_MB=10 CXX=./hanging-c++ "$TUNE" )" + job;
  const Json warm = shell("HANG_ON=nothing-like-this " + command + "--space block=8").result();
  const Json cold = shell("HANG_ON=. " + command + "--space block=8 --cache cold").result();
  CHECK_FALSE(exists("hanging"));
  CHECK(cold["reused"] == 0);
  CHECK(cold["timing"] == "steady clock, cold caches");
  CHECK(tune("best " + job).json()["time_us"] == warm["best"]["time_us"]);
  CHECK(tune("best " + job + "--cache cold").json()["time_us"] == cold["best"]["time_us"]);
}

TEST_CASE_METHOD(Overnight, "merge takes in another store once, and its trials are then reused") {
  tune(job + "--space block=8,16 --db night.db");
  CHECK(tune("merge all.db night.db --json").json()["added"] == 2);
  CHECK(tune("merge all.db night.db night.db --json").json()["added"] == 0);
  CHECK(tune(job + "--space block=8,16 --db all.db").result()["reused"] == 2);
  CHECK_THAT(tune("merge all.db ./all.db", 2).err, HasText("into itself"));
  CHECK_THAT(tune("merge new.db night.db missing.db", 2).err, HasText("there is no store missing.db"));
  CHECK_FALSE(exists("new.db"));
}

#if TILEWRIGHT_CUDA
TEST_CASE_METHOD(Overnight, "cuda:all tunes each model of GPU apart, and reads the finalists' counters if it may") {
  const test::ScopedVariable libraries("LD_LIBRARY_PATH", test::beside_this_program("stand_in"));
  const test::ScopedVariable gpus("STAND_IN_GPUS", "90 80 90");
  // The stand-in runs a cubin only if it holds its PTX.
  const std::string command =
      "scale.py:scale --set n=64 --space block=8,16,32,64 --device cuda:all --debug source --counters --json";
  {
    const test::ScopedVariable counters("STAND_IN_COUNTERS", "denied");
    const Finished denied = tune(command);
    CHECK_THAT(denied.err, HasText("and 1 more like it") && HasText("NVreg_RestrictProfilingToAdminUsers=0"));
    const Json results = denied.json()["results"];
    REQUIRE(results.size() == 2);
    CHECK(results[0]["stations"].size() == 2);
    CHECK(results[1]["device"] == "cuda:1");
    CHECK(results[1]["counts"]["ok"] == 4);
    CHECK(results[1]["best"]["config"]["block"] == 64);
    CHECK(results[1]["best"]["counters"].is_null());
  }
  const Json allowed = tune(command).result();
  CHECK(allowed["reused"] == 4);
  CHECK(allowed["best"]["counters"].contains("tensor_pipe_pct"));
}
#endif

}  // namespace
}  // namespace tw::tuner

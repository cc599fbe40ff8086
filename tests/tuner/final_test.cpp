#include <cmath>
#include <random>

#include "tests/tuner/tuning_fixture.h"
#include "tuner/significance.h"

namespace tw::tuner::fixture {
namespace {

TEST_CASE("Student's chances are those of the printed tables") {
  struct Row {
    double t;
    int freedom;
    double chance;
  };
  for (const Row& row : {Row{12.706, 1, 0.05}, Row{9.925, 2, 0.01}, Row{4.604, 4, 0.01}, Row{-2.262, 9, 0.05},
                         Row{3.646, 30, 0.001}, Row{0, 7, 1}}) {
    CHECK(std::abs(two_sided_chance(row.t, row.freedom) / row.chance - 1) < 0.002);
  }
}

TEST_CASE("What slows a whole round cancels out, and one disturbed round in ten is left out") {
  const std::vector<double> first = {100, 150, 90, 200, 120, 100, 105, 170, 95, 110};
  std::vector<double> second;
  second.reserve(first.size());
  for (const double time : first) second.push_back(time * (second.size() % 2 == 0 ? 1.029 : 1.031));
  second[3] /= 2;
  const Difference difference = compare_rounds(first, second);
  CHECK(std::abs(std::exp(difference.log_ratio) - 1.03) < 0.001);
  CHECK(difference.is_claimed());
  CHECK(compare_rounds(second, first).log_ratio < 0);
}

TEST_CASE("A difference that is sure but tiny is not claimed") {
  const Difference difference = compare_rounds({100, 110, 120, 130, 140}, {100.1, 110.11, 120.12, 130.13, 140.14});
  CHECK(difference.chance < 0.001);
  CHECK_FALSE(difference.is_claimed());
  CHECK(difference.is_settled());
}

TEST_CASE_METHOD(Tuning, "Finalists are timed in five fresh sessions, and only those times are reported") {
  device.time_us = [&](int64_t block) { return (device.sessions == 1 ? 30 : 100) + static_cast<double>(block); };
  const TuningResult result = run({"block=4,8,64"});
  CHECK(device.sessions == 6);
  REQUIRE(result.ranking.size() == 3);
  CHECK(result.ranking[0].time_us == 104);
  CHECK(result.ranking[0].rounds == 5);
  CHECK(result.ranking[1].time_us == 108);
  CHECK_FALSE(result.ranking[1].tie);
  CHECK(result.ranking[2].rounds == 0);
  CHECK(time_us(look(R"({"n": 40})").winner.value().trial.outcome) == 104);
}

TEST_CASE_METHOD(Tuning, "A first time that was not in the final does not pass its winner") {
  device.time_us = [&](int64_t block) { return (device.sessions == 1 ? 1 : 10) * static_cast<double>(block); };
  CHECK(winner(run({"block=8,32"})) == "block=8");
  CHECK(best() == "block=8");
  CHECK(winner(run({"block=8,32"})) == "block=8");
  CHECK(device.timings == 0);
}

TEST_CASE_METHOD(Tuning, "A runner-up whose first time was disturbed still wins the final") {
  device.time_us = [&](int64_t block) { return block == 8 ? 100 : device.sessions == 1 ? 170 : 90; };
  CHECK(winner(run({"block=8,16"})) == "block=16");
}

TEST_CASE_METHOD(Tuning, "The stored winner defends its place against a run in another space, whatever the drift") {
  double drift = 10;
  device.time_us = [&](int64_t block) { return drift * static_cast<double>(block); };
  run({"block=8,32"});
  drift = 1;
  CHECK(winner(run({"block=32"})) == "block=32");
  CHECK(winner(run({"block=16,64"})) == "block=16");
  CHECK(best() == "block=8");
  drift = 100;
  run({"block=4"});
  CHECK(best() == "block=4");
  for (const char* axis : {"block=8,32", "block=16,64", "block=4"}) {
    run({axis});
    CHECK(device.timings == 0);
  }
  CHECK(best() == "block=4");
}

TEST_CASE_METHOD(Tuning, "A stored winner that fails its defence is served no more") {
  run({"block=8"});
  device.on_run = [](int64_t block) { return block == 8 ? runner::Status::Crashed : runner::Status::Ok; };
  CHECK(counts(run({"block=16"})) == "ok=1");
  CHECK(best() == "block=16");
}

TEST_CASE_METHOD(Tuning, "Equal programs are called a tie, in this run and the next") {
  device.time_us = [](int64_t block) { return block == 32 ? 120 : 100; };
  for (int turn = 0; turn < 2; ++turn) {
    const TuningResult result = run({"block=8,16,32"});
    CHECK(result.ranking.at(1).tie);
    CHECK_FALSE(result.ranking.at(2).tie);
  }
}

TEST_CASE("On a noisy device that drifts, a lead of 3% wins, and none is claimed between equals") {
  constexpr int kRuns = 20;
  const double lead = GENERATE(1.0, 1.03);
  int wins = 0;
  int claims = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    Tuning tuning;
    std::mt19937 random(seed);
    std::lognormal_distribution<double> noise(0, 0.04);
    tuning.device.time_us = [&](int64_t block) {
      const double drift = 1 + 0.2 * std::sin(tuning.device.sessions.load());
      return 4000 * (block == 8 ? lead : 1) * drift * noise(random);
    };
    const TuningResult result = tuning.run({"block=8,16"});
    wins += winner(result) == "block=16" ? 1 : 0;
    claims += result.ranking.at(1).tie ? 0 : 1;
  }
  if (lead == 1) {
    CHECK(claims <= 1);
  } else {
    CHECK(wins == kRuns);
    CHECK(claims >= kRuns - 2);
  }
}

TEST_CASE("Drift is the control's change on one station, less lone outliers") {
  Surroundings surroundings;
  CHECK_FALSE(surroundings.drift());
  for (const double time : {100, 101, 300, 100, 101, 100}) surroundings.add("a", {{"control_us", time}});
  for (const double time : {200, 201, 200}) surroundings.add("b", {{"control_us", time}});
  CHECK(surroundings.drift() < 0.02);
  CHECK(surroundings.doubts().empty());
  for (const double time : {250, 251, 252}) surroundings.add("b", {{"control_us", time}, {"other_processes", 1}});
  REQUIRE(surroundings.doubts().size() == 2);
  CHECK_THAT(surroundings.doubts()[0], HasText("drifted by 25%"));
  CHECK_THAT(surroundings.doubts()[1], HasText("other processes used the GPU in 3 of 12"));
}

}  // namespace
}  // namespace tw::tuner::fixture

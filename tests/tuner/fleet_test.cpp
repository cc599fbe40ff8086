#include "tuner/fleet.h"

#include <algorithm>
#include <array>
#include <latch>

#include "compiler/source/error.h"
#include "tests/tuner/tuning_fixture.h"
#include "tuner/schedule.h"

namespace tw::tuner::fixture {
namespace {

/// Three scripted GPUs, each on a host of its own.
struct Gpus : Tuning {
  std::array<ScriptedDevice, 3> gpus;
  std::vector<std::string> warnings;

  Gpus() {
    for (ScriptedDevice& gpu : gpus) gpu.description.target = cuda_target(80);
  }

  Fleet muster() {
    std::vector<runner::Node> nodes;
    for (const ScriptedDevice& gpu : gpus) {
      nodes.push_back(runner::own_node({{std::shared_ptr<void>(), &gpu}}, 1));
      nodes.back().host = "host" + std::to_string(nodes.size());
    }
    return {std::move(nodes), {}, [this](const std::string& warning) { warnings.push_back(warning); }};
  }

  TuningResult run_on(Fleet& fleet, size_t kind = 0) {
    job.settings.space = {parse_axis(axis_up_to("block", 20, 39))};
    return tune(make_plans(job, fleet.device(kind)).at(0), Share{fleet, kind, fleet.stations(kind)}, options, log);
  }
};

TEST_CASE_METHOD(Gpus, "GPUs of one model share the trials, and the finalists meet on one of them") {
  std::latch all_at_work(3);
  std::array<std::once_flag, 3> started;
  for (size_t n = 0; n < gpus.size(); ++n) {
    gpus[n].on_run = [&, n](int64_t /*block*/) {
      std::call_once(started[n], [&] { all_at_work.arrive_and_wait(); });
      return runner::Status::Ok;
    };
    // Each card is slower than the one before, by more than neighbouring configs differ.
    gpus[n].time_us = [n](int64_t block) { return static_cast<double>((1000 + block) * (100 + n)); };
  }
  Fleet fleet = muster();
  const TuningResult result = run_on(fleet);
  CHECK(counts(result) == "ok=20");
  CHECK(result.stations.size() == 3);
  CHECK(gpus[0].builds + gpus[1].builds + gpus[2].builds <= 20 + 5);

  std::set<std::string> hosts;
  int64_t smallest = 64;
  for (const std::string& key : result.board.finalists()) {
    hosts.insert(result.board.find(key)->station);
    smallest = std::min(smallest, std::get<int64_t>(result.board.config_of(key).at("block").value));
  }
  CHECK(hosts.size() == 1);
  CHECK(winner(result) == "block=" + std::to_string(smallest));
}

TEST_CASE_METHOD(Gpus, "Another model of GPU has its own trials and its own winner") {
  gpus[2].description.model = "Other";
  gpus[2].time_us = [](int64_t block) { return 1 / static_cast<double>(block); };
  Fleet fleet = muster();
  REQUIRE(fleet.kinds() == 2);
  CHECK(fleet.stations(0) == 2);
  CHECK(winner(run_on(fleet, 0)) == "block=20");
  CHECK(gpus[2].timings == 0);
  const TuningResult other = run_on(fleet, 1);
  CHECK(winner(other) == "block=39");
  CHECK(other.board.reused() == 0);
}

TEST_CASE_METHOD(Gpus, "A GPU that two nodes offer is used through one") {
  gpus[0].description.id = gpus[2].description.id = "GPU-1";
  const Fleet fleet = muster();
  CHECK(fleet.stations(0) == 2);
  CHECK(fleet.compilers(0) == 3);
}

TEST_CASE_METHOD(Gpus, "The others do the work of a GPU that fails or is lost, and no candidate is blamed") {
  const bool lost = GENERATE(false, true);
  gpus[0].on_run = [&](int64_t /*block*/) -> runner::Status {
    if (lost) throw runner::NodeLost("fell off the bus");
    throw Error({}, "fell off the bus");
  };
  Fleet fleet = muster();
  const TuningResult result = run_on(fleet);
  CHECK(counts(result) == "ok=20");
  CHECK(winner(result) == "block=20");
  CHECK(warnings == std::vector<std::string>{"going on without host1 cpu: fell off the bus"});
  CHECK(fleet.stations(0) == (lost ? 2 : 3));
}

TEST_CASE_METHOD(Gpus, "A node whose compiler is broken is left out, and a source that none builds is to blame") {
  gpus[0].on_build = [](int64_t /*block*/) { throw runner::BuildFailure("no assembler"); };
  gpus[1].on_build = gpus[2].on_build = [](int64_t block) {
    if (block == 39) throw runner::BuildFailure("too large");
  };
  Fleet fleet = muster();
  CHECK(counts(run_on(fleet)) == "compile_error=1 ok=19");
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].starts_with("going on without the compilers of a rank on host1"));
}

TEST_CASE_METHOD(Gpus,
                 "A GPU that starts to crash everything is left out, and a program that crashes all is to blame") {
  std::atomic<int> runs = 0;
  const auto healthy = [](int64_t block) { return block == 39 ? runner::Status::Crashed : runner::Status::Ok; };
  gpus[0].on_run = [&](int64_t block) { return ++runs > 1 ? runner::Status::Crashed : healthy(block); };
  gpus[1].on_run = gpus[2].on_run = healthy;
  Fleet fleet = muster();
  CHECK(counts(run_on(fleet)) == "crashed=1 ok=19");
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].starts_with("going on without host1 cpu: it fails a program that was right before"));
}

TEST_CASE_METHOD(Gpus, "When every GPU is lost, what was reported is kept for the next run") {
  std::atomic<int> runs_left = 7;
  for (ScriptedDevice& gpu : gpus) {
    gpu.on_run = [&](int64_t /*block*/) {
      return runs_left-- > 0 ? runner::Status::Ok : throw runner::NodeLost("gone");
    };
  }
  Fleet fleet = muster();
  CHECK_THROWS_AS(run_on(fleet), runner::NodeLost);
  const int64_t reported = std::ssize(log.tried);
  CHECK(reported > 0);

  runs_left = 1000;
  Fleet mended = muster();
  const TuningResult result = run_on(mended);
  CHECK(counts(result) == "ok=20");
  CHECK(result.board.reused() == reported);
}

TEST_CASE_METHOD(Gpus, "Problems that need one GPU each run side by side") {
  Fleet fleet = muster();
  std::latch first_three(3);
  std::atomic<int> running = 0;
  std::atomic<int> excess = 0;
  std::atomic<int> done = 0;
  schedule(fleet, std::vector<Demand>(7), [&](size_t number, const Share& share) {
    if (++running > 3 || share.stations != 1) ++excess;
    if (number < 3) first_three.arrive_and_wait();
    --running;
    return ++done > 0;
  });
  CHECK(done == 7);
  CHECK(excess == 0);
}

TEST_CASE_METHOD(Gpus, "The GPUs that a final leaves idle go to the next problem") {
  Fleet fleet = muster();
  std::promise<void> started;
  bool overlapped = false;
  schedule(fleet, std::vector(2, Demand{.stations = 3}), [&](size_t number, const Share& share) {
    if (number == 1) {
      started.set_value();
    } else {
      job.settings.space = {parse_axis(axis_up_to("block", 20, 39))};
      tune(make_plans(job, share.device()).at(0), share, options, log);
      overlapped = started.get_future().wait_for(std::chrono::seconds(20)) == std::future_status::ready;
    }
    return true;
  });
  CHECK(overlapped);
}

}  // namespace
}  // namespace tw::tuner::fixture

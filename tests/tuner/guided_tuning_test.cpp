#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/source/error.h"
#include "tests/tuner/tuning_fixture.h"
#include "tuner/identity.h"
#include "tuner/resources.h"
#include "tuner/search.h"

namespace tw::tuner::fixture {
namespace {

using results::Status;

/// 64 programs, whose times rise on both sides of a block of 23.
struct Guided : Tuning {
  std::string blocks = axis_up_to("block", 1, 64);

  Guided() {
    store = results::Store::in_memory();
    device.time_us = [](int64_t block) { return 100 + 400 * std::abs(std::log(static_cast<double>(block) / 23)); };
  }

  TuningResult run_with(int64_t budget) {
    job.settings.budget.candidates = budget;
    return run({blocks});
  }
};

int64_t best_block(const TuningResult& result) {
  return std::get<int64_t>(result.ranking.at(0).config.at("block").value);
}

TEST_CASE_METHOD(Guided, "The model is the default wherever the budget may not cover the space, but not in a check") {
  job.settings.space = {parse_axis(blocks)};
  Plan plan = make_plans(job, device).at(0);
  CHECK(choose_strategy(plan, true) == "exhaustive");
  plan.derived = true;
  CHECK(choose_strategy(plan, true) == "model");
  CHECK(choose_strategy(plan, false) == "exhaustive");
  plan.settings.budget.candidates = 64;
  CHECK(choose_strategy(plan, true) == "exhaustive");
  plan.settings.budget.candidates = 63;
  CHECK(choose_strategy(plan, true) == "model");
  CHECK(choose_strategy(plan, false) == "random");
  plan.settings.strategy = "exhaustive";
  CHECK(choose_strategy(plan, true) == "exhaustive");
}

TEST_CASE_METHOD(Guided, "A guided search spends any budget exactly, on a CPU and a GPU, and repeats at no cost") {
  if (GENERATE(false, true)) device.description.target = cuda_target(80);
  job.settings.cold = GENERATE(false, true);
  options.jobs = 3;
  const int budget = GENERATE(1, 2, 17);
  const TuningResult first = run_with(budget);
  CHECK(first.strategy == "model");
  CHECK(first.ending == Ending::Candidates);
  CHECK(device.builds == budget);
  const std::vector<std::string> tried = log.tried;

  const TuningResult second = run_with(budget);
  CHECK(log.tried == tried);
  CHECK(second.board.reused() == budget);
  CHECK(device.builds + device.sessions == 0);
  CHECK(winner(second) == winner(first));
}

TEST_CASE_METHOD(Guided,
                 "The search of a derived space starts with the kernel's defaults, unless a rule forbids them") {
  job.settings.budget.candidates = 1;
  const bool forbidden = GENERATE(false, true);
  if (forbidden) job.settings.where = {parse_rule("block != 16")};
  job.settings.space = {parse_axis(blocks)};
  Plan plan = make_plans(job, device).at(0);
  plan.derived = true;
  plan.start = args(R"({"block": 16})");
  CHECK((best_block(tune(plan, device, options, log)) == 16) != forbidden);
}

TEST_CASE_METHOD(Guided, "Times steer the search, through configs that fail or are pruned") {
  blocks = axis_up_to("block", 1, 128);
  device.on_run = [](int64_t block) { return block > 48 ? runner::Status::Crashed : runner::Status::Ok; };
  options.store = nullptr;
  job.settings.seed = GENERATE(0, 1, 2);
  const TuningResult result = run_with(20);
  CHECK(std::abs(best_block(result) - 23) <= 1);
  CHECK(result.board.total() - result.board.count(Status::Pruned) <= 20);
}

TEST_CASE_METHOD(Guided, "Configs with another's code cost a guided search no budget") {
  job.settings.budget.candidates = 3;
  const TuningResult result = run({"block=4,8,16,32", axis_up_to("spare", 1, 6)});
  CHECK(result.board.programs() == 3);
  CHECK(device.builds == 3);

  job.settings.budget.candidates = 5;
  const TuningResult all = run({"block=16,32", "spare=1,2,3"});
  CHECK(counts(all) == "ok=6");
  CHECK(all.board.twins() == 4);
  CHECK(all.ending == Ending::Complete);
}

TEST_CASE_METHOD(Guided, "A larger budget goes on from the stored trials, and a smaller one takes the best of them") {
  run_with(6);
  const TuningResult more = run_with(10);
  CHECK(more.board.reused() == 6);
  CHECK(more.board.programs() == 10);
  CHECK(winner(run_with(2)) == winner(more));
  CHECK(device.builds == 0);
}

TEST_CASE_METHOD(Guided, "With no budget, the search of a large space ends by itself, and stays ended") {
  const std::vector<std::string> axes = {blocks, axis_up_to("spare", 1, 20)};
  const TuningResult result = run(axes);
  CHECK(result.ending == Ending::Converged);
  CHECK(std::abs(best_block(result) - 23) <= 1);
  const TuningResult again = run(axes);
  CHECK(again.ending == Ending::Converged);
  CHECK(again.board.reused() == result.board.total());
  CHECK(device.builds == 0);
}

TEST_CASE_METHOD(Guided, "A guided search keeps to the rules, of which one may guard the next") {
  job.settings.where = {parse_rule("block != 5"), parse_rule("60 % (block - 5) == 0"), parse_rule("block > 14")};
  const TuningResult result = run_with(30);
  CHECK(std::set(log.tried.begin(), log.tried.end()) ==
        std::set<std::string>{"block=15", "block=17", "block=20", "block=25", "block=35"});
  CHECK(result.ending == Ending::Complete);
}

TEST_CASE_METHOD(Guided, "Trials of another problem, device or text guide a search, and are none of its results") {
  run({blocks});
  SECTION("another problem") { job.problems = {args(R"({"n": 48})")}; }
  SECTION("another device") { device.description.model = "Another"; }
  SECTION("another toolchain") { device.toolchain = "scripted 2"; }
  SECTION("an edit") { folder.write("scale.py", kernel_text("scale.py", "GAIN = 3.0", "GAIN = 4.0")); }
  device.time_us = [earlier = device.time_us](int64_t block) { return 10 * earlier(block); };
  const TuningResult result = run_with(3);
  CHECK(log.prior_trials == 64);
  CHECK(counts(result) == "ok=3");
  CHECK(result.board.reused() == 0);
  CHECK(std::abs(best_block(result) - 23) <= 1);
  CHECK(result.ranking[0].time_us >= 1000);

  job.settings.cold = true;
  CHECK(run_with(3).priors.tasks == 0);
}

TEST_CASE("Tasks are the less close, the more their sizes, types and devices differ") {
  const results::Problem task{"gemm", R"({"M":1024,"dtype":"float16"})", "{}", "H100", 0};
  const auto like = [&](const std::string& arguments, const std::string& device, int threads) {
    return closeness(task, {"gemm", arguments, "{}", device, threads});
  };
  const std::vector falling = {like(task.arguments, "H100", 0),
                               like(R"({"M":2048,"dtype":"float16"})", "H100", 0),
                               like(R"({"M":16,"dtype":"float16"})", "H100", 0),
                               like(R"({"M":16,"dtype":"int8"})", "H100", 0),
                               like(R"({"M":16,"dtype":"int8"})", "A100", 0),
                               like(R"({"M":16,"dtype":"int8"})", "Xeon", 8)};
  CHECK(falling.front() == 1);
  CHECK(falling.back() > 0);
  CHECK(std::ranges::adjacent_find(falling, std::less_equal<>()) == falling.end());
}

TEST_CASE_METHOD(Guided, "Priors are the closest few tasks, thinned to a bounded number that keeps the fastest") {
  results::Store many = results::Store::in_memory();
  const auto task = [](int n) { return results::Problem{"scale", json_of({{"n", {int64_t{n}}}}), "{}", "CPU", 1}; };
  for (int n = 60; n > 40; --n) {
    for (int64_t block = 1; block <= (n == 41 ? 600 : 2); ++block) {
      const std::string config = json_of({{"block", {block}}});
      const double time = n * 1000.0 - static_cast<double>(block);
      many.record(task(n), {.config = config, .outcome = {.key = std::to_string(n) + config, .rounds_us = {{time}}}});
    }
  }
  job.settings.space = {parse_axis(blocks)};
  const WarmStart warm = warm_start(many, task(40), make_plans(job, device).at(0), {});
  REQUIRE(warm.priors.size() == 8);
  CHECK(warm.priors[0].trials.size() == 256);
  CHECK(warm.priors[0].trials[0].time == 41'000 - 600);
  CHECK(warm.priors[7].trials[0].time == 48'000 - 1);
}

TEST_CASE_METHOD(Guided, "A GPU's trial is stored with its resources and its cost") {
  device.description.target = cuda_target(80);
  const TuningResult result = run({"block=8,16"});
  const results::Outcome stored = look(R"({"n": 40})").winner.value().trial.outcome;
  CHECK(stored.resources.value().resident_blocks == 32);
  CHECK(stored.resources == result.ranking.at(0).resources);
  CHECK(stored.cost.value().run_seconds > 0);
}

TEST_CASE("Each launch's occupancy comes from its own registers, and the lowest is kept") {
  runner::Program program{.binary = {.log = "ptxas info    : Compiling entry function 'wide' for 'sm_90a'\n"
                                            "ptxas info    : Used 32 registers, used 0 barriers\n"
                                            "ptxas info    : Compiling entry function 'deep' for 'sm_90a'\n"
                                            "ptxas info    : Used 168 registers, used 1 barriers\n",
                                     .resources = {.registers = 168, .spill_bytes = 8}},
                          .recipe = {.steps = {{"wide", 1, 1024, 0}, {"deep", 1, 128, 1000}}}};
  CHECK(resources_of(program, cuda_target(90)) == results::Resources{168, 8, 0, 1000, 3, 12.0 / 64});
  CHECK_FALSE(resources_of(program, cpu_target(16)));
}

}  // namespace
}  // namespace tw::tuner::fixture

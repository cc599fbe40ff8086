#include "results/report/report.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "results/report/comparison.h"
#include "results/significance.h"
#include "tests/results/store_fixture.h"

namespace tw::results {
namespace {

constexpr const char* kFirstText = "def gemm(): ...";
constexpr const char* kEditedText = "def gemm(): edited";

Manifest manifest_for(const std::string& source, const std::string& path = "gemm.py") {
  return {.path = path,
          .compiler = "0.1.0",
          .job = R"({"seed":0})",
          .environment = R"({"driver":"old"})",
          .files = {{"kernel/gemm.py", path, "hash of " + source, source}},
          .sources = {source}};
}

nlohmann::json report_of(const Store& store) {
  return nlohmann::json::parse(
      json_report(store.campaigns(), [&](const std::string& hash) { return store.attachment(hash); }));
}

/// A winner whose final had those rounds, beside a control kernel that took `control_us`.
Campaign campaign_with(const std::vector<double>& rounds_us, double control_us = 50,
                       const Problem& problem = gemm_problem()) {
  Trial trial = timed("{}", 1);
  trial.outcome.final = "final";
  for (const double time : rounds_us) trial.outcome.rounds_us.push_back({time});
  trial.outcome.conditions.assign(rounds_us.size() + 1, {{"control_us", control_us}});
  return {.problem = problem, .manifest = manifest_for(kFirstText), .winner = trial};
}

Verdict verdict_of(const Campaign& before, const Campaign& after, double threshold = 0.05) {
  const std::vector old = {before};
  const std::vector fresh = {after};
  return compare_campaigns(old, fresh, threshold).changes.at(0).verdict;
}

TEST_CASE("A report is of the kernel as it was last tuned, even after an edit is undone") {
  Store store = Store::in_memory();
  for (const auto& [source, time] : {std::pair{kFirstText, 20.0}, {kEditedText, 10.0}}) {
    store.record_manifest(gemm_problem(), manifest_for(source), true);
    store.record(gemm_problem(), timed(R"({"a":1})", time, source));
  }
  CHECK(report_of(store)["problems"][0]["winner"]["time_us"] == 10);
  store.record_manifest(gemm_problem(), manifest_for(kFirstText), false);
  const nlohmann::json report = report_of(store);
  REQUIRE(report["problems"].size() == 1);
  CHECK(report["problems"][0]["winner"]["time_us"] == 20);
  CHECK(report["problems"][0]["counts"]["ok"] == 1);
  CHECK(report["trials"] == 2);
  CHECK(report["files"] == nlohmann::json{{std::string("hash of ") + kFirstText, {{"text", kFirstText}}}});
}

TEST_CASE("Two kernels of one name have a campaign each, and a renamed file keeps its own") {
  Store store = Store::in_memory();
  Trial other = timed("{}", 5, kEditedText);
  other.path = "other.py";
  store.record(gemm_problem(), {timed("{}", 10), other});
  REQUIRE(store.campaigns().size() == 2);
  store.record_manifest(gemm_problem(), manifest_for(kFirstText), true);
  store.record_manifest(gemm_problem(), manifest_for(kFirstText, "renamed.py"), true);
  const std::vector<Campaign> campaigns = store.campaigns();
  REQUIRE(campaigns.size() == 2);
  CHECK(campaigns[0].manifest.path == "renamed.py");
  CHECK(time_us(campaigns[0].winner->outcome) == 10);
  CHECK(time_us(campaigns[1].winner->outcome) == 5);
}

TEST_CASE("A run that measured nothing leaves the environment that the times were taken in") {
  Store store = Store::in_memory();
  Manifest manifest = manifest_for(kFirstText);
  store.record_manifest(gemm_problem(), manifest, true);
  manifest.environment = R"({"driver":"new"})";
  store.record_manifest(gemm_problem(), manifest, false);
  CHECK(report_of(store)["environments"][0]["driver"] == "old");
  store.record_manifest(gemm_problem(), manifest, true);
  CHECK(report_of(store)["environments"][0]["driver"] == "new");
}

TEST_CASE("A merged store gives the report of its source, binary files included") {
  Store source = Store::in_memory();
  Manifest manifest = manifest_for(kFirstText);
  manifest.files.push_back({"data/x.npy", "x.npy", "binary", std::string("\x93\0\xff", 3)});
  const Trial trial = timed("{}", 10);
  source.record_manifest(gemm_problem(), manifest, true);
  source.record(gemm_problem(), trial);
  source.record_listing({trial.code, "code", 2048, 512, 600, kVectorPeak});
  source.record_peaks(gemm_problem(), {{kVectorPeak, 2.048e8}, {kMemoryPeak, 1e9}});
  source.record_rematch(gemm_problem(), {.code = trial.code,
                                         .rounds_us = {10, 11, 12},
                                         .baseline = "BLAS",
                                         .baseline_job = R"("blas")",
                                         .baseline_rounds_us = {20, 22, 24}});
  Store into = Store::in_memory();
  into.merge(source);
  const nlohmann::json report = report_of(into);
  CHECK(report == report_of(source));
  CHECK(report["files"]["binary"]["hex"] == "9300ff");
  CHECK(report["problems"][0]["bench"]["baseline"]["speedup"] == 2);
  // The answer's 1,024 operations in 10 us are half of that peak.
  CHECK(report["problems"][0]["roofline"]["bound"] == "compute");
  CHECK(report["problems"][0]["roofline"]["share"] == 0.5);
}

TEST_CASE("Parameters are ranked by their share of the variation in time") {
  Store store = Store::in_memory();
  for (int n = 0; n < 400; ++n) {
    const nlohmann::json config = {{"weak", n % 2}, {"strong", n / 2 % 2}, {"idle", n / 4}};
    store.record(gemm_problem(), timed(config.dump(), std::exp(n % 2 + n / 2 % 2 * 3)));
  }
  const nlohmann::json effects = report_of(store)["problems"][0]["effects"];
  CHECK(effects[0]["name"] == "strong");
  CHECK(std::abs(effects[0]["share"].get<double>() - 0.9) < 0.005);
  CHECK(std::abs(effects[1]["share"].get<double>() - 0.1) < 0.005);
  CHECK(effects[2] == nlohmann::json{{"name", "idle"}, {"share", 0}});
}

TEST_CASE("Rounds that ran apart are tested as SciPy's trimmed Welch test does") {
  const Difference difference = compare_runs({100, 101, 99, 103, 98, 100.5, 140, 99.5, 102, 100.2},
                                             {104, 102, 107, 101, 105, 103.5, 106, 90, 104.5, 103});
  CHECK(std::abs(difference.chance - 0.006649) < 5e-4);
  CHECK(std::abs(std::exp(difference.log_ratio) - 103.75 / 100.35) < 1e-9);
}

TEST_CASE("A comparison flags a 10% slowdown and not noise, though a round in ten is disturbed") {
  std::mt19937 random(1);
  const auto rounds = [&](double time_us) {
    std::vector<double> times(10);
    for (double& time : times)
      time = time_us * std::lognormal_distribution(0.0, 0.02)(random) * (random() % 10 == 0 ? 1.15 : 1);
    return campaign_with(times);
  };
  int found = 0;
  int false_alarms = 0;
  for (int run = 0; run < 400; ++run) {
    found += verdict_of(rounds(100), rounds(110)) == Verdict::Slower ? 1 : 0;
    false_alarms += verdict_of(rounds(100), rounds(100)) == Verdict::Slower ? 1 : 0;
  }
  CHECK(found >= 360);
  CHECK(false_alarms <= 4);
}

TEST_CASE("A verdict needs the threshold, significance and a steady control") {
  const Campaign before = campaign_with({100, 101, 99, 100, 100});
  const std::vector<double> slower = {110, 111, 109, 110, 110};
  CHECK(verdict_of(before, campaign_with(slower)) == Verdict::Slower);
  CHECK(verdict_of(campaign_with(slower), before) == Verdict::Faster);
  CHECK(verdict_of(before, campaign_with(slower), 0.15) == Verdict::Same);
  CHECK(verdict_of(before, campaign_with(slower, 54)) == Verdict::Inconclusive);
  CHECK(verdict_of(before, campaign_with({100, 101, 99, 100, 100}, 46)) == Verdict::Inconclusive);
  CHECK(verdict_of(before, campaign_with({80, 140, 110, 90, 130})) == Verdict::Inconclusive);
  CHECK(verdict_of(before, campaign_with({150, 150})) == Verdict::Inconclusive);
  CHECK(verdict_of(before, {.problem = gemm_problem()}) == Verdict::Broken);

  Campaign benched = campaign_with(slower);
  benched.rematch = {.rounds_us = {100, 101, 99}, .written_us = 2};
  CHECK(verdict_of(before, benched) == Verdict::Same);
  benched.judged_us = 3;
  CHECK(verdict_of(before, benched) == Verdict::Slower);
}

TEST_CASE("A comparison prefers the same device, warns of another, and lists what is missing") {
  const auto on = [](const char* device, const char* arguments) {
    return campaign_with({1, 1, 1}, 50, {"gemm", arguments, "{}", device, 0});
  };
  const std::vector before = {on("A100", R"({"M":1})"), on("H100", R"({"M":1})"), on("A100", R"({"M":2})")};
  const std::vector after = {on("H100", R"({"M":3})"), on("H100", R"({"M":2})"), on("H100", R"({"M":1})")};
  const Comparison comparison = compare_campaigns(before, after, 0.05);
  REQUIRE(comparison.changes.size() == 2);
  CHECK(comparison.changes[0].before == &before[1]);
  CHECK(comparison.changes[0].after == &after[2]);
  CHECK(comparison.only_before == std::vector{before.data()});
  CHECK(comparison.only_after == std::vector{after.data()});
  CHECK(comparison.warnings ==
        std::vector<std::string>{"the devices differ: A100 in the old store, and H100 in the new"});
}

TEST_CASE_METHOD(Fixture, "A store of version 2 is reported as it is, and loses nothing when it is migrated") {
  const std::string released = contents("tests/results/version_2.sqlite");
  folder.write("store.db", released);
  const auto all_rows = [&] {
    const Database database(path, false);
    std::string text;
    for (const char* table : {"problems", "sources", "answers", "outcomes", "trials", "series", "costs", "shortcuts"}) {
      Statement columns(database, "SELECT count(*) FROM pragma_table_info(?)", table);
      columns.step();
      for (Statement rows(database, (std::string("SELECT * FROM ") + table).c_str()); rows.step();) {
        for (int column = 0; column < columns.integer(0); ++column) text += rows.text(column) + "|";
      }
    }
    return text;
  };
  REQUIRE(query(path, "PRAGMA user_version") == "2");
  const std::string rows = all_rows();
  const nlohmann::json report = report_of(Store::open_existing(path).value());
  CHECK(contents(path) == released);
  CHECK(report["problems"][0]["counts"]["ok"] == 4);
  CHECK(report["problems"][1]["failures"][0]["config"] == nlohmann::json{{"step", 5}});
  CHECK(report["problems"][1]["manifest"]["job"].is_null());
  CHECK(report_of(Store::open(path)) == report);
  CHECK(query(path, "PRAGMA user_version") == "3");
  CHECK(all_rows() == rows);
}

}  // namespace
}  // namespace tw::results

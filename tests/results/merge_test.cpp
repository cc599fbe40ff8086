#include <filesystem>
#include <random>

#include "tests/results/store_fixture.h"

namespace tw::results {
namespace {

Store holding(const std::vector<Trial>& trials) {
  Store store = Store::in_memory();
  store.record(gemm_problem(), trials);
  return store;
}

/// The winners after merging the two, which must be the same either way round.
std::vector<Trial> merged_winners(const Store& a, const Store& b) {
  Store forwards = Store::in_memory();
  Store backwards = Store::in_memory();
  forwards.merge(a);
  forwards.merge(b);
  backwards.merge(b);
  backwards.merge(a);
  CHECK(forwards.winners(gemm_problem()) == backwards.winners(gemm_problem()));
  return forwards.winners(gemm_problem());
}

/// All that the trials and their outcomes hold, but for ids.
std::string all_rows(const std::string& path) {
  const Database database(path, false);
  Statement rows(database, R"sql(
    SELECT arguments, config, code, path, text, compiler, disputed, created, method, rank_beaten, rank_us, key, status,
           rounds_us, final, beaten, judged
    FROM trials JOIN problems ON problems.id = problem JOIN sources ON sources.id = source
    JOIN outcomes ON outcomes.id = outcome ORDER BY 1, 2, 3, 9)sql");
  std::string text;
  while (rows.step()) {
    for (int column = 0; column < 17; ++column) text += rows.text(column) + (column == 16 ? "\n" : "|");
  }
  return text;
}

TEST_CASE_METHOD(Fixture, "A merge adds what is new with all that it holds, and a second one writes nothing") {
  Trial full = after_final(timed("b", 5), 6, false);
  full.outcome.resources = Resources{168, 24, 16, 200'000, 1, 0.1875};
  full.outcome.counters = {{"occupancy", 0.25}};
  full.outcome.conditions = {{{"sm_mhz", 1980}}};
  Store source = holding({timed("a", 10), full});
  source.set_converged("a search");
  Store::open(path).record(gemm_problem(), timed("a", 10));

  CHECK(Store::open(path).merge(source) == Merged{.trials = 2, .added = 1});
  CHECK(Store::open(path).winners(gemm_problem()) == std::vector{full});
  CHECK(Store::open(path).has_converged("a search"));
  const std::string before = contents(path);
  CHECK(Store::open(path).merge(source) == Merged{.trials = 2});
  CHECK(contents(path) == before);
}

TEST_CASE("A merge makes no winner of a config that either store found wrong, disputed or beaten") {
  const Store lucky = holding({timed("a", 1), timed("b", 10)});
  SECTION("wrong") {
    CHECK(merged_winners(lucky, holding({failed(timed("a", 1), Status::Wrong)})) == std::vector{timed("b", 10)});
  }
  SECTION("wrong under another answer") {
    Trial wrong = failed(timed("a", 1), Status::Wrong);
    wrong.outcome.answer.key = "another";
    CHECK(merged_winners(lucky, holding({wrong})) == std::vector{timed("b", 10)});
  }
  SECTION("disputed") {
    Store doubtful = holding({timed("c", 20)});
    doubtful.set_disputed(gemm_problem(), "answer", true);
    CHECK(merged_winners(lucky, doubtful).empty());
  }
  SECTION("beaten") {
    Store judged = holding({timed("a", 1), timed("b", 10)});
    const Trial winner = after_final(timed("b", 10), 11, false);
    judged.record_final(gemm_problem(), {winner}, {timed("a", 1).outcome.key});
    CHECK(merged_winners(lucky, judged) == std::vector{winner});
  }
  SECTION("crashed since the very measurement") {
    Store later = holding({timed("a", 1)});
    later.record_final(gemm_problem(), {failed(timed("a", 1), Status::Crashed)}, {});
    CHECK(merged_winners(lucky, later) == std::vector{timed("b", 10)});
  }
}

TEST_CASE("Of two finals that disagree, a merge keeps the later, and of two plain times the slower") {
  Store first = Store::in_memory();
  Store second = Store::in_memory();
  first.record_final(gemm_problem(), {after_final(timed("a", 1), 1, false), after_final(timed("b", 2), 2, true)}, {});
  const Trial winner = after_final(timed("b", 3), 3, false, "later");
  second.record_final(gemm_problem(), {after_final(timed("a", 4), 4, true, "later"), winner}, {});
  CHECK(merged_winners(first, second) == std::vector{winner});
  CHECK(merged_winners(holding({timed("a", 1)}), holding({timed("a", 2)})) == std::vector{timed("a", 2)});
  CHECK(merged_winners(holding({timed("a", 1)}), holding({failed(timed("a", 2), Status::Timeout)})) ==
        std::vector{timed("a", 1)});
}

TEST_CASE_METHOD(Fixture, "Random stores merge to the same rows in every order") {
  std::mt19937 random(GENERATE(1, 2, 3));
  std::vector<Store> stores;
  for (int n = 0; n < 3; ++n) {
    Store& store = stores.emplace_back(Store::in_memory());
    for (int step = 0; step < 40; ++step) {
      Problem problem = gemm_problem();
      problem.arguments = std::to_string(random() % 2);
      Trial trial = timed(std::to_string(random() % 12), 1 + random() % 1000, std::to_string(random() % 2));
      if (random() % 4 == 0) trial.outcome.key = trial.code += "rebuilt";
      if (random() % 4 == 0) trial = failed(trial, random() % 2 == 0 ? Status::Wrong : Status::Crashed);
      store.record(problem, trial);
      if (random() % 4 == 0 && trial.outcome.status == Status::Ok) {
        store.record_final(problem, {after_final(trial, 5, random() % 2 == 0)}, {});
      }
      if (random() % 100 == 0) store.set_disputed(problem, "answer", true);
    }
  }
  std::vector<int> order = {0, 1, 2};
  std::string first;
  do {
    std::filesystem::remove(path);
    for (const int n : {order[0], order[1], order[2], order[0]}) Store::open(path).merge(stores[n]);
    if (first.empty()) first = all_rows(path);
    CHECK(all_rows(path) == first);
  } while (std::ranges::next_permutation(order).found);
  CHECK(std::ranges::count(first, '\n') > 30);
}

TEST_CASE_METHOD(Fixture, "A store of version 1 is merged whole, and left as it was") {
  const std::string released = contents("tests/results/version_1.sqlite");
  const std::string old = folder.write("old.db", released);
  const Merged merged = Store::open(path).merge(Store::open_existing(old).value());
  CHECK(contents(old) == released);
  CHECK(std::to_string(merged.added) == query(old, "SELECT count(*) FROM trials"));
  Store::open(old);
  CHECK(all_rows(path) == all_rows(old));
}

TEST_CASE_METHOD(Fixture, "A merge that fails or is stopped leaves nothing of its source") {
  const std::string source = folder.path() / "source.db";
  Store::open(source).record(gemm_problem(), {timed("a", 1), timed("b", 2)});
  Store::open(path);
  const std::string before = contents(path);
  SECTION("damage in the last row") {
    Database(source, false).execute("UPDATE trials SET source = 99 WHERE config = 'b'");
    CHECK_THROWS_WITH(Store::open(path).merge(*Store::open_existing(source)), HasText(source + " is damaged"));
  }
  SECTION("a page of noise") {
    std::string bytes = contents(source);
    bytes.replace(4096 * (std::stoi(query(source, "SELECT rootpage FROM sqlite_master WHERE name = 'trials'")) - 1UL),
                  4096, 4096, 'x');
    folder.write("source.db", bytes);
    CHECK_THROWS_WITH(Store::open(path).merge(*Store::open_existing(source)), HasText(source + " is damaged"));
  }
  SECTION("the stop flag") {
    const std::atomic<bool> stop = true;
    CHECK_THROWS_AS(Store::open(path, {.waiting = {.stop = &stop}}).merge(*Store::open_existing(source)),
                    StoreInterrupted);
  }
  CHECK(contents(path) == before);
}

}  // namespace
}  // namespace tw::results

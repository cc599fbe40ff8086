#include "results/store.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "tests/results/store_fixture.h"

namespace tw::results {
namespace {

void require_refused_unharmed(const std::string& path, const std::string& cause) {
  const std::string before = contents(path);
  CHECK_THROWS_WITH(Store::open(path), HasText(cause) && HasText(path));
  CHECK_THROWS_WITH(Store::open_existing(path), HasText(cause) && HasText(path));
  CHECK(contents(path) == before);
}

TEST_CASE("A time is the median of the rounds' medians, and the spread is the relative interquartile range") {
  const Outcome outcome{.rounds_us = {{1, 100, 2}, {4, 6}, {9}}};
  CHECK(time_us(outcome) == 5.0);
  CHECK(spread(Outcome{.rounds_us = {{8, 12}, {10, 9, 11}}}) == 0.2);
  CHECK_FALSE(time_us(Outcome{}));
}

TEST_CASE_METHOD(Fixture, "A trial reads back as it was written, whatever its text holds") {
  using namespace std::string_literals;
  const std::string awkward = "'); DROP TABLE trials; -- \"\xFF\0 é"s;
  Problem problem = gemm_problem();
  problem.kernel = awkward;
  Trial trial = timed(awkward, 0, awkward);
  trial.outcome.message = awkward;
  trial.outcome.resources = Resources{168, 24, 16, 200'000, 1, 0.1875};
  trial.outcome.cost = Cost{0.7, 0.1};
  trial.outcome.rounds_us = {{0.1, 1.0 / 3}, {1e-7}};
  trial.outcome.station = trial.outcome.final = awkward;
  trial.outcome.conditions = {{{"sm_mhz", 1980}}, {}};
  trial.outcome.counters = {{"dram \"bytes\"", 1e12}, {"occupancy", 0.1}};
  trial.outcome.beaten = true;
  Store::open(path).record(problem, trial);

  const Store store = Store::open_existing(path).value();
  CHECK(store.problems(awkward) == std::vector{problem});
  CHECK(store.winners(problem) == std::vector{trial});
  CHECK(store.find_outcome(trial.outcome.key, trial.outcome.answer.key) == trial.outcome);
  CHECK_FALSE(store.find_outcome("another key", trial.outcome.answer.key));
}

TEST_CASE_METHOD(Fixture, "Each source has its own winner, which is its fastest valid trial") {
  Store store = Store::open(path);
  Trial wrong = timed("d", 1);
  wrong.outcome.status = Status::Wrong;
  for (const Trial& trial : {timed("a", 30), timed("c", 20), timed("b", 20), wrong, timed("a", 10, "edited")}) {
    store.record(gemm_problem(), trial);
  }
  Problem one_thread = gemm_problem();
  one_thread.threads = 1;
  store.record(one_thread, timed("e", 2));

  CHECK(store.winners(gemm_problem()) == std::vector{timed("a", 10, "edited"), timed("b", 20)});
  CHECK(store.winners(one_thread) == std::vector{timed("e", 2)});
}

TEST_CASE_METHOD(Fixture, "A later outcome replaces an earlier one, and a repeated one writes nothing") {
  Store::open(path).record(gemm_problem(), timed("a", 10));
  Store::open(path).record(gemm_problem(), timed("a", 30));
  CHECK(Store::open(path).winners(gemm_problem()) == std::vector{timed("a", 30)});
  CHECK(query(path, "SELECT count(*) FROM trials") == "1");

  const std::string before = contents(path);
  Store::open(path).record(gemm_problem(), timed("a", 30));
  CHECK(contents(path) == before);
}

TEST_CASE_METHOD(Fixture, "New code from one source replaces the old, unless the compiler's version differs too") {
  Store store = Store::open(path);
  store.record(gemm_problem(), timed("a", 10));
  Trial rebuilt = timed("a", 20);
  rebuilt.code = rebuilt.outcome.key = "rebuilt";
  store.record(gemm_problem(), rebuilt);
  Trial upgraded = timed("a", 30);
  upgraded.code = upgraded.outcome.key = upgraded.compiler = "0.2.0";
  store.record(gemm_problem(), upgraded);
  CHECK(store.winners(gemm_problem()) == std::vector{rebuilt, upgraded});
}

TEST_CASE_METHOD(Fixture, "A trial whose answer is disputed does not win") {
  Store store = Store::open(path);
  store.record(gemm_problem(), timed("a", 10));
  store.set_disputed(gemm_problem(), "another answer", true);
  CHECK(store.winners(gemm_problem()).size() == 1);
  store.set_disputed(gemm_problem(), "answer", true);
  CHECK(store.winners(gemm_problem()).empty());
  store.set_disputed(gemm_problem(), "answer", false);
  CHECK(store.winners(gemm_problem()).size() == 1);
}

TEST_CASE("A trial that joins a disputed answer does not win either") {
  Store store = Store::in_memory();
  store.record(gemm_problem(), timed("a", 10));
  store.set_disputed(gemm_problem(), "answer", true);
  store.record(gemm_problem(), timed("b", 20));
  CHECK(store.winners(gemm_problem()).empty());
}

TEST_CASE("A final's winner goes before faster times that it beat, or that were left out of it") {
  Store store = Store::in_memory();
  store.record(gemm_problem(), {timed("a", 12), timed("b", 9), timed("c", 13)});
  const Trial winner = after_final(timed("a", 12), 15, false);
  store.record_final(gemm_problem(), {winner, after_final(timed("b", 9), 14, true)}, {timed("c", 13).outcome.key});
  CHECK(store.winners(gemm_problem()) == std::vector{winner});

  SECTION("and copies from before the final undo nothing") {
    store.record(gemm_problem(), {timed("a", 12), timed("b", 9), timed("c", 13)});
    CHECK(store.winners(gemm_problem()) == std::vector{winner});
  }
  SECTION("until a later final, which copies from the first do not undo") {
    const Trial next = after_final(timed("b", 9), 20, false, "second");
    store.record_final(gemm_problem(), {next}, {winner.outcome.key});
    store.record(gemm_problem(), {winner, after_final(timed("b", 9), 14, true)});
    CHECK(store.winners(gemm_problem()) == std::vector{next});
  }
  SECTION("and it may get its counters later") {
    Trial counted = winner;
    counted.outcome.counters = {{"occupancy", 0.5}};
    store.record(gemm_problem(), counted);
    store.record(gemm_problem(), winner);
    CHECK(store.winners(gemm_problem()) == std::vector{counted});
  }
}

TEST_CASE("A program that failed in a final is made right by a new measurement, and not by a copy of the old") {
  Store store = Store::in_memory();
  store.record(gemm_problem(), timed("a", 10));
  store.record_final(gemm_problem(), {failed(timed("a", 10), Status::Wrong)}, {});
  store.record(gemm_problem(), timed("a", 10));
  CHECK(store.winners(gemm_problem()).empty());
  store.record(gemm_problem(), timed("a", 11));
  CHECK(store.winners(gemm_problem()) == std::vector{timed("a", 11)});
}

TEST_CASE("Each timing method has its own winner, even of one config") {
  Store store = Store::in_memory();
  const auto by = [](const std::string& method, Trial trial) {
    trial.outcome.timing = method;
    trial.outcome.key += method;
    return trial;
  };
  store.record(gemm_problem(), {by("cold", timed("a", 30)), by("cold", timed("b", 20)), by("warm", timed("a", 5)),
                                by("warm", timed("b", 6))});
  CHECK(store.winners(gemm_problem()) == std::vector{by("cold", timed("b", 20)), by("warm", timed("a", 5))});
}

TEST_CASE_METHOD(Fixture, "Trials that are recorded together are all stored, or none") {
  Store store = Store::open(path);
  Database(path, false).execute(R"sql(
    CREATE TRIGGER refuse BEFORE INSERT ON trials WHEN new.config = 'b' BEGIN SELECT raise(ABORT, 'no'); END)sql");
  CHECK_THROWS_AS(store.record(gemm_problem(), {timed("a", 1), timed("b", 2)}), StoreError);
  CHECK_THROWS_AS(store.record_final(gemm_problem(), {timed("a", 1), timed("b", 2)}, {}), StoreError);
  CHECK(query(path, "SELECT count(*) FROM outcomes") == "0");
}

TEST_CASE_METHOD(Fixture, "Threads that share a store each find their trial as soon as it is recorded") {
  Store store = Store::open(path);
  std::vector<std::future<int>> threads(8);
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      int found = 0;
      for (int n = 0; n < 25; ++n) {
        const Trial trial = timed(std::to_string(thread * 25 + n), 1);
        store.record(gemm_problem(), trial);
        if (store.find_outcome(trial.outcome.key, "answer") == trial.outcome) ++found;
      }
      return found;
    });
  }
  for (auto& thread : threads) CHECK(thread.get() == 25);
  CHECK(query(path, "SELECT count(*) FROM trials") == "200");
}

TEST_CASE("A problem's history holds its undisputed trials, oldest first") {
  Store store = Store::in_memory();
  Trial crashed = timed("a", 1);
  crashed.outcome = {.key = "failed", .status = Status::Crashed};
  for (const Trial& trial : {timed("z", 30), crashed, timed("z", 10, "edited")}) store.record(gemm_problem(), trial);
  const Sketch crash{"a", "failed", Status::Crashed, std::nullopt, 1};
  CHECK(store.history(gemm_problem()) == std::vector<Sketch>{{"z", timed("z", 30).outcome.key, Status::Ok, 30, 0},
                                                             crash,
                                                             {"z", "key of zedited", Status::Ok, 10, 2}});
  store.set_disputed(gemm_problem(), "answer", true);
  CHECK(store.history(gemm_problem()) == std::vector<Sketch>{{"a", "failed", Status::Crashed, std::nullopt, 0}});
}

TEST_CASE("A typical cost is the problem's own, or else the kernel's on that device") {
  Store store = Store::in_memory();
  Problem other = gemm_problem();
  other.arguments = R"({"M":128})";
  store.record(other, timed("a", 10));
  store.record(other, timed("b", 30));
  CHECK(store.typical_cost(gemm_problem()) == Cost{2, 0.5});
  store.record(gemm_problem(), timed("c", 70));
  CHECK(store.typical_cost(gemm_problem()) == Cost{7, 0.5});
  other.device = "Another";
  CHECK_FALSE(store.typical_cost(other));
}

/// Every value in the tables of version 1.
std::string rows_of_version_1(const std::string& path) {
  const Database database(path, false);
  std::string text;
  for (const auto& [table, columns] :
       {std::pair{"problems", 6}, {"sources", 2}, {"answers", 4}, {"outcomes", 12}, {"trials", 10}}) {
    for (Statement rows(database, (std::string("SELECT * FROM ") + table).c_str()); rows.step();) {
      for (int column = 0; column < columns; ++column) text += rows.text(column) + "|";
    }
  }
  return text;
}

// Release 0.1.0 made the file, from the two kernels of tests/tuner/kernels/scale.py.
TEST_CASE_METHOD(Fixture, "A store of version 1 is read as it is, and loses nothing when it is migrated") {
  const std::string released = contents("tests/results/version_1.sqlite");
  folder.write("store.db", released);
  REQUIRE(query(path, "PRAGMA user_version") == "1");
  const std::string rows = rows_of_version_1(path);

  const Store old = Store::open_existing(path).value();
  const Problem problem = old.problems("row_sums").at(0);
  const Trial winner = old.winners(problem).at(0);
  CHECK(winner.config == query(path, R"sql(
    SELECT config FROM trials JOIN outcomes ON outcomes.id = outcome WHERE problem = 2 AND time_us ORDER BY time_us)sql"));
  CHECK_FALSE(winner.outcome.resources);
  CHECK(old.history(problem).size() == 3);
  CHECK_FALSE(old.typical_cost(problem));
  CHECK_FALSE(old.has_converged("a search"));
  CHECK(contents(path) == released);

  Store store = Store::open(path);
  CHECK(query(path, "PRAGMA user_version") == "3");
  CHECK(rows_of_version_1(path) == rows);
  CHECK(store.winners(problem) == std::vector{winner});
  store.record(gemm_problem(), timed("a", 10));
  store.set_converged("a search");
  CHECK(store.winners(gemm_problem()) == std::vector{timed("a", 10)});
  CHECK(store.has_converged("a search"));
}

TEST_CASE_METHOD(Fixture, "Reading makes no store") {
  CHECK_FALSE(Store::open_existing(path));
  CHECK_FALSE(std::filesystem::exists(path));
  folder.write("store.db", "");
  CHECK_FALSE(Store::open_existing(path));
  CHECK(std::filesystem::file_size(path) == 0);
}

TEST_CASE_METHOD(Fixture, "A file that is not a usable store is refused and left as it was") {
  SECTION("text") { require_refused_unharmed(folder.write("store.db", "M,N\n1,2\n"), "is not a Tilewright store"); }
  SECTION("one byte") { require_refused_unharmed(folder.write("store.db", "x"), "is not a Tilewright store"); }
  SECTION("another program's database") {
    Database(path, true).execute("CREATE TABLE trials (x)");
    require_refused_unharmed(path, "is not a Tilewright store");
  }
  SECTION("a newer store") {
    Store::open(path);
    Database(path, false).execute("PRAGMA user_version = 1000");
    require_refused_unharmed(path, "is from a newer Tilewright: its version is 1000");
  }
  SECTION("a truncated store") {
    Store::open(path).record(gemm_problem(), timed("a", 10));
    std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
    require_refused_unharmed(path, "is damaged");
  }
}

TEST_CASE_METHOD(Fixture, "Samples that someone overwrote are reported as damage") {
  Store store = Store::open(path);
  store.record(gemm_problem(), timed("a", 10));
  Database(path, false).execute("UPDATE outcomes SET rounds_us = '[1'");
  CHECK_THROWS_WITH(store.winners(gemm_problem()), HasText("is damaged"));
}

TEST_CASE_METHOD(Fixture, "A read-only store is refused for writing at once, and can still be read") {
  Store::open(path).record(gemm_problem(), timed("a", 10));
  // Permissions would not stop root. SQLite's file format makes a file read-only if this byte is over 2.
  constexpr size_t kWriteVersion = 18;
  std::string bytes = contents(path);
  bytes[kWriteVersion] = 3;
  folder.write("store.db", bytes);
  CHECK_THROWS_WITH(Store::open(path), HasText("is read-only"));
  CHECK(Store::open_existing(path)->winners(gemm_problem()).size() == 1);
}

TEST_CASE_METHOD(Fixture, "A store in a missing folder is an error that says so") {
  CHECK_THROWS_WITH(Store::open(folder.path() / "missing" / "store.db"), HasText("No such file or directory"));
}

TEST_CASE_METHOD(Fixture, "Writers that start together on a new store lose nothing") {
  std::vector<std::future<void>> writers(4);
  for (size_t writer = 0; writer < writers.size(); ++writer) {
    writers[writer] = std::async(std::launch::async, [&, writer] {
      Store store = Store::open(path);
      for (int n = 0; n < 10; ++n) store.record(gemm_problem(), timed(std::to_string(writer * 10 + n), 1));
    });
  }
  for (auto& writer : writers) writer.get();
  CHECK(query(path, "SELECT count(*) FROM trials") == "40");
}

TEST_CASE_METHOD(Fixture, "A writer killed inside a transaction leaves the committed trials for a reader") {
  Store::open(path).record(gemm_problem(), timed("a", 10));
  const pid_t child = fork();
  if (child == 0) {
    const Database database(path, false);
    // More than the cache holds, so that the file itself is half written.
    database.execute("PRAGMA cache_size = 1; BEGIN; DELETE FROM trials");
    database.execute("INSERT INTO sources (text) VALUES (hex(zeroblob(500000)))");
    raise(SIGKILL);
  }
  waitpid(child, nullptr, 0);
  REQUIRE(std::filesystem::exists(path + "-journal"));
  CHECK(Store::open_existing(path)->winners(gemm_problem()) == std::vector{timed("a", 10)});
  CHECK(query(path, "PRAGMA integrity_check") == "ok");
}

}  // namespace
}  // namespace tw::results

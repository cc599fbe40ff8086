#include <sys/resource.h>

#include <deque>
#include <filesystem>
#include <future>
#include <random>
#include <set>
#include <thread>

#include "tests/results/child.h"
#include "tests/results/store_fixture.h"
#include "tests/support/files.h"

namespace tw::results {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

StoreOptions on(bool local) { return {.file_system = FileSystem{.local = local}}; }

struct Sharing : Fixture {
  Names files() const { return test::file_names(folder.path()); }

  Names stored(bool local) const {
    Names configs;
    const std::optional<Store> store = Store::open_existing(path, on(local));
    if (!store) return configs;
    for (const Sketch& trial : store->history(gemm_problem())) configs.insert(trial.config);
    return configs;
  }

  void require_stored(const Names& reported, bool local) const {
    Names lost;
    std::ranges::set_difference(reported, stored(local), std::inserter(lost, lost.end()));
    CAPTURE(lost);
    REQUIRE(lost.empty());
  }

  /// Commits "a", "b" and "c" on a local disk, the last two to the log, and stays.
  void write_and_stay(const Child::Say& say) const {
    Store store = Store::open(path, on(true));
    for (const char* config : {"a", "b", "c"}) store.record(gemm_problem(), timed(config, 1));
    say("written");
    pause();
  }

  void leave_as_killed() const {
    REQUIRE(Child([&](const Child::Say& say) { write_and_stay(say); }).line() == "written");
    REQUIRE(files() == Names{"store.db", "store.db-shm", "store.db-wal"});
  }

  /// What `body` says or throws for a user who may write neither the folder nor its files.
  std::optional<std::string> without_write_access(const std::function<std::string()>& body) const {
    constexpr uid_t kNobody = 65534;
    for (const std::string& name : files()) fs::permissions(folder.path() / name, fs::perms(0444));
    fs::permissions(folder.path(), fs::perms(0555));
    std::optional<std::string> said = Child([&](const Child::Say& say) {
                                        if (geteuid() != 0 || setuid(kNobody) == 0) say(body());
                                      }).line();
    fs::permissions(folder.path(), fs::perms::owner_all);
    return said;
  }
};

TEST_CASE("Only a file system that is known to be local counts as local") {
  const auto mounted = [](const std::string& rest) {
    return file_system_of_mount("36 35 0:52 / /my\\040-\\040data rw,noatime shared:1 - " + rest);
  };
  for (const char* local : {"ext4 /dev/vda rw", "xfs /dev/sda1 rw,attr2", "tmpfs tmpfs rw", "overlay overlay rw"}) {
    CHECK(mounted(local) == FileSystem{.local = true});
  }
  for (const char* type : {"nfs4", "lustre", "gpfs", "cifs", "beegfs", "ceph", "fuse.glusterfs", "9p", "unheard"}) {
    CHECK(mounted(std::string(type) + " server:/ext4 rw,local_lock=none,flock") == FileSystem());
  }
  CHECK(mounted("nfs server:/home rw,vers=3,nolock,proto=tcp").unshared_locks == "nfs with nolock");
  CHECK(mounted("lustre 10.0.0.1@tcp:/fs rw,localflock").unshared_locks == "lustre with localflock");
  CHECK_FALSE(file_system_of_mount("").local);
  CHECK(file_system_of("/dev/shm/not there yet.db").local);
  CHECK_FALSE(file_system_of("/proc/version").local);
}

TEST_CASE_METHOD(Sharing, "A writer is warned where locks do not reach other machines") {
  std::string told;
  Store::open(path, {.waiting = {.tell = [&](const std::string& line) { told += line; }},
                     .file_system = FileSystem{.unshared_locks = "nfs with nolock"}});
  CHECK_THAT(told, HasText("is on nfs with nolock") && HasText("one machine at a time"));
}

TEST_CASE_METHOD(Sharing, "A store has a log only while it is written on a local disk, whoever closes it last") {
  const bool local = GENERATE(true, false);
  std::optional<Store> writer = Store::open(path, on(local));
  for (const char* config : {"a", "b"}) writer->record(gemm_problem(), timed(config, 1));
  CHECK(files().contains("store.db-wal") == local);
  std::optional<Store> reader = Store::open_existing(path, on(local));
  SECTION("the reader") { writer.reset(), reader.reset(); }
  SECTION("the writer") { reader.reset(), writer.reset(); }
  CHECK(files() == Names{"store.db"});
  CHECK(query(path, "PRAGMA journal_mode") == "delete");
  CHECK(without_write_access([&] { return std::to_string(stored(local).size()); }) == "2");
  CHECK(without_write_access([&] { return Store::open(path, on(local)), ""; }) ==
        "the store " + path + " is read-only");
}

TEST_CASE_METHOD(Sharing, "What a killed writer left is whole, and becomes one file, also over a network") {
  const bool local = GENERATE(true, false);
  leave_as_killed();
  fs::remove(path + "-shm");
  SECTION("for a writer") {
    Store store = Store::open(path, on(local));
    store.record(gemm_problem(), timed("c", 2));
    CHECK(files().contains("store.db-shm") == local);
  }
  SECTION("for a reader") {}
  CHECK(stored(local) == Names{"a", "b", "c"});
  CHECK(files() == Names{"store.db"});
  CHECK(query(path, "PRAGMA journal_mode") == "delete");
}

TEST_CASE_METHOD(Sharing, "What a killed writer left can be read from a read-only folder") {
  const bool local = GENERATE(true, false);
  leave_as_killed();
  if (GENERATE(true, false)) fs::remove(path + "-shm");
  CHECK(without_write_access([&] { return std::to_string(stored(local).size()); }) == "3");
}

TEST_CASE_METHOD(Sharing, "Over a network, a store that its own machine is writing is waited for, and not joined") {
  const Child server([&](const Child::Say& say) {
    while (!fs::exists(folder.path() / "go")) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    write_and_stay(say);
  });
  StoreOptions options = on(false);
  options.waiting.patience = std::chrono::milliseconds(50);
  Store store = Store::open(path, options);
  folder.write("go", "");
  REQUIRE(server.line() == "written");
  CHECK_THROWS_WITH(store.record(gemm_problem(), timed("d", 1)), HasText("has been locked"));
  server.kill();
  REQUIRE_FALSE(server.line());
  store.record(gemm_problem(), timed("d", 1));
  CHECK(stored(false) == Names{"a", "b", "c", "d"});
}

TEST_CASE_METHOD(Sharing, "A wait for a lock ends when the stop flag is set") {
  std::atomic<bool> stop = false;
  StoreOptions options = on(GENERATE(true, false));
  options.waiting.stop = &stop;
  Store store = Store::open(path, options);
  store.record(gemm_problem(), timed("a", 1));
  const Database other(path, false);
  {
    const Transaction held(other);
    auto waiter = std::async(std::launch::async, [&] { store.record(gemm_problem(), timed("b", 1)); });
    CHECK(waiter.wait_for(std::chrono::milliseconds(30)) == std::future_status::timeout);
    stop = true;
    CHECK_THROWS_AS(waiter.get(), StoreInterrupted);
    CHECK_THROWS_AS(Store::open(path, options), StoreInterrupted);
  }
  store.record(gemm_problem(), timed("c", 1));
  CHECK(stored(true) == Names{"a", "c"});
}

TEST_CASE_METHOD(Sharing, "A store that cannot grow says so, keeps its trials, and goes on once it can") {
  const bool local = GENERATE(true, false);
  const Child writer([&](const Child::Say& say) {
    std::signal(SIGXFSZ, SIG_IGN);
    constexpr rlimit kLimit{200'000, 200'000};
    setrlimit(RLIMIT_FSIZE, &kLimit);
    Store store = Store::open(path, on(local));
    for (int n = 0;; ++n) {
      store.record(gemm_problem(), timed(std::to_string(n), 1, std::string(1000, 'x')));
      say(std::to_string(n));
    }
  });
  Names reported;
  std::string last;
  while (const auto line = writer.line()) reported.insert(last = *line);
  CHECK(last == "cannot write the store " + path + ": File too large");
  reported.erase(last);
  CHECK(reported.size() > 1);
  CHECK(stored(local) == reported);
  Store::open(path, on(local)).record(gemm_problem(), timed("more", 1));
  CHECK(query(path, "PRAGMA integrity_check") == "ok");
}

TEST_CASE_METHOD(Sharing, "A full disk is called one") {
  Store::open(path);
  const Database database(path, false);
  database.execute("PRAGMA max_page_count = 1");
  CHECK_THROWS_WITH(database.execute("INSERT INTO sources (text) VALUES (hex(zeroblob(500000)))"),
                    "cannot write the store " + path + ": the disk is full");
}

TEST_CASE_METHOD(Sharing, "200 kills at random moments lose no trial that was reported, and harm nothing") {
  const bool local = GENERATE(true, false);
  std::mt19937 random(1);
  Names reported;
  for (int round = 0; round < 200; ++round) {
    {
      // It closes the store now and then, so that kills also meet it opening, recovering and closing.
      const Child writer([&](const Child::Say& say) {
        for (int n = 0;;) {
          Store store = Store::open(path, on(local));
          for (const int end = n + 1 + round % 16; n < end; ++n) {
            const std::string config = std::to_string(round) + "." + std::to_string(n);
            store.record(gemm_problem(), timed(config, 1));
            say(config);
          }
        }
      });
      if (round % 4 != 0) reported.insert(writer.line().value());
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
      writer.kill();
      while (const auto line = writer.line()) reported.insert(*line);
    }
    // After the others, it is the next writer that recovers.
    if (round % 8 != 7) continue;
    require_stored(reported, local);
    REQUIRE(query(path, "PRAGMA integrity_check") == "ok");
  }
  CHECK(reported.size() >= 150);
}

TEST_CASE_METHOD(Sharing, "8 processes that write at once lose no trial, while another reads") {
  constexpr int kWriters = 8;
  constexpr int kEach = 24;
  const bool local = GENERATE(true, false);
  std::deque<Child> writers;
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&](const Child::Say& say) {
      std::optional<Store> store;
      for (int n = 0; n < kEach; ++n) {
        if (n % (writer + 2) == 0) store.reset();
        if (!store) store = Store::open(path, on(local));
        const std::string config = std::to_string(writer * kEach + n);
        store->record(gemm_problem(), timed(config, 1));
        say(config);
      }
    });
  }
  Names reported;
  for (int n = 0; n < kEach; ++n) {
    for (const Child& writer : writers) reported.insert(writer.line().value());
    require_stored(reported, local);
  }
  for (const Child& writer : writers) CHECK_FALSE(writer.line());
  CHECK(stored(local).size() == size_t{kWriters} * kEach);
  CHECK(query(path, "PRAGMA integrity_check") == "ok");
}

}  // namespace
}  // namespace tw::results

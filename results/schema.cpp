#include "results/schema.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>

namespace tw::results {
namespace {

constexpr int kApplicationId = 0x54575254;  // "TWRT"

/// Step N takes a store from version N to N + 1. A released step never changes: add another, and update docs/store.md.
constexpr std::array kMigrations = {R"sql(
CREATE TABLE problems (
  id        INTEGER PRIMARY KEY,
  kernel    TEXT NOT NULL,     -- the function's name
  arguments TEXT NOT NULL,     -- JSON object, as given
  globals   TEXT NOT NULL,     -- JSON object
  device    TEXT NOT NULL,     -- the model
  threads   INTEGER NOT NULL,  -- of a CPU kernel; 0 on a GPU
  UNIQUE (kernel, device, threads, arguments, globals)
);

CREATE TABLE sources (
  id   INTEGER PRIMARY KEY,
  text TEXT NOT NULL UNIQUE    -- the definitions that a kernel used
);

CREATE TABLE answers (
  key      TEXT PRIMARY KEY,   -- hash of the kernel under the reference config, the inputs and the tolerances
  basis    TEXT NOT NULL,      -- self-consistent, or checked against expected outputs
  warnings TEXT NOT NULL,      -- why matching it proves less than it should
  flops    INTEGER NOT NULL    -- useful operations of one run; 0 if not counted
) WITHOUT ROWID;

CREATE TABLE outcomes (
  id        INTEGER PRIMARY KEY,
  key       TEXT NOT NULL,         -- hash of all that decides the outcome, except the answer
  status    TEXT NOT NULL,         -- ok, pruned, compile_error, wrong, crashed or timeout
  reason    TEXT NOT NULL,         -- a failure in a few words
  message   TEXT NOT NULL,         -- a failure's diagnostic
  mismatch  TEXT NOT NULL,         -- JSON: some elements of a wrong output; else empty
  answer    TEXT NOT NULL,         -- the key of what it was compared with; empty if it never ran
  toolchain TEXT NOT NULL,
  timing    TEXT NOT NULL,         -- the timing method
  rounds_us TEXT NOT NULL,         -- JSON: a list of raw samples for each round of timing
  time_us   REAL,                  -- median of the rounds' medians; NULL if not timed
  spread    REAL,                  -- interquartile range of all samples / their median
  UNIQUE (key, answer)
);

CREATE TABLE trials (
  id       INTEGER PRIMARY KEY,
  problem  INTEGER NOT NULL REFERENCES problems,
  config   TEXT NOT NULL,                -- JSON object
  code     TEXT NOT NULL,                -- hash of the generated code, recipe and tensors; empty if there is none
  answer   TEXT NOT NULL,                -- its outcome's
  outcome  INTEGER NOT NULL REFERENCES outcomes,
  path     TEXT NOT NULL,                -- where the kernel's file was last seen
  source   INTEGER NOT NULL REFERENCES sources,
  compiler TEXT NOT NULL,                -- Tilewright's version
  disputed INTEGER NOT NULL DEFAULT 0,   -- 1 if other configs cast doubt on its answer
  created  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
  UNIQUE (problem, config, code, answer)
);
CREATE INDEX trials_by_outcome ON trials (outcome);
)sql",
                                    R"sql(
CREATE TABLE resources (
  outcome         INTEGER PRIMARY KEY REFERENCES outcomes ON DELETE CASCADE,
  registers       INTEGER NOT NULL,  -- of a thread, as it starts
  spill_bytes     INTEGER NOT NULL,  -- stores and loads together
  stack_bytes     INTEGER NOT NULL,
  shared_bytes    INTEGER NOT NULL,  -- of a block
  resident_blocks INTEGER NOT NULL,  -- that an SM can hold at once
  occupancy       REAL NOT NULL      -- their warps / the most that an SM holds
);

CREATE TABLE costs (
  outcome       INTEGER PRIMARY KEY REFERENCES outcomes ON DELETE CASCADE,
  build_seconds REAL NOT NULL,  -- in the toolchain
  run_seconds   REAL NOT NULL   -- to check it, and for its first round of timing
);

CREATE TABLE converged (
  key TEXT PRIMARY KEY  -- hash of a space, and of the outcomes after which its search expected no more gain
) WITHOUT ROWID;
)sql"};

constexpr int kVersion = kMigrations.size();

}  // namespace

int schema_version(const Database& database) {
  Statement header(database, R"sql(
    SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
    FROM pragma_application_id, pragma_user_version)sql");
  header.step();
  const int64_t application = header.integer(0);
  const int64_t version = header.integer(1);
  if (application == 0 && version == 0 && header.integer(2) == 0) {
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    std::error_code unreadable;
    if (std::filesystem::file_size(database.path(), unreadable) == 1) throw database.foreign();
    return 0;
  }
  if (application != kApplicationId || version < 1) throw database.foreign();
  if (version > kVersion) {
    throw StoreError(fmt::format("the store {} is from a newer Tilewright: its version is {}, and this one reads {}",
                                 database.path(), version, kVersion),
                     "upgrade Tilewright, or name another store with --db");
  }
  return static_cast<int>(version);
}

void migrate(const Database& database) {
  Transaction transaction(database);
  const int found = schema_version(database);
  for (int version = found; version < kVersion; ++version) database.execute(kMigrations.at(version));
  // Written even when nothing changed, and then rolled back: it shows at once whether the store can be written.
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kVersion));
  if (found < kVersion) transaction.commit();
}

}  // namespace tw::results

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
ALTER TABLE outcomes ADD station    /* the host and device of its final, else of its first round */ TEXT NOT NULL DEFAULT '';
ALTER TABLE outcomes ADD conditions /* JSON: the device's readings in each round */ TEXT NOT NULL DEFAULT '[]';
ALTER TABLE outcomes ADD counters   /* JSON object */ TEXT NOT NULL DEFAULT '{}';
ALTER TABLE outcomes ADD final      /* the last final that it ran in; else empty */ TEXT NOT NULL DEFAULT '';
ALTER TABLE outcomes ADD beaten     /* 1 if its search's last final had another winner */ INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outcomes ADD judged     /* when that was, in microseconds since 1970; else 0 */ INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outcomes ADD revoked    /* the measurement that this failure replaced */ TEXT NOT NULL DEFAULT '';

CREATE TABLE series (
  id        INTEGER PRIMARY KEY,
  problem   INTEGER NOT NULL REFERENCES problems,
  source    INTEGER NOT NULL REFERENCES sources,
  compiler  TEXT NOT NULL,
  toolchain TEXT NOT NULL,
  timing    TEXT NOT NULL,
  answer    TEXT NOT NULL,
  UNIQUE (problem, source, compiler, toolchain, timing, answer)
);
CREATE INDEX series_by_problem ON series (problem);
INSERT OR IGNORE INTO series (problem, source, compiler, toolchain, timing, answer)
SELECT problem, source, compiler, toolchain, timing, trials.answer
FROM trials JOIN outcomes ON outcomes.id = outcome ORDER BY trials.id;

ALTER TABLE trials RENAME TO old_trials;
CREATE TABLE trials (
  id          INTEGER PRIMARY KEY,
  problem     INTEGER NOT NULL REFERENCES problems,
  config      TEXT NOT NULL,               -- JSON object
  code        TEXT NOT NULL,               -- hash of the generated code, recipe and tensors; empty if there is none
  answer      TEXT NOT NULL,               -- its outcome's
  outcome     INTEGER NOT NULL REFERENCES outcomes,
  path        TEXT NOT NULL,               -- where the kernel's file was last seen
  source      INTEGER NOT NULL REFERENCES sources,
  compiler    TEXT NOT NULL,               -- Tilewright's version
  disputed    INTEGER NOT NULL DEFAULT 0,  -- 1 if other configs cast doubt on its answer
  created     TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
  method      TEXT NOT NULL,               -- its outcome's timing
  series      INTEGER NOT NULL REFERENCES series,
  rank_beaten INTEGER NOT NULL,            -- its outcome's beaten, for an index
  rank_us     REAL,                        -- its outcome's time_us if that is ok, for an index
  UNIQUE (problem, config, code, answer, method)
);
INSERT INTO trials
SELECT old.*, outcomes.timing, series.id, 0, CASE status WHEN 'ok' THEN time_us END
FROM old_trials AS old JOIN outcomes ON outcomes.id = old.outcome JOIN series
ON (series.problem, series.source, series.compiler, series.toolchain, series.timing, series.answer)
   = (old.problem, old.source, old.compiler, outcomes.toolchain, outcomes.timing, old.answer);
DROP TABLE old_trials;
CREATE INDEX trials_by_outcome ON trials (outcome);
CREATE INDEX trials_by_age ON trials (series, created) WHERE NOT disputed;
CREATE INDEX trials_by_rank ON trials (series, rank_beaten, rank_us) WHERE rank_us IS NOT NULL AND NOT disputed;
CREATE INDEX disputed_trials ON trials (problem, answer) WHERE disputed;
CREATE TRIGGER rank_trials AFTER UPDATE OF status, time_us, beaten ON outcomes BEGIN
  UPDATE trials SET rank_beaten = new.beaten, rank_us = CASE new.status WHEN 'ok' THEN new.time_us END
  WHERE outcome = new.id;
END;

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

CREATE TABLE shortcuts (  -- past code generation; any row may be deleted
  slot    TEXT PRIMARY KEY,  -- hash of a kernel's path, a problem and a config
  basis   TEXT NOT NULL,     -- hash of the files that were read, the build of tune and all else that the result rests on
  imports TEXT NOT NULL,     -- JSON: the modules that were looked for
  source  INTEGER NOT NULL REFERENCES sources,
  result  TEXT NOT NULL      -- JSON, for that build alone
) WITHOUT ROWID;

CREATE TABLE converged (
  key TEXT PRIMARY KEY  -- hash of a space, and of the outcomes after which its search expected no more gain
) WITHOUT ROWID;
)sql",
                                    R"sql(
CREATE TABLE manifests (  -- how a problem was last tuned
  id          INTEGER PRIMARY KEY,
  problem     INTEGER NOT NULL REFERENCES problems,
  name        TEXT NOT NULL,     -- of the kernel's file, without its folder
  timing      TEXT NOT NULL,
  path        TEXT NOT NULL,
  compiler    TEXT NOT NULL,
  job         TEXT NOT NULL,     -- JSON: a job of this one problem, whose paths are names in files
  environment TEXT NOT NULL,     -- JSON object of strings
  files       TEXT NOT NULL,     -- JSON: each file's name, path and hash
  written     INTEGER NOT NULL,  -- in microseconds since 1970
  UNIQUE (problem, name, timing)
);

CREATE TABLE manifest_sources (  -- the texts of the kernel as it then was
  manifest INTEGER NOT NULL REFERENCES manifests ON DELETE CASCADE,
  source   INTEGER NOT NULL REFERENCES sources,
  PRIMARY KEY (manifest, source)
) WITHOUT ROWID;

CREATE TABLE attachments (
  hash  TEXT PRIMARY KEY,
  bytes BLOB NOT NULL
);

CREATE TABLE listings (  -- of winners
  code          TEXT PRIMARY KEY,  -- as a trial's
  text          TEXT NOT NULL,     -- the generated source
  operations    REAL NOT NULL,     -- of one run, padding included
  tensor_bytes  REAL NOT NULL,     -- each tensor once, or twice if it is read and written
  traffic_bytes REAL NOT NULL,     -- what the blocks load and store
  peak          TEXT NOT NULL      -- the peak that bounds its operations; empty if the data decides its work
);

CREATE TABLE rematches (  -- a winner's last run of tune bench
  problem            INTEGER NOT NULL REFERENCES problems,
  code               TEXT NOT NULL,
  timing             TEXT NOT NULL,
  environment        TEXT NOT NULL,
  rounds_us          TEXT NOT NULL,     -- JSON: each round's median
  conditions         TEXT NOT NULL,     -- JSON: the device's readings in each round
  baseline           TEXT NOT NULL,     -- what ran beside it, or why nothing could
  baseline_job       TEXT NOT NULL,     -- JSON: as a job names that
  baseline_files     TEXT NOT NULL,     -- as a manifest's files
  baseline_rounds_us TEXT NOT NULL,
  written            INTEGER NOT NULL,  -- in microseconds since 1970
  PRIMARY KEY (problem, code, timing)
);

CREATE TABLE advice (  -- for lookups of shapes near the problem's
  problem INTEGER NOT NULL REFERENCES problems,
  code    TEXT NOT NULL,     -- its winner's
  timing  TEXT NOT NULL,
  basis   TEXT NOT NULL,     -- hash of the job, the files and the times that it was made from
  text    TEXT NOT NULL,     -- JSON: the sizes, the defaults, and the best configs with their conditions
  written INTEGER NOT NULL,  -- in microseconds since 1970
  PRIMARY KEY (problem, code, timing)
);

CREATE TABLE peaks (
  device  TEXT NOT NULL,
  threads INTEGER NOT NULL,
  name    TEXT NOT NULL,  -- memory or cache; vector; or the operand type of tensor cores
  rate    REAL NOT NULL,  -- bytes or operations a second: the highest that was measured
  PRIMARY KEY (device, threads, name)
) WITHOUT ROWID;
)sql"};

static_assert(kMigrations.size() == kSchemaVersion);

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
  if (version > kSchemaVersion) {
    throw StoreError(fmt::format("the store {} is from a newer Tilewright: its version is {}, and this one reads {}",
                                 database.path(), version, kSchemaVersion),
                     "upgrade Tilewright, or name another store with --db");
  }
  return static_cast<int>(version);
}

void migrate(const Database& database) {
  Transaction transaction(database);
  const int found = schema_version(database);
  for (int version = found; version < kSchemaVersion; ++version) database.execute(kMigrations.at(version));
  // Written even when nothing changed, and then rolled back: it shows at once whether the store can be written.
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kSchemaVersion));
  if (found < kSchemaVersion) transaction.commit();
}

}  // namespace tw::results

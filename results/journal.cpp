#include "results/journal.h"

#include <sqlite3.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "results/schema.h"
#include "results/unshared_vfs.h"

namespace tw::results {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSuffixes = {"", "-wal", "-journal"};

/// Throws StoreLocked at once if another connection is open.
void end_log(const std::string& path, const char* vfs) {
  const Database database(path, false, {.patience = {}}, vfs);
  if (vfs != nullptr) database.execute("PRAGMA locking_mode = EXCLUSIVE");
  schema_version(database);  // Refuses a file that is not ours to change.
  database.execute("PRAGMA journal_mode = DELETE");
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "tilewright-store-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw fs::filesystem_error(path_, {errno, std::generic_category()});
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

auto sizes_and_times(const std::string& path) {
  std::vector<std::pair<uintmax_t, fs::file_time_type>> found;
  found.reserve(kSuffixes.size());
  std::error_code missing;
  for (const char* suffix : kSuffixes) {
    found.emplace_back(fs::file_size(path + suffix, missing), fs::last_write_time(path + suffix, missing));
  }
  return found;
}

}  // namespace

bool has_log(const Database& database) {
  Statement mode(database, "PRAGMA journal_mode");
  return mode.step() && mode.text(0) == "wal";
}

void Log::after_commit(const Database& database) {
  constexpr std::chrono::seconds kBetweenCheckpoints(1);
  const auto now = std::chrono::steady_clock::now();
  try {
    if (!started_ && has_log(database)) {
      // This commit went to the log, so the connection holds the lock that keeps others from ending it.
      database.execute("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216");
      started_ = true;
      due_ = now + kBetweenCheckpoints;
    } else if (!started_) {
      database.execute("PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_master");
    } else if (now >= due_) {
      due_ = now + kBetweenCheckpoints;
      database.execute("PRAGMA wal_checkpoint(PASSIVE)");
    }
  } catch (const StoreError&) {
    return;  // The next commit tries again, or reports the cause.
  }
}

void try_to_end_log(const std::string& path) {
  // Two processes that close at once are in each other's way, but seldom every time.
  constexpr int kTries = 3;
  LockWait wait({}, path);
  for (int tries = 0; tries < kTries; ++tries) {
    try {
      if (tries > 0) wait.pause();
      end_log(path, nullptr);
      return;
    } catch (const StoreLocked&) {
      continue;
    } catch (const StoreError&) {
      return;
    }
  }
}

void end_log_remotely(const std::string& path, const Waiting& waiting) {
  // Each try has its own connection: one that waited with a shared lock would keep the others from closing.
  for (LockWait wait(waiting, path);;) {
    try {
      end_log(path, unshared_vfs());
      return;
    } catch (const StoreLocked&) {
      if (!wait.pause()) wait.give_up();
    }
  }
}

std::optional<Database> recovered_copy(const std::string& path) {
  try {
    const std::string real = fs::canonical(path);
    const auto before = sizes_and_times(real);
    const TemporaryFolder folder;
    const std::string copy = folder.path() + "/store";
    for (const char* suffix : kSuffixes) {
      if (!fs::exists(real + suffix)) continue;
      fs::copy_file(real + suffix, copy + suffix);
      fs::permissions(copy + suffix, fs::perms::owner_read | fs::perms::owner_write);
    }
    if (sizes_and_times(real) != before) return std::nullopt;
    const Database recovered(copy, false);
    recovered.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA journal_mode = DELETE");
    return recovered.private_copy(path);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace tw::results

#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "results/database.h"

// A store at rest has a rollback journal, and so is one file. It has a write-ahead log only while it is being written
// on a local file system. docs/store.md gives the reasons.
namespace tw::results {

bool has_log(const Database& database);

/// Moves a connection that writes to the log, and keeps the log short.
class Log {
 public:
  /// Call it after each commit that wrote something. That commit stands whatever fails here, so it throws nothing.
  void after_commit(const Database& database);

 private:
  bool started_ = false;
  std::chrono::steady_clock::time_point due_;
};

/// Moves the log's commits into the file and ends the log, unless a connection has the store open. It neither waits nor
/// throws.
void try_to_end_log(const std::string& path);

/// The same with no shared memory, for a network file system. It waits for other connections to close, and throws.
void end_log_remotely(const std::string& path, const Waiting& waiting);

/// A private copy of a store that cannot be recovered where it lies, as when its folder is read-only. Nothing if that
/// fails too, or if the store changes meanwhile. No connection of this process may hold a lock on the store.
std::optional<Database> recovered_copy(const std::string& path);

}  // namespace tw::results

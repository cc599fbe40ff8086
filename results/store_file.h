#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <vector>

#include "results/database.h"
#include "results/file_system.h"
#include "results/journal.h"

namespace tw::results {

struct StoreOptions {
  Waiting waiting;
  std::optional<FileSystem> file_system;  ///< In place of the one that is found.
};

/// A store's file with the current schema, and the transactions on it. Many threads may call it.
class StoreFile {
 public:
  using Work = std::function<void(const Database&)>;

  /// Makes or migrates the store.
  static std::unique_ptr<StoreFile> for_writing(const std::string& path, const StoreOptions& options);
  /// Null if there is no store. An older one is migrated in a private copy.
  static std::unique_ptr<StoreFile> for_reading(const std::string& path, const StoreOptions& options);
  static std::unique_ptr<StoreFile> in_memory();

  /// The last to close a store leaves it as one file.
  ~StoreFile();
  StoreFile(const StoreFile&) = delete;
  StoreFile& operator=(const StoreFile&) = delete;

  const Waiting& waiting() const { return waiting_; }

  /// What `query` returns for one state of the store. It may be called again if it throws.
  template <typename Query>
  auto read(const Query& query) {
    std::invoke_result_t<Query, const Database&> result{};
    const std::lock_guard lock(using_);
    with_recovery([&](const Database& database) {
      const Transaction snapshot(database, Transaction::Kind::Read);
      result = query(database);
    });
    return result;
  }

  /// Commits the change before it returns. Changes that wait together share one commit, and so one failure.
  void write(const Work& change);

  /// The store as it is now, with no lock on the file.
  Database snapshot();

 private:
  enum class Place { Local, Network, Private };

  struct Request {
    const Work& change;
    bool done = false;
    std::exception_ptr failure;
  };

  StoreFile(Database database, Place place, Waiting waiting);
  static std::unique_ptr<StoreFile> connect(const std::string& path, bool writer, const StoreOptions& options);
  void with_recovery(const Work& work);
  void read_only_from(Database copy);
  void commit(const std::vector<Request*>& batch);

  Database database_;
  Place place_;
  Waiting waiting_;
  bool writer_ = true;
  bool ours_ = false;  ///< Whether the file has been found to be a store.
  Log log_;
  std::mutex using_;
  std::mutex queueing_;
  std::vector<Request*> queue_;
};

}  // namespace tw::results

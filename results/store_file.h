#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "results/database.h"

namespace tw::results {

/// A store's file with the current schema, and the transactions on it. Many threads may call it.
class StoreFile {
 public:
  using Change = std::function<void(const Database&)>;

  explicit StoreFile(Database database) : database_(std::move(database)) {}

  /// Makes or migrates the store.
  static std::unique_ptr<StoreFile> for_writing(const std::string& path);
  /// Null if there is no store. An older one is migrated in a private copy.
  static std::unique_ptr<StoreFile> for_reading(const std::string& path);

  /// What `query` returns for one state of the store.
  template <typename Query>
  auto read(const Query& query) {
    const std::lock_guard lock(using_);
    const Transaction snapshot(database_, Transaction::Kind::Read);
    return query(database_);
  }

  /// Commits the change before it returns. Changes that wait together share one commit, and so one failure.
  void write(const Change& change);

 private:
  struct Request {
    const Change& change;
    bool done = false;
    std::exception_ptr failure;
  };

  void commit(const std::vector<Request*>& batch);

  Database database_;
  std::mutex using_;
  std::mutex queueing_;
  std::vector<Request*> queue_;
};

}  // namespace tw::results

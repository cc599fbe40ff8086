#include "results/store_file.h"

#include <filesystem>
#include <utility>

#include "results/schema.h"

namespace tw::results {

std::unique_ptr<StoreFile> StoreFile::for_writing(const std::string& path) {
  Database database(path, true);
  migrate(database);
  database.execute("PRAGMA foreign_keys = ON");
  return std::make_unique<StoreFile>(std::move(database));
}

std::unique_ptr<StoreFile> StoreFile::for_reading(const std::string& path) {
  std::error_code unreadable;
  if (std::filesystem::status(path, unreadable).type() == std::filesystem::file_type::not_found) return nullptr;
  Database database(path, false);
  const int version = schema_version(database);
  if (version == 0) return nullptr;
  if (version < kSchemaVersion) {
    database = database.private_copy();
    migrate(database);
  }
  database.execute("PRAGMA query_only = ON");
  return std::make_unique<StoreFile>(std::move(database));
}

void StoreFile::write(const Change& change) {
  Request request{change};
  {
    const std::lock_guard lock(queueing_);
    queue_.push_back(&request);
  }
  const std::lock_guard lock(using_);
  if (!request.done) {
    std::unique_lock taking(queueing_);
    const std::vector<Request*> batch = std::exchange(queue_, {});
    taking.unlock();
    try {
      commit(batch);
    } catch (...) {
      for (Request* failed : batch) failed->failure = std::current_exception();
    }
    for (Request* served : batch) served->done = true;
  }
  if (request.failure) std::rethrow_exception(request.failure);
}

void StoreFile::commit(const std::vector<Request*>& batch) {
  Transaction transaction(database_);
  for (const Request* request : batch) request->change(database_);
  transaction.commit();
}

}  // namespace tw::results

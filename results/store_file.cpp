#include "results/store_file.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "results/schema.h"
#include "results/unshared_vfs.h"

namespace tw::results {

StoreFile::StoreFile(Database database, Place place, Waiting waiting)
    : database_(std::move(database)), place_(place), waiting_(std::move(waiting)) {}

std::unique_ptr<StoreFile> StoreFile::in_memory() {
  Database database = Database::in_memory();
  migrate(database);
  return std::unique_ptr<StoreFile>(new StoreFile(std::move(database), Place::Private, {}));
}

std::unique_ptr<StoreFile> StoreFile::connect(const std::string& path, bool writer, const StoreOptions& options) {
  const FileSystem found = options.file_system ? *options.file_system : file_system_of(path);
  if (writer && !found.unshared_locks.empty() && options.waiting.tell) {
    options.waiting.tell(fmt::format(
        "warning: the store {} is on {}, whose locks do not reach other machines; use it from one machine at a time",
        path, found.unshared_locks));
  }
  std::unique_ptr<StoreFile> file(
      new StoreFile(Database(path, writer, options.waiting, found.local ? nullptr : unshared_vfs()),
                    found.local ? Place::Local : Place::Network, options.waiting));
  file->writer_ = writer;
  return file;
}

std::unique_ptr<StoreFile> StoreFile::for_writing(const std::string& path, const StoreOptions& options) {
  std::unique_ptr<StoreFile> file = connect(path, true, options);
  file->with_recovery(&migrate);
  file->ours_ = true;
  file->database_.execute("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL");
  return file;
}

std::unique_ptr<StoreFile> StoreFile::for_reading(const std::string& path, const StoreOptions& options) {
  std::error_code unreadable;
  if (std::filesystem::status(path, unreadable).type() == std::filesystem::file_type::not_found) return nullptr;
  std::unique_ptr<StoreFile> file = connect(path, false, options);
  const int version = file->read(&schema_version);
  if (version == 0) return nullptr;
  file->ours_ = true;
  if (version < kSchemaVersion) file->read_only_from(file->snapshot());
  file->database_.execute("PRAGMA query_only = ON");
  return file;
}

StoreFile::~StoreFile() {
  try {
    if (!ours_ || place_ != Place::Local || !has_log(database_)) return;
    const std::string path = database_.path();
    { const Database closing = std::move(database_); }
    try_to_end_log(path);
  } catch (const std::exception&) {
    return;  // The log stays, and whoever opens the store next reads it.
  }
}

void StoreFile::read_only_from(Database copy) {
  if (schema_version(copy) > 0) migrate(copy);
  copy.execute("PRAGMA query_only = ON");
  database_ = std::move(copy);
  place_ = Place::Private;
}

/// A writer that was killed, or one on the machine that exports the store, may have left it with a log or a journal
/// that this connection cannot use.
void StoreFile::with_recovery(const Work& work) {
  try {
    try {
      return work(database_);
    } catch (const StoreInaccessible&) {
      if (place_ != Place::Network) throw;
    }
    end_log_remotely(database_.path(), waiting_);
    return work(database_);
  } catch (const StoreInaccessible&) {
    std::optional<Database> copy =
        writer_ || place_ == Place::Private ? std::nullopt : recovered_copy(database_.path());
    if (!copy) throw;
    read_only_from(std::move(*copy));
  }
  work(database_);
}

Database StoreFile::snapshot() {
  const std::lock_guard lock(using_);
  std::optional<Database> copy;
  with_recovery([&](const Database& database) { copy = database.private_copy(database.path()); });
  return std::move(copy).value();
}

void StoreFile::write(const Work& change) {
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
  const int64_t before = database_.changes();
  with_recovery([&](const Database& database) {
    Transaction transaction(database);
    for (const Request* request : batch) request->change(database);
    transaction.commit();
  });
  // A run that reuses every trial starts no log, and so leaves the file as it was.
  if (place_ == Place::Local && database_.changes() != before) log_.after_commit(database_);
}

}  // namespace tw::results

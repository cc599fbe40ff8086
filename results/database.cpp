#include "results/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>

namespace tw::results {
namespace {

constexpr const char* kUseAnother = "name another store with --db";

int on_busy(void* wait, int tries) {
  if (tries == 0) static_cast<LockWait*>(wait)->restart();
  return static_cast<LockWait*>(wait)->pause() ? 1 : 0;
}

StoreInaccessible no_room(const std::string& path, std::string_view cause) {
  return {fmt::format("cannot write the store {}: {}", path, cause),
          "it keeps all that was committed; make room, and run the same command again"};
}

}  // namespace

// SQLite gives a meaning to "file:...", ":memory:" and the empty name, but none to a name that starts "./".
Database::Database(const std::string& path, bool create, const Waiting& waiting, const char* vfs)
    : Database(path.starts_with('/') ? path : "./" + path, create, waiting, vfs, path) {}

Database Database::in_memory() { return {":memory:", true, {}, nullptr, "in memory"}; }

Database::Database(const std::string& file, bool create, const Waiting& waiting, const char* vfs, std::string path)
    : path_(std::move(path)), wait_(std::make_unique<LockWait>(waiting, path_)), handle_(nullptr, &sqlite3_close_v2) {
  // A reader opens for writing too, where it may: only then can it recover what a writer left when it was killed.
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &opened, flags, vfs);
  handle_.reset(opened);
  check(code);
  check(sqlite3_busy_handler(opened, &on_busy, wait_.get()));
}

Database Database::private_copy(const std::string& name) const {
  Database copy("", true, {}, nullptr, name);
  const Transaction snapshot(*this, Transaction::Kind::Read);
  execute("SELECT count(*) FROM sqlite_master");  // Takes the lock, so that what fails below is the copy.
  sqlite3_backup* backup = sqlite3_backup_init(copy.handle(), "main", handle(), "main");
  if (backup == nullptr) copy.check(sqlite3_errcode(copy.handle()));
  const int code = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (code == SQLITE_DONE) return copy;
  throw StoreError(fmt::format("cannot make a temporary copy of the store {}: {}", name, sqlite3_errstr(code)),
                   "set TMPDIR to a folder with room for it");
}

void Database::execute(const std::string& sql) const {
  check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

int64_t Database::changes() const { return sqlite3_total_changes(handle()); }

int64_t Database::last_id() const { return sqlite3_last_insert_rowid(handle()); }

void Database::check(int code) const {
  switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return;
    case SQLITE_NOTADB: throw foreign();
    case SQLITE_ERROR:  // A table or column is missing.
    case SQLITE_CORRUPT: throw damaged(sqlite3_errmsg(handle()));
    case SQLITE_READONLY:
      if (sqlite3_extended_errcode(handle()) == SQLITE_READONLY_DBMOVED) {
        throw StoreError(fmt::format("the store {} was moved or removed while it was in use", path_), {});
      }
      throw StoreInaccessible(fmt::format("the store {} is read-only", path_),
                              fmt::format("make it and its folder writable, or {}", kUseAnother));
    case SQLITE_BUSY: wait_->give_up();
    case SQLITE_FULL: throw no_room(path_, "the disk is full");
    case SQLITE_IOERR: throw_io_error();
    case SQLITE_CANTOPEN:
      throw StoreInaccessible(fmt::format("cannot open the store {}: {}", path_,
                                          std::generic_category().message(sqlite3_system_errno(handle()))),
                              kUseAnother);
    default: throw StoreError(fmt::format("cannot use the store {}: {}", path_, sqlite3_errmsg(handle())), {});
  }
}

void Database::throw_io_error() const {
  int number = sqlite3_system_errno(handle());
  if (number == 0) number = errno;  // SQLite notes none for a commit that fails.
  const std::string cause = std::generic_category().message(number);
  if (number == ENOSPC) throw no_room(path_, "the disk is full");
  if (number == EDQUOT || number == EFBIG) throw no_room(path_, cause);
  const int code = sqlite3_extended_errcode(handle());
  if (code == SQLITE_IOERR_LOCK || code == SQLITE_IOERR_RDLOCK) {
    throw StoreInaccessible(fmt::format("cannot lock the store {}: {}", path_, cause),
                            "keep it on a file system with locks, and copy it or tune merge it from there");
  }
  throw StoreInaccessible(fmt::format("cannot read or write the store {}: {}", path_, cause), {});
}

StoreError Database::foreign() const { return {fmt::format("{} is not a Tilewright store", path_), kUseAnother}; }

StoreError Database::damaged(std::string_view detail) const {
  return {fmt::format("the store {} is damaged: {}", path_, detail),
          fmt::format("the sqlite3 program's .recover may save its trials; or {}", kUseAnother)};
}

Statement::Statement(const char* sql, const Database& database) : database_(database) {
  auto idle = database.idle_.find(std::string_view(sql));
  if (idle == database.idle_.end()) {
    sqlite3_stmt* prepared = nullptr;
    database.check(sqlite3_prepare_v2(database.handle(), sql, -1, &prepared, nullptr));
    idle = database.idle_.emplace(sql, Database::Prepared(prepared, &sqlite3_finalize));
  }
  prepared_ = database.idle_.extract(idle);
}

Statement::~Statement() {
  if (prepared_.empty()) return;
  sqlite3_reset(handle());
  database_.idle_.insert(std::move(prepared_));
}

void Statement::bind(int index, int64_t value) { database_.check(sqlite3_bind_int64(handle(), index, value)); }

void Statement::bind(int index, std::string_view value) {
  const char* bytes = value.empty() ? "" : value.data();  // A null pointer would bind NULL.
  database_.check(sqlite3_bind_text64(handle(), index, bytes, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int index, const std::optional<double>& value) {
  database_.check(value ? sqlite3_bind_double(handle(), index, *value) : sqlite3_bind_null(handle(), index));
}

bool Statement::step() {
  const int code = sqlite3_step(handle());
  database_.check(code);
  return code == SQLITE_ROW;
}

int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle(), column); }

std::optional<double> Statement::real(int column) const {
  if (sqlite3_column_type(handle(), column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(handle(), column);
}

std::string Statement::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(handle(), column));
  return bytes ? std::string(bytes, sqlite3_column_bytes(handle(), column)) : std::string();
}

std::optional<int64_t> first_integer(Statement query) {
  return query.step() ? std::optional(query.integer(0)) : std::nullopt;
}

Transaction::Transaction(const Database& database, Kind kind) : database_(database) {
  Statement(database, kind == Kind::Write ? "BEGIN IMMEDIATE" : "BEGIN").step();
}

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.handle()) == 0) {
    sqlite3_exec(database_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() { database_.execute("COMMIT"); }

}  // namespace tw::results

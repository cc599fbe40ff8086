#include "results/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <system_error>

namespace tw::results {
namespace {

constexpr int kBusyTimeoutMs = 60'000;
constexpr const char* kUseAnother = "name another store with --db";

}  // namespace

// SQLite gives a meaning to "file:...", ":memory:" and the empty name, but none to a name that starts "./".
Database::Database(const std::string& path, bool create)
    : Database(path.starts_with('/') ? path : "./" + path, create, path) {}

Database Database::in_memory() { return {":memory:", true, "in memory"}; }

Database::Database(const std::string& file, bool create, std::string path)
    : path_(std::move(path)), handle_(nullptr, &sqlite3_close) {
  // A reader opens for writing too, where it may: only then can it roll back the journal of a writer that was killed.
  const int flags = SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &opened, flags, nullptr);
  handle_.reset(opened);
  check(code);
  check(sqlite3_busy_timeout(opened, kBusyTimeoutMs));
}

void Database::execute(const std::string& sql) const {
  check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::check(int code) const {
  switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return;
    case SQLITE_NOTADB: throw foreign();
    case SQLITE_ERROR:  // A table or column is missing.
    case SQLITE_CORRUPT: throw damaged(sqlite3_errmsg(handle()));
    case SQLITE_READONLY:
      throw StoreError(fmt::format("the store {} is read-only", path_),
                       fmt::format("make it and its folder writable, or {}", kUseAnother));
    case SQLITE_BUSY:
      throw StoreError(fmt::format("the store {} has been locked for {} s", path_, kBusyTimeoutMs / 1000),
                       "another program has a transaction open on it");
    case SQLITE_CANTOPEN:
      throw StoreError(fmt::format("cannot open the store {}: {}", path_,
                                   std::generic_category().message(sqlite3_system_errno(handle()))),
                       kUseAnother);
    default: throw StoreError(fmt::format("cannot use the store {}: {}", path_, sqlite3_errmsg(handle())), {});
  }
}

StoreError Database::foreign() const { return {fmt::format("{} is not a Tilewright store", path_), kUseAnother}; }

StoreError Database::damaged(std::string_view detail) const {
  return {fmt::format("the store {} is damaged: {}", path_, detail),
          fmt::format("the sqlite3 program's .recover may save its trials; or {}", kUseAnother)};
}

Statement::Statement(const char* sql, const Database& database)
    : database_(database), handle_(nullptr, &sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  database.check(sqlite3_prepare_v2(database.handle(), sql, -1, &prepared, nullptr));
  handle_.reset(prepared);
}

void Statement::bind(int index, int64_t value) { database_.check(sqlite3_bind_int64(handle_.get(), index, value)); }

void Statement::bind(int index, std::string_view value) {
  const char* bytes = value.empty() ? "" : value.data();  // A null pointer would bind NULL.
  database_.check(sqlite3_bind_text64(handle_.get(), index, bytes, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int index, const std::optional<double>& value) {
  database_.check(value ? sqlite3_bind_double(handle_.get(), index, *value) : sqlite3_bind_null(handle_.get(), index));
}

bool Statement::step() {
  const int code = sqlite3_step(handle_.get());
  database_.check(code);
  return code == SQLITE_ROW;
}

int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }

std::optional<double> Statement::real(int column) const {
  if (sqlite3_column_type(handle_.get(), column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(handle_.get(), column);
}

std::string Statement::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  return bytes ? std::string(bytes, sqlite3_column_bytes(handle_.get(), column)) : std::string();
}

Transaction::Transaction(const Database& database) : database_(database) { database.execute("BEGIN IMMEDIATE"); }

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.handle()) == 0) {
    sqlite3_exec(database_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() { database_.execute("COMMIT"); }

}  // namespace tw::results

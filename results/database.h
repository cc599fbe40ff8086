#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "results/lock_wait.h"
#include "results/store_error.h"

struct sqlite3;
struct sqlite3_stmt;

// SQLite's connections, statements and transactions as RAII types.
namespace tw::results {

/// A connection, for one thread at a time.
class Database {
 public:
  /// `path` is always a file's name, never a URI or ":memory:".
  Database(const std::string& path, bool create) : Database(path, create, {}, nullptr) {}
  /// A null `vfs` is SQLite's usual one.
  Database(const std::string& path, bool create, const Waiting& waiting, const char* vfs);
  /// A database that is gone with this object.
  static Database in_memory();

  /// A copy that is gone with the object, and that messages call `name`.
  Database private_copy(const std::string& name) const;

  const std::string& path() const { return path_; }
  sqlite3* handle() const { return handle_.get(); }

  /// Runs statements that take no values and give none.
  void execute(const std::string& sql) const;

  /// How many rows this connection has written.
  int64_t changes() const;
  /// Of the row that was added last.
  int64_t last_id() const;

  /// Throws the StoreError for an SQLite result code, unless it means success.
  void check(int code) const;
  StoreError foreign() const;
  StoreError damaged(std::string_view detail) const;

 private:
  friend class Statement;
  using Prepared = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  using Idle = std::multimap<std::string, Prepared, std::less<>>;

  Database(const std::string& file, bool create, const Waiting& waiting, const char* vfs, std::string path);
  [[noreturn]] void throw_io_error() const;

  std::string path_;
  std::unique_ptr<LockWait> wait_;  ///< SQLite holds its address.
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  mutable Idle idle_;  ///< By their text. Preparing a statement costs more than running it.
};

class Statement {
 public:
  /// Binds `values` to the parameters in order. Values reach SQLite in no other way.
  template <typename... Values>
  Statement(const Database& database, const char* sql, const Values&... values) : Statement(sql, database) {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
  }

  Statement(Statement&&) = default;
  ~Statement();

  /// Runs on to the next row; false when there is none.
  bool step();

  int64_t integer(int column) const;
  /// Nothing for NULL.
  std::optional<double> real(int column) const;
  std::string text(int column) const;

 private:
  Statement(const char* sql, const Database& database);
  void bind(int index, int64_t value);
  void bind(int index, std::string_view value);
  void bind(int index, const std::optional<double>& value);
  sqlite3_stmt* handle() const { return prepared_.mapped().get(); }

  const Database& database_;
  Database::Idle::node_type prepared_;
};

/// The first column of the first row, if there is a row.
std::optional<int64_t> first_integer(Statement query);

/// One that writes holds the write lock from the start, so that it waits for other writers and cannot deadlock with
/// them. One that reads sees one state of the file. It rolls back unless it was committed.
class Transaction {
 public:
  enum class Kind { Read, Write };

  explicit Transaction(const Database& database, Kind kind = Kind::Write);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit();

 private:
  const Database& database_;
};

}  // namespace tw::results

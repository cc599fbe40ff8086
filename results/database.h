#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

// SQLite's connections, statements and transactions as RAII types.
namespace tw::results {

/// The store cannot be used. `what()` names the file and the cause.
class StoreError : public std::runtime_error {
 public:
  StoreError(const std::string& cause, std::string hint) : std::runtime_error(cause), hint_(std::move(hint)) {}

  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

/// A connection, for one thread at a time. It waits a minute for other processes' locks.
class Database {
 public:
  /// `path` is always a file's name, never a URI or ":memory:".
  Database(const std::string& path, bool create);
  /// A database that is gone with this object.
  static Database in_memory();

  /// A copy that is gone with the object, and that messages call by this one's name.
  Database private_copy() const;

  const std::string& path() const { return path_; }
  sqlite3* handle() const { return handle_.get(); }

  /// Runs statements that take no values and give none.
  void execute(const std::string& sql) const;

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

  Database(const std::string& file, bool create, std::string path);

  std::string path_;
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

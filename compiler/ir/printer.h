#pragma once

#include <string>

#include "compiler/ir/names.h"
#include "compiler/ir/stmt.h"

namespace tw::ir {

/// A module as text.
struct Listing {
  std::string text;
  std::vector<int> lines;  ///< From 1: where each function, and each statement but a Seq, starts. They are in order.
};

/// Writes the core dialect as indented text, for people to read.
class Printer {
 public:
  virtual ~Printer() = default;

  std::string text(const Expr& expr) const;
  std::string text(const Stmt& stmt);
  std::string text(const Module& module) { return listing(module).text; }
  Listing listing(const Module& module);

 protected:
  virtual void print(const Stmt& stmt);

  /// Prints a body, and notes the line of each of its statements.
  void print_body(const Stmt& body);
  void line(const std::string& content);
  /// Prints `header` and then `body`, indented, and closes the scope that the caller opened for the header's names.
  void close_with(const std::string& header, const Stmt& body);
  std::string declare(const Expr& var) { return names.declare(var.get(), var->name); }
  std::string declare(const Buffer& buffer);
  std::string name(const Buffer& buffer) const { return names.name_of(buffer.get(), buffer->name); }
  std::string list(const std::vector<Expr>& exprs) const;

  NameTable names;
  int depth = 0;

 private:
  void print_loop(const For& loop);
  void print_launch(const Launch& launch);
  void print_nested(const std::string& header, const Stmt& body);

  std::string out_;
  int next_line_ = 1;
  std::vector<int> lines_;
};

}  // namespace tw::ir

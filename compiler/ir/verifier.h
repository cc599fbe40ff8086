#pragma once

#include <unordered_set>

#include "compiler/ir/stmt.h"

namespace tw::ir {

/// Checks what every pass may rely on: each node has a span, each variable and buffer is bound once and used in its
/// scope, and accesses have the rank and type of their buffer. A fault is ours, so it throws std::logic_error.
class Verifier : public Visitor {
 public:
  void verify(const Module& module);

  void visit(const Expr& expr) override;
  void visit(const Stmt& stmt) override;
  void visit_buffer(const Buffer& buffer) override;
  void define(const Expr& var) override { bind(var.get(), var->name); }
  void define_buffer(const Buffer& buffer) override { bind(buffer.get(), buffer->name); }

 protected:
  void require(bool holds, std::string_view fault, std::string_view subject) const;

 private:
  void bind(const void* node, const std::string& name);
  void visit_in_scope(const Stmt& stmt, bool parts_only);

  std::unordered_set<const void*> ever_bound_;
  std::vector<const void*> in_scope_;
  Span span_;  ///< Of the statement at hand.
};

}  // namespace tw::ir

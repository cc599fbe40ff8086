#pragma once

#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/stmt.h"

namespace tw::ir {

/// IR that breaks a rule. Unless it came from a user's file, the fault is ours.
class InvalidIr : public std::logic_error {
 public:
  InvalidIr(Span span, std::string cause);

  /// Of the node at fault, or of the nearest around it that has one.
  const Span& span() const { return span_; }
  const std::string& cause() const { return cause_; }

 private:
  Span span_;
  std::string cause_;
};

/// The common checks, on which every pass may rely: each node has a span, each variable and buffer is bound once and
/// used in its scope, operations and accesses have the types and ranks that they need, and each Invoke matches a
/// private function. Throws InvalidIr.
class Verifier : public Visitor {
 public:
  void verify(const Module& module);

  void visit(const Expr& expr) override;
  void visit(const Stmt& stmt) override;
  void visit_buffer(const Buffer& buffer) override;
  void define(const Expr& var) override;
  void define_buffer(const Buffer& buffer) override;

 protected:
  /// The rules of one statement, apart from its parts. A dialect adds those of its own statements.
  virtual void check(const Stmt& stmt);

  void require(bool holds, std::string_view fault, std::string_view subject) const;
  /// Makes this the place of the faults that follow, if it is one.
  void move_to(const Span& span);

 private:
  void bind(const void* node, const std::string& name);
  void visit_in_scope(const Stmt& stmt, bool parts_only);
  void check_function(const Function& function);
  void check_access(const Buffer& buffer, const std::vector<Expr>& indices, Type type) const;
  void check_invoke(const Invoke& invoke) const;

  std::unordered_map<std::string_view, const Function*> later_functions_;
  std::unordered_map<const void*, bool> in_scope_;  ///< Of all that the function has bound so far.
  std::vector<const void*> open_;                   ///< What is in scope, innermost last.
  Span span_;
};

/// The execution checks, on functions that pass the common ones: device code stands in just one launch, whose grid is
/// static and whose buffers are its own, each Jump has a loop, and each Invoke stands where its callee can run.
/// Throws InvalidIr.
void verify_execution(const Module& module, bool (*applies_to)(const Function&));

/// The common checks on every function, and the execution checks on those of the core dialect.
void verify(const Module& module, Verifier&& verifier = {});

}  // namespace tw::ir

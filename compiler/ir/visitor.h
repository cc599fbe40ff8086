#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/expr.h"

namespace tw::ir {

class Stmt;

/// Walks IR. A pass overrides `visit`, handles what it cares for and calls the base class for the rest.
class Visitor {
 public:
  virtual ~Visitor() = default;
  virtual void visit(const Expr& expr);
  virtual void visit(const Stmt& stmt);
  /// Each mention of a buffer.
  virtual void visit_buffer(const Buffer& /*buffer*/) {}
  /// Each variable and buffer, where it is bound.
  virtual void define(const Expr& /*var*/) {}
  virtual void define_buffer(const Buffer& /*buffer*/) {}
};

/// Rebuilds IR, sharing what did not change.
class Mutator {
 public:
  virtual ~Mutator() = default;
  virtual Expr mutate(const Expr& expr);
  virtual Stmt mutate(const Stmt& stmt);
  virtual Buffer mutate_buffer(const Buffer& buffer) { return buffer; }
  virtual Expr define(const Expr& var) { return var; }
  virtual Buffer define_buffer(const Buffer& buffer) { return mutate_buffer(buffer); }

  std::vector<Expr> mutate_all(const std::vector<Expr>& exprs);
};

/// What a node's `parts` is called with when it is walked.
struct PartReader {
  Visitor& visitor;

  void operator()(const Expr& expr) const { visitor.visit(expr); }
  void operator()(const Stmt& stmt) const { visitor.visit(stmt); }
  void operator()(const Buffer& buffer) const { visitor.visit_buffer(buffer); }
  void define(const Expr& var) const { visitor.define(var); }
  void define(const Buffer& buffer) const { visitor.define_buffer(buffer); }
  template <class Part>
  void operator()(const std::vector<Part>& parts) const {
    for (const Part& part : parts) (*this)(part);
  }
  template <class Part>
  void operator()(const Part& part) const {
    Part::parts(part, *this);
  }
};

/// What a node's `parts` is called with when a copy of it is rebuilt.
struct PartWriter {
  Mutator& mutator;
  bool changed = false;

  void operator()(Expr& expr) { replace(expr, mutator.mutate(expr)); }
  void operator()(Stmt& stmt);
  void operator()(Buffer& buffer) { replace(buffer, mutator.mutate_buffer(buffer)); }
  void define(Expr& var) { replace(var, mutator.define(var)); }
  void define(Buffer& buffer) { replace(buffer, mutator.define_buffer(buffer)); }
  template <class Part>
  void operator()(std::vector<Part>& parts) {
    for (Part& part : parts) (*this)(part);
  }
  template <class Part>
  void operator()(Part& part) {
    Part::parts(part, *this);
  }

  template <class Part>
  void replace(Part& part, Part replacement) {
    changed = changed || part != replacement;
    part = std::move(replacement);
  }
};

/// A statement of any dialect is a plain struct with a stable name, `kind`, and a function `parts` that hands its
/// expressions, statements and buffers to a callable, in the order in which they take effect.
template <class Node>
concept StmtKind = std::same_as<decltype(Node::kind), const std::string_view>;

/// An immutable statement with its span. `==` compares identity.
class Stmt {
 public:
  /// The statement that does nothing.
  Stmt() = default;
  template <StmtKind Node>
  Stmt(Node node, Span span) : holder_(std::make_shared<const Typed<Node>>(std::move(node), std::move(span))) {}

  /// The node, if the statement is of that kind.
  template <StmtKind Node>
  const Node* as() const {
    return holder_ && holder_->kind == &Node::kind ? &static_cast<const Typed<Node>&>(*holder_).node : nullptr;
  }
  std::string_view kind() const { return holder_ ? *holder_->kind : "Nothing"; }
  /// The statement must not be empty.
  const Span& span() const { return holder_->span; }
  /// The same statement with another span. It must not be empty.
  Stmt at(Span span) const { return holder_->at(std::move(span)); }
  explicit operator bool() const { return holder_ != nullptr; }
  bool operator==(const Stmt&) const = default;

  void visit_parts(Visitor& visitor) const {
    if (holder_) holder_->visit_parts(visitor);
  }
  Stmt mutate_parts(Mutator& mutator) const { return holder_ ? holder_->mutate_parts(*this, mutator) : *this; }

 private:
  struct Holder {
    Holder(const std::string_view* kind, Span span) : kind(kind), span(std::move(span)) {}
    virtual ~Holder() = default;
    virtual void visit_parts(Visitor& visitor) const = 0;
    virtual Stmt mutate_parts(const Stmt& self, Mutator& mutator) const = 0;
    virtual Stmt at(Span other) const = 0;

    const std::string_view* kind;
    Span span;
  };

  template <class Node>
  struct Typed final : Holder {
    Typed(Node node, Span span) : Holder(&Node::kind, std::move(span)), node(std::move(node)) {}
    void visit_parts(Visitor& visitor) const override { PartReader{visitor}(node); }
    Stmt mutate_parts(const Stmt& self, Mutator& mutator) const override {
      Node copy = node;
      PartWriter writer{mutator};
      writer(copy);
      return writer.changed ? Stmt(std::move(copy), span) : self;
    }
    Stmt at(Span other) const override { return {node, std::move(other)}; }

    Node node;
  };

  std::shared_ptr<const Holder> holder_;
};

}  // namespace tw::ir

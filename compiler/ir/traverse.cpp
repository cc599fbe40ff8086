#include "compiler/ir/traverse.h"

#include <algorithm>
#include "compiler/ir/calls.h"

namespace tw::ir {
namespace {

struct StmtWalker : Visitor {
  explicit StmtWalker(const std::function<void(const Stmt&)>& action) : action(action) {}
  void visit(const Expr& /*expr*/) override {}
  void visit(const Stmt& stmt) override {
    if (stmt) action(stmt);
    Visitor::visit(stmt);
  }
  const std::function<void(const Stmt&)>& action;
};

struct ExprWalker : Visitor {
  explicit ExprWalker(const std::function<void(const Expr&)>& action) : action(action) {}
  using Visitor::visit;
  void visit(const Expr& expr) override {
    action(expr);
    Visitor::visit(expr);
  }
  const std::function<void(const Expr&)>& action;
};

struct BindingFinder : Visitor {
  explicit BindingFinder(const Expr& user) : user(user) {}
  using Visitor::visit;
  void visit(const Expr& /*expr*/) override {}
  void define(const Expr& var) override { found = found || uses(user, var); }
  const Expr& user;
  bool found = false;
};

/// Looks through the statements that are not loops.
struct JumpFinder : Visitor {
  void visit(const Expr& /*expr*/) override {}
  void visit(const Stmt& stmt) override {
    if (stmt.as<Jump>()) found = true;
    if (stmt.as<Seq>() || stmt.as<If>() || stmt.as<Marked>()) Visitor::visit(stmt);
  }
  bool found = false;
};

struct StmtRewriter : Mutator {
  explicit StmtRewriter(const std::function<Stmt(const Stmt&)>& rule) : rule(rule) {}
  Expr mutate(const Expr& expr) override { return expr; }
  Stmt mutate(const Stmt& stmt) override {
    const Stmt inner = Mutator::mutate(stmt);
    // A sequence that shrank to one statement is that statement, which the rule has seen.
    return !inner || (stmt.as<Seq>() && !inner.as<Seq>()) ? inner : rule(inner);
  }
  const std::function<Stmt(const Stmt&)>& rule;
};

struct ExprRewriter : Mutator {
  explicit ExprRewriter(const std::function<Expr(const Expr&)>& rule) : rule(rule) {}
  using Mutator::mutate;
  Expr mutate(const Expr& expr) override { return rule(Mutator::mutate(expr)); }
  const std::function<Expr(const Expr&)>& rule;
};

struct Substituter : Mutator {
  explicit Substituter(const Substitution& values) : values(values) {}
  using Mutator::mutate;
  Expr mutate(const Expr& expr) override {
    if (expr->op != Op::Var) return Mutator::mutate(expr);
    const auto found = values.find(expr.get());
    return found == values.end() ? expr : cast(expr->type, found->second);
  }
  const Substitution& values;
};

struct Duplicator : Substituter {
  explicit Duplicator(Substitution& values) : Substituter(values), renamed(values) {}
  Expr define(const Expr& var) override { return renamed[var.get()] = variable(var->name, var->type, var->span); }
  Buffer define_buffer(const Buffer& buffer) override {
    return buffers[buffer] = std::make_shared<const BufferNode>(*buffer);
  }
  Buffer mutate_buffer(const Buffer& buffer) override {
    const auto found = buffers.find(buffer);
    return found == buffers.end() ? buffer : found->second;
  }
  Substitution& renamed;
  std::unordered_map<Buffer, Buffer> buffers;
};

struct BufferReplacer : Mutator {
  explicit BufferReplacer(const std::unordered_map<Buffer, Buffer>& replacements) : replacements(replacements) {}
  Buffer mutate_buffer(const Buffer& buffer) override {
    const auto found = replacements.find(buffer);
    return found == replacements.end() ? buffer : found->second;
  }
  const std::unordered_map<Buffer, Buffer>& replacements;
};

struct AccessRewriter : Mutator {
  explicit AccessRewriter(const std::function<Access(Access)>& rule) : rule(rule) {}
  Expr mutate(const Expr& expr) override {
    if (!expr->buffer) return Mutator::mutate(expr);
    auto [buffer, indices] = rule({expr->buffer, mutate_all(expr->args)});
    if (expr->op == Op::Address) return address(std::move(buffer), std::move(indices), expr->span);
    return load(std::move(buffer), std::move(indices), expr->span, expr->type.lanes / expr->buffer->type.lanes);
  }
  Stmt mutate(const Stmt& stmt) override {
    if (const auto* store = stmt.as<Store>()) {
      auto [buffer, indices] = rule({store->buffer, mutate_all(store->indices)});
      return {Store{std::move(buffer), std::move(indices), mutate(store->value)}, stmt.span()};
    }
    if (const auto* allocate = stmt.as<Allocate>()) {
      return {Allocate{rule({allocate->buffer, {}}).buffer, allocate->offset}, stmt.span()};
    }
    return Mutator::mutate(stmt);
  }
  const std::function<Access(Access)>& rule;
};

}  // namespace

void for_each_stmt(const Stmt& stmt, const std::function<void(const Stmt&)>& action) { StmtWalker(action).visit(stmt); }

void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& action) { ExprWalker(action).visit(stmt); }

bool contains(const Expr& expr, const std::function<bool(const Expr&)>& test) {
  return test(expr) || std::ranges::any_of(expr->args, [&](const Expr& arg) { return contains(arg, test); });
}

bool uses(const Expr& expr, const Expr& var) {
  return contains(expr, [&](const Expr& part) { return part == var; });
}

bool reads_memory(const Expr& expr) {
  return contains(expr, [](const Expr& part) { return part->op == Op::Load || is_atomic(part); });
}

bool uses_variable_of(const Expr& expr, const Stmt& stmt) {
  BindingFinder finder(expr);
  finder.visit(stmt);
  return finder.found;
}

bool jumps_out(const Stmt& body) {
  JumpFinder finder;
  finder.visit(body);
  return finder.found;
}

bool is_core(const Stmt& stmt) {
  bool core = true;
  for_each_stmt(stmt, [&](const Stmt& part) { core = core && part.kind().find('.') == std::string_view::npos; });
  return core;
}

Stmt rewrite_stmts(const Stmt& stmt, const std::function<Stmt(const Stmt&)>& rule) {
  return StmtRewriter(rule).mutate(stmt);
}

Expr rewrite_exprs(const Expr& expr, const std::function<Expr(const Expr&)>& rule) {
  return ExprRewriter(rule).mutate(expr);
}

Stmt rewrite_exprs(const Stmt& stmt, const std::function<Expr(const Expr&)>& rule) {
  return ExprRewriter(rule).mutate(stmt);
}

Expr substitute(const Expr& expr, const Substitution& values) { return Substituter(values).mutate(expr); }

Stmt substitute(const Stmt& stmt, const Substitution& values) { return Substituter(values).mutate(stmt); }

Stmt duplicate(const Stmt& stmt, Substitution values) { return Duplicator(values).mutate(stmt); }

Stmt replace_buffers(const Stmt& stmt, const std::unordered_map<Buffer, Buffer>& replacements) {
  return BufferReplacer(replacements).mutate(stmt);
}

void for_each_access(const Stmt& stmt, const std::function<void(const Access&, bool)>& action) {
  for_each_stmt(stmt, [&](const Stmt& part) {
    if (const auto* store = part.as<Store>()) action({store->buffer, store->indices}, true);
  });
  for_each_expr(stmt, [&](const Expr& part) {
    if (part->buffer) action({part->buffer, part->args}, false);
  });
}

Stmt rewrite_accesses(const Stmt& stmt, const std::function<Access(Access)>& rule) {
  return AccessRewriter(rule).mutate(stmt);
}

}  // namespace tw::ir

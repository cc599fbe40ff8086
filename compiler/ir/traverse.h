#pragma once

#include <functional>
#include <unordered_map>

#include "compiler/ir/stmt.h"

// Walks and rewrites that are too small to need a class. They work on every dialect.
namespace tw::ir {

/// Calls `action` on every statement, outer ones first.
void for_each_stmt(const Stmt& stmt, const std::function<void(const Stmt&)>& action);

/// Calls `action` on every expression, outer ones first.
void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& action);

/// Whether `test` holds for the expression or a part of it.
bool contains(const Expr& expr, const std::function<bool(const Expr&)>& test);
bool uses(const Expr& expr, const Expr& var);
bool reads_memory(const Expr& expr);

/// Whether `expr` uses a variable that is bound inside `stmt`.
bool uses_variable_of(const Expr& expr, const Stmt& stmt);

/// Whether a `break` or `continue` in this loop body belongs to the loop itself.
bool jumps_out(const Stmt& body);

/// Whether all statements in it are of the core dialect. The kinds of another dialect have a dot in their names.
bool is_core(const Stmt& stmt);

/// Replaces every statement by what `rule` returns for it, inner ones first.
Stmt rewrite_stmts(const Stmt& stmt, const std::function<Stmt(const Stmt&)>& rule);

/// Replaces every expression by what `rule` returns for it, inner ones first.
Expr rewrite_exprs(const Expr& expr, const std::function<Expr(const Expr&)>& rule);
Stmt rewrite_exprs(const Stmt& stmt, const std::function<Expr(const Expr&)>& rule);

/// Values for variables. Each is cast to its variable's type.
using Substitution = std::unordered_map<const ExprNode*, Expr>;
Expr substitute(const Expr& expr, const Substitution& values);
Stmt substitute(const Stmt& stmt, const Substitution& values);

/// Like `substitute`, and gives what `stmt` binds new variables and buffers, so that the copy can stand beside it.
Stmt duplicate(const Stmt& stmt, Substitution values = {});

/// `stmt` with other buffers, which it allocates and uses in place of the keys.
Stmt replace_buffers(const Stmt& stmt, const std::unordered_map<Buffer, Buffer>& replacements);

/// A buffer and indices into it.
struct Access {
  Buffer buffer;
  std::vector<Expr> indices;
};

/// Calls `action` with the place of every load, address and store, and whether it is a store.
void for_each_access(const Stmt& stmt, const std::function<void(const Access&, bool stores)>& action);

/// Replaces the place of every load, address and store by what `rule` returns for it. The element type must stay.
/// An Allocate is handed to `rule` with no indices.
Stmt rewrite_accesses(const Stmt& stmt, const std::function<Access(Access)>& rule);

}  // namespace tw::ir

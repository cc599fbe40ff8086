#include "compiler/ir/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "compiler/ir/printer.h"

namespace tw::ir {
namespace {

bool fits(const std::vector<Expr>& indices, const Buffer& buffer) {
  return indices.size() == 1 || indices.size() == buffer->shape.size();
}

}  // namespace

void Verifier::verify(const Module& module) {
  for (const Function& function : module.functions) {
    ever_bound_.clear();
    in_scope_.clear();
    for (const Buffer& param : function.params) define_buffer(param);
    visit(function.body);
  }
}

void Verifier::require(bool holds, std::string_view fault, std::string_view subject) const {
  if (!holds)
    throw std::logic_error(fmt::format("invalid IR at line {}: {}: {}", span_ ? span_->line : 0, fault, subject));
}

void Verifier::bind(const void* node, const std::string& name) {
  require(ever_bound_.insert(node).second, "bound twice", name);
  in_scope_.push_back(node);
}

void Verifier::visit_buffer(const Buffer& buffer) {
  require(std::ranges::count(in_scope_, buffer.get()) > 0, "buffer out of scope", buffer->name);
}

void Verifier::visit(const Expr& expr) {
  if (!expr->span) require(false, "no span", Printer().text(expr));
  if (expr->op == Op::Var) require(std::ranges::count(in_scope_, expr.get()) > 0, "variable out of scope", expr->name);
  if (expr->buffer) require(fits(expr->args, expr->buffer), "wrong rank", expr->buffer->name);
  Visitor::visit(expr);
}

void Verifier::visit_in_scope(const Stmt& stmt, bool parts_only) {
  const size_t outer = in_scope_.size();
  parts_only ? Visitor::visit(stmt) : visit(stmt);
  in_scope_.resize(outer);
}

void Verifier::visit(const Stmt& stmt) {
  if (!stmt) return;
  require(stmt.span() != nullptr, "no span", stmt.kind());
  span_ = stmt.span();
  if (const auto* store = stmt.as<Store>()) {
    require(fits(store->indices, store->buffer), "wrong rank", store->buffer->name);
    require(store->value->type.element() == store->buffer->type.element(), "wrong type", store->buffer->name);
  }
  if (const auto* let = stmt.as<Let>()) require(let->var->type == let->value->type, "wrong type", let->var->name);

  if (const auto* branch = stmt.as<If>()) {
    require(branch->condition->type == kBool, "wrong type", "condition");
    visit(branch->condition);
    visit_in_scope(branch->then, false);
    visit_in_scope(branch->otherwise, false);
  } else if (stmt.as<Seq>() || stmt.as<Let>() || stmt.as<Allocate>()) {
    Visitor::visit(stmt);
  } else {
    visit_in_scope(stmt, true);
  }
}

}  // namespace tw::ir

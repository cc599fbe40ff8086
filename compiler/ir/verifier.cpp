#include "compiler/ir/verifier.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/printer.h"
#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"

namespace tw::ir {
namespace {

bool is_scalar_integer(const Expr& expr) { return expr->type.is_integer() && !expr->type.is_vector(); }

bool has_operand_count(const ExprNode& node) {
  switch (node.op) {
    case Op::Int:
    case Op::Float:
    case Op::Var: return node.args.empty();
    case Op::Cast:
    case Op::Neg:
    case Op::Not:
    case Op::BitNot:
    case Op::Broadcast:
    case Op::Extract: return node.args.size() == 1;
    case Op::Select: return node.args.size() == 3;
    case Op::Pack: return node.args.size() == node.type.lanes;
    case Op::Load:
    case Op::Address: return node.buffer != nullptr;
    case Op::Call: return true;
    default: return node.args.size() == 2;
  }
}

bool is_well_typed(const ExprNode& node) {
  const Type type = node.type;
  const auto operands_are = [&](Type wanted) {
    return std::ranges::all_of(node.args, [&](const Expr& arg) { return arg->type == wanted; });
  };
  if (type == kVoid) return node.op == Op::Call;
  switch (node.op) {
    case Op::Int: return (type.is_integer() || type.is_bool()) && !type.is_vector();
    case Op::Float: return type.is_float() && !type.is_vector();
    case Op::Var:
    case Op::Load:
    case Op::Call: return true;
    case Op::Address: return type == kPointer;
    case Op::Cast: return node.args[0]->type != kVoid && node.args[0]->type.lanes == type.lanes;
    case Op::Not:
    case Op::And:
    case Op::Or: return type.is_bool() && operands_are(type);
    case Op::Neg:
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Min:
    case Op::Max: return !type.is_bool() && operands_are(type);
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return type == kBool.with_lanes(node.args[0]->type.lanes) && operands_are(node.args[0]->type);
    case Op::Select:
      return (node.args[0]->type == kBool || node.args[0]->type == kBool.with_lanes(type.lanes)) &&
             node.args[1]->type == type && node.args[2]->type == type;
    case Op::Broadcast:
    case Op::Pack: return operands_are(type.element());
    case Op::Extract:
      return node.args[0]->type.element() == type && node.int_value >= 0 && node.int_value < node.args[0]->type.lanes;
    default: return type.is_integer() && operands_are(type);
  }
}

}  // namespace

InvalidIr::InvalidIr(Span span, std::string cause)
    : std::logic_error(fmt::format("invalid IR at line {}: {}", span ? span->line : 0, cause)),
      span_(std::move(span)),
      cause_(std::move(cause)) {}

void Verifier::verify(const Module& module) {
  later_functions_.clear();
  for (const Function& function : module.functions) {
    span_ = function.span;
    require(later_functions_.emplace(function.name, &function).second, "two functions have one name", function.name);
  }
  for (const Function& function : module.functions) {
    later_functions_.erase(function.name);
    check_function(function);
  }
}

void Verifier::check_function(const Function& function) {
  in_scope_ = {};
  open_.clear();
  span_ = function.span;
  require(function.is_private || function.scalars.empty(), "only a private function takes scalars", function.name);
  for (const Expr& scalar : function.scalars) define(scalar);
  for (const Buffer& param : function.params) define_buffer(param);
  for (const Buffer& output : function.outputs) visit_buffer(output);
  for (const Buffer& scratch : function.scratch) visit_buffer(scratch);
  for (const Striding& striding : function.strided) visit_buffer(striding.storage);
  visit(function.body);
}

void Verifier::require(bool holds, std::string_view fault, std::string_view subject) const {
  if (!holds) throw InvalidIr(span_, fmt::format("{}: {}", fault, subject));
}

void Verifier::move_to(const Span& span) {
  if (span) span_ = span;
}

void Verifier::bind(const void* node, const std::string& name) {
  require(in_scope_.emplace(node, true).second, "bound twice", name);
  open_.push_back(node);
}

void Verifier::define(const Expr& var) {
  require(var->op == Op::Var && var->type != kVoid, "only a variable can be bound", to_string(var->type));
  bind(var.get(), var->name);
}

void Verifier::define_buffer(const Buffer& buffer) {
  require(buffer->type != kVoid && std::ranges::all_of(buffer->shape, is_scalar_integer), "wrong type", buffer->name);
  bind(buffer.get(), buffer->name);
}

void Verifier::visit_buffer(const Buffer& buffer) {
  require(in_scope_[buffer.get()], "buffer out of scope", buffer->name);
}

void Verifier::check_access(const Buffer& buffer, const std::vector<Expr>& indices, Type type) const {
  require(indices.size() == 1 || indices.size() == buffer->shape.size(), "wrong rank", buffer->name);
  require(std::ranges::all_of(indices, is_scalar_integer), "an index is no integer", buffer->name);
  require(type.element() == buffer->type.element(), "wrong type", buffer->name);
}

void Verifier::visit(const Expr& expr) {
  Visitor::visit(expr);
  require(has_operand_count(*expr.get()), "wrong number of operands", std::to_string(expr->args.size()));
  if (!expr->span) require(false, "no span", Printer().text(expr));
  if (!is_well_typed(*expr.get())) {
    constexpr size_t kLongest = 200;
    require(false, "wrong type", Printer().text(expr).substr(0, kLongest) + " as " + to_string(expr->type));
  }
  if (expr->op == Op::Var) require(in_scope_[expr.get()], "variable out of scope", expr->name);
  if (expr->buffer) check_access(expr->buffer, expr->args, expr->op == Op::Load ? expr->type : expr->buffer->type);
}

void Verifier::check_invoke(const Invoke& invoke) const {
  const auto found = later_functions_.find(invoke.callee);
  require(found != later_functions_.end() && found->second->is_private,
          "no private function of this name follows its caller", invoke.callee);
  const auto same_form = [](const Buffer& a, const Buffer& b) {
    return a->type == b->type &&
           std::ranges::equal(a->shape, b->shape, [](const Expr& x, const Expr& y) { return equal(x, y); });
  };
  const auto same_type = [](const Expr& a, const Expr& b) { return a->type == b->type; };
  require(std::ranges::equal(invoke.buffers, found->second->params, same_form) &&
              std::ranges::equal(invoke.scalars, found->second->scalars, same_type),
          "the arguments do not match the parameters", invoke.callee);
}

void Verifier::check(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) {
    check_access(store->buffer, store->indices, store->value->type);
  } else if (const auto* let = stmt.as<Let>()) {
    require(let->var->type == let->value->type, "wrong type", let->var->name);
  } else if (const auto* branch = stmt.as<If>()) {
    require(branch->condition->type == kBool, "wrong type", "condition");
  } else if (const auto* repeat = stmt.as<While>()) {
    require(repeat->condition->type == kBool, "wrong type", "condition");
  } else if (const auto* loop = stmt.as<For>()) {
    require(loop->var->type.is_index() && loop->extent->type == loop->var->type, "wrong type", loop->var->name);
    require(loop->unroll_factor >= 0, "negative unroll factor", loop->var->name);
  } else if (const auto* launch = stmt.as<Launch>()) {
    const auto is_int32 = [](const Expr& var) { return var->type == kInt32; };
    require(!launch->grid.empty() && launch->grid.size() <= 3 && launch->grid.size() == launch->block_vars.size(),
            "wrong rank", "the grid");
    require(std::ranges::all_of(launch->block_vars, is_int32) && is_int32(launch->thread_var) &&
                std::ranges::all_of(launch->grid, is_scalar_integer),
            "wrong type", "the grid");
  } else if (const auto* invoke = stmt.as<Invoke>()) {
    check_invoke(*invoke);
  } else if (const auto* print = stmt.as<Print>()) {
    const auto is_printable = [](const Expr& value) {
      const Type type = value->type;
      return !type.is_vector() && !type.is_narrow_float() && (type.is_bool() || type.is_integer() || type.is_float());
    };
    require(print->texts.size() == print->values.size() + 1, "a text must stand on each side of a value", "Print");
    require(std::ranges::all_of(print->values, is_printable), "wrong type", "Print");
  }
}

void Verifier::visit_in_scope(const Stmt& stmt, bool parts_only) {
  const size_t outer = open_.size();
  parts_only ? Visitor::visit(stmt) : visit(stmt);
  for (; open_.size() > outer; open_.pop_back()) in_scope_[open_.back()] = false;
}

void Verifier::visit(const Stmt& stmt) {
  if (!stmt) return;
  require(stmt.span() != nullptr, "no span", stmt.kind());
  span_ = stmt.span();
  check(stmt);
  if (const auto* branch = stmt.as<If>()) {
    visit(branch->condition);
    visit_in_scope(branch->then, false);
    visit_in_scope(branch->otherwise, false);
  } else if (stmt.as<Seq>() || stmt.as<Let>() || stmt.as<Allocate>()) {
    Visitor::visit(stmt);
  } else {
    visit_in_scope(stmt, true);
  }
}

void verify(const Module& module, Verifier&& verifier) {
  verifier.verify(module);
  verify_execution(module, [](const Function& function) { return is_core(function.body); });
}

}  // namespace tw::ir

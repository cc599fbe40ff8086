#include "compiler/ir/inliner.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "compiler/ir/probes.h"
#include "compiler/ir/ssa.h"
#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"

namespace tw::ir {
namespace {

// These keep the time and the recursion of every later pass in bounds.
constexpr int64_t kMaxInlinedNodes = 1'000'000;
constexpr int kMaxDepth = 400;

struct Measure : Visitor {
  void visit(const Expr& expr) override {
    ++nodes;
    Visitor::visit(expr);
  }
  void visit(const Stmt& stmt) override {
    ++nodes;
    deepest = std::max(deepest, ++depth);
    Visitor::visit(stmt);
    --depth;
  }

  int64_t nodes = 0;
  int depth = 0;
  int deepest = 0;
};

/// The function on variables and buffers that no other has, so that a copy of its body captures none of a caller's.
Function apart(Function function) {
  Substitution scalars;
  for (Expr& scalar : function.scalars) {
    const Expr fresh = variable(scalar->name, scalar->type, scalar->span);
    scalars[scalar.get()] = fresh;
    scalar = fresh;
  }
  function.body = duplicate(function.body, scalars);
  return function;
}

/// Puts a call's frames around the places of its callee's code, which is traced once for all its calls.
class CallChainer : public Mutator {
 public:
  explicit CallChainer(const Stmt& call)
      : span_(call.span()), stack_(call.as<Invoke>()->stack ? call.as<Invoke>()->stack : span_) {}

  Expr mutate(const Expr& expr) override {
    if (expr->op == Op::Var || expr->op == Op::Int || expr->op == Op::Float) return expr;
    ExprNode node = *expr.get();
    node.args = mutate_all(node.args);
    if (node.buffer) node.buffer = mutate_buffer(node.buffer);
    node.span = chained(node.span);
    return Expr(std::make_shared<const ExprNode>(std::move(node)));
  }

  Stmt mutate(const Stmt& stmt) override {
    if (!stmt) return stmt;
    const Span span = chained(stmt.span());
    if (const auto* trap = stmt.as<Trap>()) return {Trap{trap->message, counted(trap->stack, stack_)}, span};
    const Stmt inner = stmt.mutate_parts(*this);
    const auto* invoke = inner.as<Invoke>();
    if (!invoke || !invoke->stack) return inner.at(span);
    return {Invoke{invoke->callee, invoke->buffers, invoke->scalars, counted(invoke->stack, stack_)}, span};
  }

  Buffer define_buffer(const Buffer& buffer) override {
    BufferNode node = *buffer;
    node.span = chained(node.span);
    return buffers_[buffer] = std::make_shared<const BufferNode>(std::move(node));
  }

  Buffer mutate_buffer(const Buffer& buffer) override {
    return buffers_.contains(buffer) ? buffers_.at(buffer) : buffer;
  }

  int64_t frames_made = 0;

 private:
  Span counted(const Span& span, const Span& call) {
    for (const Place* frame = span.get(); frame != nullptr; frame = frame->caller.get()) ++frames_made;
    return called_from(span, call);
  }

  const Span& chained(const Span& span) {
    const auto [entry, is_new] = spans_.try_emplace(span.get());
    if (is_new) entry->second = counted(span, span_);
    return entry->second;
  }

  Span span_;
  Span stack_;
  std::unordered_map<const Place*, Span> spans_;
  std::unordered_map<Buffer, Buffer> buffers_;
};

Stmt body_for(const Invoke& invoke, const Function& callee, const Stmt& body, const Span& span) {
  std::vector<Stmt> stmts;
  Substitution constants;
  for (size_t n = 0; n < callee.scalars.size(); ++n) {
    const Expr& value = invoke.scalars[n];
    if (value->op == Op::Int || value->op == Op::Float) {
      constants[callee.scalars[n].get()] = value;
    } else {
      stmts.emplace_back(Let{callee.scalars[n], value}, span);
    }
  }
  std::unordered_map<Buffer, Buffer> buffers;
  for (size_t n = 0; n < callee.params.size(); ++n) buffers[callee.params[n]] = invoke.buffers[n];
  stmts.push_back(substitute(replace_buffers(body, buffers), constants));
  return seq(stmts);
}

/// Goes from the last function to the first, so that each callee is final before it is copied.
void inline_where(Module& module, bool (*is_wanted)(const Stmt& body)) {
  std::unordered_map<std::string_view, std::pair<Function, int64_t>> callees;
  int64_t inlined_nodes = 0;
  for (auto function = module.functions.rbegin(); function != module.functions.rend(); ++function) {
    const Stmt body = rewrite_stmts(function->body, [&](const Stmt& stmt) {
      const auto found = stmt.as<Invoke>() ? callees.find(stmt.as<Invoke>()->callee) : callees.end();
      if (found == callees.end()) return stmt;
      const auto& [callee, nodes] = found->second;
      CallChainer chainer(stmt);
      const Stmt chained = chainer.mutate(callee.body);
      if (inlined_nodes += nodes + chainer.frames_made; inlined_nodes > kMaxInlinedNodes) {
        throw Error(stmt.span(), fmt::format("inlining this call would make more than {} nodes", kMaxInlinedNodes));
      }
      return body_for(*stmt.as<Invoke>(), callee, chained, stmt.span());
    });
    Measure measure;
    measure.visit(body);
    if (measure.deepest > kMaxDepth) {
      throw Error(function->span, fmt::format("inlining would nest statements deeper than {}", kMaxDepth));
    }
    if (body != function->body) function->body = to_ssa(body);
    if (function->is_private && is_wanted(body)) callees[function->name] = {apart(*function), measure.nodes};
  }
}

void drop_unused(Module& module) {
  std::unordered_set<std::string> invoked;
  std::vector<Function> kept;
  for (Function& function : module.functions) {
    if (function.is_private && !invoked.contains(function.name)) continue;
    for_each_stmt(function.body, [&](const Stmt& stmt) {
      if (const auto* invoke = stmt.as<Invoke>()) invoked.insert(invoke->callee);
    });
    kept.push_back(std::move(function));
  }
  module.functions = std::move(kept);
}

}  // namespace

Module inline_private_functions(Module module) {
  if (module.functions.size() < 2) return module;
  inline_where(module, is_core);
  drop_unused(module);
  return module;
}

Function whole_program(const Module& module) {
  if (module.functions.size() < 2) return module.functions.at(0);
  Module expanded = module;
  inline_where(expanded, [](const Stmt& /*body*/) { return true; });
  return expanded.functions[0];
}

}  // namespace tw::ir

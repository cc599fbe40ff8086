#include "compiler/passes/atomics.h"

#include "compiler/ir/calls.h"
#include "compiler/ir/traverse.h"

namespace tw::passes {
namespace {

using ir::Expr;
using ir::Stmt;

/// A local buffer of one element.
struct Cell {
  Cell(const std::string& name, ir::Type type, const Span& span)
      : buffer(ir::make_buffer(name, type, {1}, ir::Scope::Local, span)) {}

  Stmt start(const Expr& value) const { return ir::seq({{ir::Allocate{buffer}, buffer->span}, set(value)}); }
  Stmt set(const Expr& value) const {
    return {ir::Store{buffer, {ir::index_constant(0, buffer->span)}, value}, buffer->span};
  }
  Expr get() const { return load(buffer, {ir::index_constant(0, buffer->span)}, buffer->span); }

  ir::Buffer buffer;
};

/// Takes the old value.
using Keep = std::function<Stmt(const Expr&)>;

Stmt exchange_until_unchanged(const Expr& atomic, const Expr& guess, const Keep& keep, const Span& span) {
  const ir::Type bits{ir::Type::Code::UInt, atomic->type.bits};
  const Cell seen("seen", bits, span);
  const Expr expected = ir::variable("expected", bits, span);
  const Expr next = reinterpret(bits, atomic_result(atomic, reinterpret(atomic->type, expected, span)), span);
  const Stmt attempt = ir::seq({{ir::Let{expected, seen.get()}, span},
                                seen.set(call(bits, "tw_compare_exchange", {atomic->args[0], expected, next}, span)),
                                guarded(binary(ir::Op::Eq, seen.get(), expected), {ir::Jump{}, span})});
  return ir::seq({seen.start(reinterpret(bits, guess, span)),
                  {ir::While{ir::int_constant(1, ir::kBool, span), attempt}, span},
                  keep ? keep(reinterpret(atomic->type, seen.get(), span)) : Stmt()});
}

Stmt update(const Expr& atomic, const AtomicUnit& unit, const Keep& keep, const Span& span) {
  const Expr& place = atomic->args[0];
  const Expr element = load(place->buffer, place->args, span);
  if (unit.is_alone && place->buffer->scope != ir::Scope::Global) {
    return ir::seq(
        {keep ? keep(element) : Stmt(), {ir::Store{place->buffer, place->args, atomic_result(atomic, element)}, span}});
  }
  const std::string name = unit.instruction ? unit.instruction(atomic, keep != nullptr) : "";
  const Stmt work = name.empty() ? exchange_until_unchanged(
                                       atomic, unit.is_alone ? element : constant(0, atomic->type, span), keep, span)
                    : keep ? keep(call(atomic->type, name, {place, atomic->args[1]}, span))
                           : ir::call_statement(name, {place, atomic->args[1]}, span);
  const Stmt fence = is_int(atomic->args[2], 0) ? Stmt() : ir::call_statement("tw_fence", {}, span);
  return ir::seq({fence, work, fence});
}

Stmt lower(const Stmt& stmt, const Expr& original, const AtomicUnit& unit) {
  const Span& span = stmt.span();
  // The operands are read once, before the element changes.
  std::vector<Stmt> stmts;
  const auto bound = [&](const std::string& name, const Expr& value) {
    Expr var = ir::variable(name, value->type, span);
    stmts.emplace_back(ir::Let{var, value}, span);
    return var;
  };
  const ir::Buffer& buffer = original->args[0]->buffer;
  std::vector<Expr> indices = original->args[0]->args;
  for (Expr& index : indices) index = reads_memory(index) ? bound("index", index) : index;
  const Expr atomic =
      with_args(original, {address(buffer, indices, span), bound("operand", original->args[1]), original->args[2]});

  const auto* let = stmt.as<ir::Let>();
  const Cell old("old", atomic->type, span);
  const Stmt work = update(atomic, unit, let ? Keep([&](const Expr& value) { return old.set(value); }) : nullptr, span);
  if (let) stmts.push_back(old.start(constant(0, atomic->type, span)));
  stmts.push_back(buffer->scope == ir::Scope::Global ? guarded(in_bounds(buffer, indices), work) : work);
  if (let) stmts.emplace_back(ir::Let{let->var, old.get()}, span);
  return ir::seq(stmts);
}

}  // namespace

Stmt lower_atomics(const Stmt& stmt, const AtomicUnit& unit) {
  return rewrite_stmts(stmt, [&](const Stmt& part) {
    const Expr atomic = atomic_of(part);
    return atomic ? lower(part, atomic, unit) : part;
  });
}

}  // namespace tw::passes

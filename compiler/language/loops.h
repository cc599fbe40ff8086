#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// What a traced `for` iterates over.
struct Loop : Object {
  std::string type_name() const override { return "a device loop"; }
  virtual bool may_open_launch() const { return false; }
  virtual void trace(Tracer& tracer, const Node& statement) const = 0;
};

/// Traces a `for` statement, which is always a device loop.
void trace_for(Tracer& tracer, const Node& statement);

/// A `break` or `continue` at the current place.
ir::Stmt jump(Tracer& tracer, bool leaves_loop);

/// The name that a target, which may be null, gives to index `axis` of `count`.
std::string index_name(const Node* target, size_t axis, size_t count, const std::string& fallback);

/// Binds a target to one index, or to a list of them.
void bind_indices(Interpreter& py, const Node& target, const std::vector<ir::Expr>& indices);

std::span<const Builtin> loop_names();

}  // namespace tw::language

#pragma once

#include <exception>

#include "compiler/language/tracer.h"

// Kernel functions and macros, and the decorators that make them.
namespace tw::language {

/// The arguments of `tilelang.jit` and `autotune`, each evaluated only when it is resolved.
struct JitOptions {
  Value out_idx;
  Value pass_configs;
  Value compile_flags;
  Value configs;
};

/// A traced kernel function. A factory may make several, so a fault waits until its function is used.
struct PrimFunc final : Object {
  explicit PrimFunc(const python::Function& source) : source(source) {}

  std::string type_name() const override { return "T.prim_func"; }
  /// Calls a private function from a kernel.
  Value call(Interpreter& py, const python::CallArguments& arguments) override;

  const python::Function& source;
  bool is_private = false;
  ir::Function function;
  std::vector<ir::Function> callees;          ///< Each stands after all that invoke it.
  std::map<std::string, ir::Buffer> tensors;  ///< By the names of their parameters.
  python::Arguments pass_configs;
  std::exception_ptr fault;
};

/// A function under `@tilelang.jit`.
struct Jit final : Object {
  Jit(python::Function& function, const JitOptions& options) : function(function), options(options) {}

  std::string type_name() const override { return "a tilelang.jit function"; }
  /// Calls a lazy function, as a factory that wraps it does.
  Value call(Interpreter& py, const python::CallArguments& arguments) override;

  python::Function& function;
  JitOptions options;
};

/// Traces the body of the current frame's function. The static parameters of an eager one are bound already.
PrimFunc* trace_kernel_body(Tracer& tracer, bool is_eager, const std::vector<Value>& annotations);

/// Traces the current frame's function, a T.prim_func, in the role that `state` gives it.
ir::Function trace_private_body(Tracer& tracer, KernelState& state);

ir::Module module_of(const PrimFunc& kernel);

/// Traces a valueless `name: annotation`, which declares a parameter of an eager function.
void declare_in_body(Tracer& tracer, const std::string& name, const Node& annotation);

/// The kernel that `value` is, with its outputs and pass configs set. Throws the fault of its trace.
PrimFunc* compiled(Interpreter& py, Value value, const JitOptions& options);

/// Adds a dict of pass configs to `configs`, replacing equal keys.
void merge_pass_configs(Interpreter& py, python::Arguments& configs, Value more);

/// prim_func, macro and what annotates them.
std::span<const Builtin> function_names();

/// The value of "jit", "autotune" or "compile", if `name` is one of them.
std::optional<Value> find_decorator(Interpreter& py, std::string_view name);

}  // namespace tw::language

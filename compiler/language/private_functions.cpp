#include "compiler/language/private_functions.h"

#include <fmt/core.h>

#include "compiler/language/buffers.h"
#include "compiler/language/functions.h"

namespace tw::language {
namespace {

using Role = KernelState::Role;

/// One trace serves every call, so its spans name none; inlining adds them. An error names the call at hand.
ir::Function traced_apart(Tracer& tracer, KernelState& state) {
  const Span call = tracer.py.here();
  try {
    const Interpreter::Activation activation(tracer.py, *state.function, true);
    tracer.py.frame().caller = nullptr;
    return trace_private_body(tracer, state);
  } catch (const MissingArguments& missing) {
    throw MissingArguments(called_from(missing.span(), call), missing.names());
  } catch (const Error& error) {
    throw_called_from(error, call);
  }
}

const ir::Function& callee_for(Tracer& tracer, const python::Function& source, Role role) {
  Interpreter& py = tracer.py;
  Callees& callees = *tracer.kernel->callees;
  // The first caller is the kernel itself.
  if (callees.traced.empty()) ++callees.uses_of_names[tracer.kernel->function->node.text];
  const auto [entry, is_new] = callees.traced.try_emplace({&source, role});
  if (!is_new && !entry->second) py.fail(fmt::format("the private function '{}' calls itself", source.node.text));
  if (!is_new) return *entry->second;

  KernelState state{.function = &source, .role = role, .callees = &callees};
  ir::Function function = traced_apart(tracer, state);
  for (const std::string name = function.name; ++callees.uses_of_names[function.name] > 1;) {
    function.name = fmt::format("{}_{}", name, ++callees.uses_of_names[name] - 2);
  }
  entry->second = &callees.functions.emplace_back(std::move(function));
  return *entry->second;
}

ir::Buffer buffer_argument(Interpreter& py, Value value, const ir::Buffer& param) {
  const auto* given = value.as<BufferValue>();
  if (!given) py.mismatch(value, fmt::format("a whole buffer for '{}'", param->name));
  ir::Buffer buffer = given->buffer;
  if (!given->is_live(py)) py.fail(fmt::format("'{}' belongs to a block that has ended", buffer->name));
  if (buffer->type != param->type || static_shape(buffer) != static_shape(param)) {
    py.fail(fmt::format("the parameter '{}' is {} {}, but '{}' is {} {}", param->name, to_string(param->type),
                        shape_text(static_shape(param)), buffer->name, to_string(buffer->type),
                        shape_text(static_shape(buffer))));
  }
  return buffer;
}

}  // namespace

Value PrimFunc::call(Interpreter& py, const python::CallArguments& arguments) {
  Tracer& tracer = tracer_of(py);
  if (!is_private) {
    py.fail(fmt::format("the kernel '{}' cannot be called", source.node.text),
            "declare a function that kernels call with @T.prim_func(private=True)");
  }
  tracer.current_kernel("a private function");
  const std::vector<Value> values = source.match(py, arguments);
  const Role role = tracer.builder.is_inside(Builder::Block::Launch) ? Role::Device : Role::Launcher;
  const ir::Function& callee = callee_for(tracer, source, role);

  ir::Invoke invoke{callee.name};
  for (size_t n = 0; n < values.size(); ++n) {
    const std::string& name = source.parameters()[n]->text;
    const size_t next = invoke.scalars.size();
    if (next == callee.scalars.size() || callee.scalars[next]->name != name) {
      invoke.buffers.push_back(buffer_argument(py, values[n], callee.params.at(invoke.buffers.size())));
      continue;
    }
    const ir::Expr& value = invoke.scalars.emplace_back(expr_of(py, values[n], callee.scalars[next]->type));
    if (role == Role::Launcher && value->op != ir::Op::Int && value->op != ir::Op::Float) {
      py.fail(fmt::format("outside T.Kernel, the argument '{}' must be static", name));
    }
  }
  return operation(py, std::move(invoke));
}

}  // namespace tw::language

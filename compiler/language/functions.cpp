#include "compiler/language/functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/traverse.h"
#include "compiler/language/buffers.h"
#include "compiler/language/dtype.h"
#include "compiler/language/launch.h"
#include "compiler/language/pass_configs.h"
#include "compiler/language/private_functions.h"
#include "compiler/language/signature.h"
#include "compiler/language/storage.h"
#include "compiler/python/containers.h"
#include "compiler/tile/kernel_rules.h"

namespace tw::language {
namespace {

using python::CallArguments;
using python::Function;
using python::Sequence;

bool is_handle(Value annotation) {
  const auto* bare = annotation.as<python::Native>();
  return (bare ? bare->name : annotation.type_name()) == "T.handle";
}

/// Binds a run-time parameter. A kernel's scalar takes its value from the user's arguments, once and for all.
void declare(Tracer& tracer, const std::string& name, Value annotation) {
  Interpreter& py = tracer.py;
  if (const auto* tensor = annotation.as<TensorType>()) {
    if (tracer.builder.depth() > 1) py.fail("a tensor must be declared outside 'with T.Kernel(...)'");
    BufferValue* value = make_storage(py, name, *tensor, ir::Scope::Global);
    value->take_name(name);
    if (!tracer.kernel->tensors.emplace(name, value->stored()).second)
      py.fail(fmt::format("'{}' is declared twice", name));
    return py.define(name, value);
  }
  if (is_handle(annotation)) return py.define(name, py.make<Handle>(name));
  const auto* bare = annotation.as<python::Native>();
  if (bare && bare->name.starts_with("T."))
    py.fail(fmt::format("'{}' needs a shape, as in T.Tensor((M, N), dtype)", name));
  const ir::Type type =
      dtype_of(py, annotation, fmt::format("the annotation of '{}', or T.Tensor(...)", name)).type(py);
  if (tracer.kernel->role != KernelState::Role::Kernel) {
    return py.define(name, scalar(py, tracer.kernel->scalars.emplace_back(tracer.builder.parameter(name, type))));
  }
  const auto& bound = py.frame().scope->names;
  if (!bound.contains(name)) tracer.arguments.require({name}, py.here());
  const Value value = bound.contains(name) ? py.resolve(bound.at(name)) : *tracer.arguments.take(name);
  if (!is_number(value) || (value.is_float() && !type.is_float())) {
    py.mismatch(value, fmt::format("a value of type {} for '{}'", ir::to_string(type), name));
  }
  if (value.integer() && type.is_integer() && ir::wrap_to(type, *value.integer()) != *value.integer()) {
    py.fail(fmt::format("{}={} does not fit its type {}", name, *value.integer(), ir::to_string(type)));
  }
  py.define(name, scalar(py, expr_of(py, value, type)));
}

/// The tensors that an eager function returns, which must be those of its T.empty calls.
std::vector<ir::Buffer> returned_tensors(Interpreter& py, const KernelState& kernel, Value result) {
  std::vector<ir::Buffer> outputs;
  for (const Value item : result.is_none()        ? std::vector<Value>()
                          : result.as<Sequence>() ? result.as<Sequence>()->items
                                                  : std::vector{result}) {
    auto* tensor = item.as<BufferValue>();
    if (std::ranges::count(kernel.results, tensor) == 0)
      py.mismatch(item, "a tensor from T.empty as the kernel's result");
    if (std::ranges::count(outputs, tensor->stored()) == 0) outputs.push_back(tensor->stored());
  }
  std::set<std::string> names;
  for (const BufferValue* tensor : kernel.results) {
    const ir::Buffer buffer = tensor->stored();
    if (std::ranges::count(outputs, buffer) == 0)
      throw Error(buffer->span, "the result of T.empty must be bound to a name and returned");
    if (kernel.tensors.contains(buffer->name) || !names.insert(buffer->name).second) {
      throw Error(buffer->span, fmt::format("two tensors are named '{}'", buffer->name));
    }
  }
  return outputs;
}

Function& decorated_function(Call& c) {
  auto* function = c["func"].as<Function>();
  if (!function || function->node.kind != Node::Kind::Def)
    c.py.mismatch(c["func"], "a function under " + c.callee.name);
  return *function;
}

/// What the parameters of the current frame's function, a T.prim_func, are annotated with.
std::vector<Value> annotations_of_prim_func(Interpreter& py) {
  std::vector<Value> annotations;
  for (const Node* parameter : py.frame().function->parameters()) {
    const Interpreter::Step step(py, parameter);
    if (parameter->children[0]) annotations.push_back(py.evaluate((*parameter)[0]));
    if (!parameter->children[0] || annotations.back().is_none()) {
      py.fail(fmt::format("the parameter '{}' of a T.prim_func needs an annotation", parameter->text));
    }
  }
  return annotations;
}

PrimFunc* trace_as_kernel(Interpreter& py, const Function& function) {
  try {
    const Interpreter::Activation activation(py, function, true);
    py.frame().caller = nullptr;
    return trace_kernel_body(tracer_of(py), false, annotations_of_prim_func(py));
  } catch (const Error&) {
    auto* failed = py.make<PrimFunc>(function);
    failed->fault = std::current_exception();
    return failed;
  }
}

template <bool kIsPrivate>
Value decorate(Call& c) {
  PrimFunc* traced = trace_as_kernel(c.py, decorated_function(c));
  traced->is_private = kIsPrivate;
  return traced;
}

Value prim_func(Call& c) {
  static constexpr Builtin kPublic{"prim_func", "func", decorate<false>};
  static constexpr Builtin kPrivate{"prim_func", "func", decorate<true>};
  const Builtin& decorator = c.flag("private") ? kPrivate : kPublic;
  return c.has("func") ? decorator.run(c) : c.py.make<python::Native>(decorator, "T.");
}

/// The tensors of a function that has been traced, in the order of its parameters.
std::vector<ir::Buffer> tensors_of(Interpreter& py, const KernelState& kernel, const std::vector<Value>& annotations) {
  std::vector<ir::Buffer> tensors;
  std::set<std::string> names;
  for (size_t n = 0; n < annotations.size(); ++n) {
    const Node& parameter = *kernel.function->parameters()[n];
    const Interpreter::Step step(py, &parameter);
    if (const auto found = kernel.tensors.find(parameter.text); found != kernel.tensors.end()) {
      const ir::Buffer& tensor = tensors.emplace_back(found->second);
      if (!names.insert(tensor->name).second)
        throw Error(tensor->span, fmt::format("two tensors are named '{}'", tensor->name));
    } else if (is_handle(annotations[n])) {
      py.fail(fmt::format("the handle '{}' is never matched", parameter.text),
              fmt::format("give it a shape with T.match_buffer({}, shape, dtype)", parameter.text));
    }
  }
  for (const BufferValue* tensor : kernel.results) tensors.push_back(tensor->stored());
  tensors.insert(tensors.end(), kernel.scratch.begin(), kernel.scratch.end());
  for (const ir::Buffer& scratch : kernel.scratch) {
    if (std::ranges::count(tensors, scratch->name, &ir::BufferNode::name) == 1) continue;
    throw Error(scratch->span, fmt::format("two tensors are named '{}'", scratch->name));
  }
  return tensors;
}

ir::Function trace_function(Tracer& tracer, KernelState& kernel, const std::vector<Value>& annotations) {
  Interpreter& py = tracer.py;
  const auto restore = [outer = std::exchange(tracer.kernel, &kernel)](Tracer* own) { own->kernel = outer; };
  const std::unique_ptr<Tracer, decltype(restore)> at_exit(&tracer, restore);

  ir::Function built{.name = kernel.function->node.text};
  const bool is_device_code = kernel.role == KernelState::Role::Device;
  const ir::Stmt body = tracer.builder.collect_function([&] {
    for (size_t n = 0; n < annotations.size(); ++n) {
      const Node& parameter = *kernel.function->parameters()[n];
      const Interpreter::Step step(py, &parameter);
      if (!annotations[n].is_none()) declare(tracer, parameter.text, annotations[n]);
    }
    Value returned;
    if (is_device_code) {
      built.body = tracer.builder.collect(Builder::Block::Launch, [&] { returned = py.run_body(); });
    } else {
      returned = py.run_body();
    }
    if (kernel.is_eager) built.outputs = returned_tensors(py, kernel, returned);
    if (kernel.role != KernelState::Role::Kernel && !returned.is_none()) {
      py.fail("a private function cannot return a value", "store it in a buffer, or make this a @T.macro");
    }
  });
  built.span = py.here();
  built.body = resolve_views(is_device_code ? built.body : gather_launches(body), kernel.views);
  built.scratch = kernel.scratch;
  built.strided = kernel.strided;
  if (!built.body && !is_device_code) {
    py.fail(fmt::format("'{}' has no 'with T.Kernel(...)' block and no T.thread_binding", built.name));
  }
  built.params = tensors_of(py, kernel, annotations);
  built.is_private = kernel.role != KernelState::Role::Kernel;
  built.scalars = kernel.scalars;
  return built;
}

/// Calls and thread loops move code from where it was traced, so the builder's checks do not cover them.
void check_assembled(const PrimFunc& kernel) {
  try {
    tile::verify_kernel(module_of(kernel));
  } catch (const ir::InvalidIr& fault) {
    throw Error(fault.span(), fault.cause());
  }
}

class Macro final : public Object {
 public:
  explicit Macro(const Function& function) : function_(function) {}

  std::string type_name() const override { return "T.macro"; }

  Value call(Interpreter& py, const CallArguments& arguments) override {
    Tracer& tracer = tracer_of(py);
    tracer.current_kernel("a macro");
    std::vector<Value> values = function_.match(py, arguments);
    const std::vector<bool> by_reference = find_references(py);
    for (size_t n = 0; n < values.size(); ++n) {
      const std::string& name = function_.parameters()[n]->text;
      values[n] = by_reference[n] ? reference(tracer, name, values[n]) : tracer.fixed(name, values[n]);
    }
    const Interpreter::Activation activation(py, function_, true);
    for (size_t n = 0; n < values.size(); ++n) py.define(function_.parameters()[n]->text, values[n]);
    return py.run_body();
  }

 private:
  std::vector<bool> find_references(Interpreter& py) const {
    const Interpreter::Activation activation(py, function_, false);
    std::vector<bool> found;
    for (const Node* parameter : function_.parameters()) {
      found.push_back(parameter->children[0] && head_name(py, (*parameter)[0]) == "T.Ref");
    }
    return found;
  }

  static Value reference(Tracer& tracer, const std::string& name, Value value) {
    if (value.as<Variable>() || value.as<BufferValue>()) return value;
    if (value.as<RegionValue>()) return tracer.fixed(name, value);
    const ir::Expr element = value.as<DeviceScalar>() ? expr_of(tracer.py, value) : ir::Expr();
    if (!element || element->op != ir::Op::Load) {
      tracer.py.mismatch(value, fmt::format("a T.alloc_var, element or region for the T.Ref '{}'", name));
    }
    std::vector<ir::Expr> indices = element->args;
    for (ir::Expr& index : indices) {
      if (ir::reads_memory(index)) index = tracer.builder.snapshot(name + "_index", index);
    }
    return tracer.py.make<Variable>(element->buffer, std::move(indices));
  }

  const Function& function_;
};

void merge_compile_flags(Interpreter& py, python::Arguments& configs, Value flags) {
  if (flags.is_none()) return;
  for (const Value flag : flags.text() ? std::vector{flags} : python::items_of(py, flags)) {
    if (py.to_text(flag, "a compile flag").find("use_fast_math") != std::string::npos)
      configs["tl.enable_fast_math"] = {true};
  }
}

template <void (*kMerge)(Interpreter&, python::Arguments&, Value)>
Value annotate(Call& c) {
  kMerge(c.py, tracer_of(c.py).current_kernel(c.callee.name).pass_configs, c[c.callee.builtin.parameters]);
  return {};
}

constexpr Builtin kFunctionNames[] = {
    {"prim_func", "func? private? check_well_formed?", prim_func},
    {"macro", "func", [](Call& c) -> Value { return c.py.make<Macro>(decorated_function(c)); }},
    {"annotate_pass_configs", "configs", annotate<merge_pass_configs>},
    {"annotate_compile_flags", "flags", annotate<merge_compile_flags>},
};

}  // namespace

Value Jit::call(Interpreter& py, const CallArguments& arguments) {
  return compiled(py, function.call(py, arguments), options);
}

PrimFunc* trace_kernel_body(Tracer& tracer, bool is_eager, const std::vector<Value>& annotations) {
  Interpreter& py = tracer.py;
  if (tracer.kernel) py.fail("a kernel function inside another is not supported");
  Callees callees;
  KernelState kernel{.function = py.frame().function, .is_eager = is_eager, .callees = &callees};
  auto* result = py.make<PrimFunc>(*kernel.function);
  result->function = trace_function(tracer, kernel, annotations);
  result->callees.assign(callees.functions.rbegin(), callees.functions.rend());
  result->tensors = std::move(kernel.tensors);
  result->pass_configs = std::move(kernel.pass_configs);
  // With run-time sizes, it has passed for their values.
  if (tracer.sizes.empty() && (kernel.has_bindings || !result->callees.empty())) check_assembled(*result);
  return result;
}

ir::Function trace_private_body(Tracer& tracer, KernelState& state) {
  return trace_function(tracer, state, annotations_of_prim_func(tracer.py));
}

ir::Module module_of(const PrimFunc& kernel) {
  ir::Module module{{kernel.function}};
  module.functions.insert(module.functions.end(), kernel.callees.begin(), kernel.callees.end());
  return module;
}

void declare_in_body(Tracer& tracer, const std::string& name, const Node& annotation) {
  const KernelState* kernel = tracer.kernel;
  if (!kernel || !kernel->is_eager || tracer.py.frame().function != kernel->function) return;
  const Value type = tracer.py.evaluate(annotation);
  if (std::ranges::count(kernel->function->parameters(), name, &Node::text) == 0) {
    if (type.as<TensorType>()) tracer.py.fail(fmt::format("'{}' is not a parameter of the function", name));
  } else if (type.as<TensorType>() || type.text() || is_handle(type)) {
    declare(tracer, name, type);
  }
}

PrimFunc* compiled(Interpreter& py, Value value, const JitOptions& options) {
  const auto* traced = value.as<PrimFunc>();
  if (!traced) py.mismatch(value, "the function to return a @T.prim_func");
  if (traced->fault) std::rethrow_exception(traced->fault);
  auto* kernel = py.make<PrimFunc>(*traced);
  merge_compile_flags(py, kernel->pass_configs, py.resolve(options.compile_flags));
  merge_pass_configs(py, kernel->pass_configs, py.resolve(options.pass_configs));

  const Value out_idx = py.resolve(options.out_idx);
  if (out_idx.is_none()) return kernel;
  ir::Function& function = kernel->function;
  const auto& parameters = kernel->source.parameters();
  function.outputs.clear();
  for (const Value item : out_idx.as<Sequence>() ? out_idx.as<Sequence>()->items : std::vector{out_idx}) {
    const int64_t index = py.to_int(item, "out_idx");
    if (index < -std::ssize(parameters) || index >= std::ssize(parameters)) {
      py.fail(
          fmt::format("out_idx {} is out of range: '{}' has {} parameters", index, function.name, parameters.size()));
    }
    const std::string& name = parameters[python::position_in(py, item, parameters.size())]->text;
    const auto tensor = kernel->tensors.find(name);
    if (tensor == kernel->tensors.end())
      py.fail(fmt::format("out_idx {} names '{}', which is not a tensor", index, name));
    if (std::ranges::count(function.outputs, tensor->second) == 0) function.outputs.push_back(tensor->second);
  }
  return kernel;
}

void merge_pass_configs(Interpreter& py, python::Arguments& configs, Value more) {
  if (more.is_none()) return;
  if (!more.as<python::Table>()) py.mismatch(more, "a dict for pass_configs");
  for (const auto& [key, value] : more.as<python::Table>()->entries()) {
    const std::string& name = py.to_text(key, "a key of pass_configs");
    configs[name] = py.to_literal(value);
    require_pass_config_type(name, configs[name], py.here());
  }
}

std::span<const Builtin> function_names() { return kFunctionNames; }

}  // namespace tw::language

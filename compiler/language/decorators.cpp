#include <optional>
#include <string>
#include <string_view>

#include "compiler/language/functions.h"
#include "compiler/python/functions.h"
#include "compiler/python/interpreter.h"

// tilelang.jit, tilelang.compile and autotune.
namespace tw::language {
namespace {

Value apply_jit(Interpreter& py, Value target, const JitOptions& options) {
  if (auto* function = target.as<python::Function>()) return py.make<Jit>(*function, options);
  return compiled(py, target, options);
}

Value apply_autotune(Interpreter& py, Value target, const JitOptions& options) {
  if (!target.as<Jit>()) py.mismatch(target, "a @tilelang.jit function under @autotune");
  auto* tuned = py.make<Jit>(*target.as<Jit>());
  tuned->options.configs = options.configs;
  return tuned;
}

/// What `jit(...)` or `autotune(...)` returns.
struct Decorator final : Object {
  using Apply = Value (*)(Interpreter&, Value, const JitOptions&);

  Decorator(Apply apply, const JitOptions& options) : apply(apply), options(options) {}

  std::string type_name() const override { return "a decorator"; }
  Value call(Interpreter& py, const python::CallArguments& arguments) override {
    if (arguments.positional.size() != 1) py.fail("a decorator takes one function");
    return apply(py, arguments.positional[0], options);
  }

  Apply apply;
  JitOptions options;
};

Value jit(Call& c) {
  const JitOptions options{c["out_idx"], c["pass_configs"], c["compile_flags"]};
  return c.has("func") ? apply_jit(c.py, c.py.resolve(c["func"]), options) : c.py.make<Decorator>(apply_jit, options);
}

Value autotune(Call& c) {
  if (!c.rest.positional.empty() || !c.has("configs")) c.py.fail("@autotune needs the argument configs=...");
  return c.py.make<Decorator>(apply_autotune, JitOptions{.configs = c["configs"]});
}

constexpr Builtin kDecorators[] = {
    {"jit",
     "func? * out_idx? pass_configs? compile_flags? target? target_host? execution_backend? verbose? debug_root_path?",
     jit},
    {"compile", "func out_idx? execution_backend? target? target_host? verbose? pass_configs? compile_flags?", jit},
    {"autotune", "*functions configs? **", autotune},
};

/// Most arguments of a decorator are for the host, so none is evaluated until it is needed.
struct LazyNative final : python::Native {
  using Native::Native;
  bool defers_keywords() const override { return true; }
};

}  // namespace

std::optional<Value> find_decorator(Interpreter& py, std::string_view name) {
  const Builtin* builtin = python::find_builtin(kDecorators, name);
  return builtin ? std::optional<Value>(py.make<LazyNative>(*builtin, "tilelang.")) : std::nullopt;
}

}  // namespace tw::language

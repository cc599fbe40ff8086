#include "compiler/passes/pass.h"

#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"

namespace tw::passes {
namespace {

ir::Stmt run_on_launches(const Pass& pass, const ir::Stmt& body, const Context& context) {
  std::vector<ir::Stmt> launches = statements_of(body);
  for (ir::Stmt& stmt : launches) {
    if (const auto* launch = stmt.as<ir::Launch>()) stmt = {pass.run(*launch, context), stmt.span()};
  }
  return ir::seq(launches);
}

/// The calls that first lead from the entry to a private function.
Span first_call(const ir::Module& module, const ir::Function& callee) {
  std::unordered_map<std::string, Span> calls;
  for (const ir::Function& function : module.functions) {
    const Span outer = calls[function.name];
    for_each_stmt(function.body, [&](const ir::Stmt& stmt) {
      if (const auto* invoke = stmt.as<ir::Invoke>())
        calls.try_emplace(invoke->callee, called_from(stmt.span(), outer));
    });
  }
  return calls[callee.name];
}

}  // namespace

ir::Module run_passes(ir::Module module, const std::vector<Pass>& passes, const Context& context,
                      const std::vector<Instrument*>& instruments) {
  for (Instrument* instrument : instruments) instrument->before_passes(module);
  for (const Pass& pass : passes) {
    for (Instrument* instrument : instruments) instrument->before_pass(pass.name);
    if (pass.run_on_module) module = pass.run_on_module(std::move(module));
    for (ir::Function& function : module.functions) {
      if (pass.run == nullptr) break;
      try {
        function.body = run_on_launches(pass, function.body, context);
      } catch (const Error& error) {
        if (!function.is_private) throw;
        throw_called_from(error, first_call(module, function));
      }
    }
    for (Instrument* instrument : instruments) instrument->after_pass(pass.name, module);
  }
  return module;
}

}  // namespace tw::passes

#include "compiler/passes/pass.h"

namespace tw::passes {

ir::Module run_passes(ir::Module module, const std::vector<Pass>& passes, const Context& context,
                      const std::vector<Instrument*>& instruments) {
  for (Instrument* instrument : instruments) instrument->before_passes(module);
  for (const Pass& pass : passes) {
    for (Instrument* instrument : instruments) instrument->before_pass(pass.name);
    if (pass.run_on_module) module = pass.run_on_module(std::move(module));
    for (ir::Function& function : module.functions) {
      if (pass.run == nullptr) break;
      std::vector<ir::Stmt> launches = statements_of(function.body);
      for (ir::Stmt& stmt : launches) {
        if (const auto* launch = stmt.as<ir::Launch>()) stmt = {pass.run(*launch, context), stmt.span()};
      }
      function.body = ir::seq(launches);
    }
    for (Instrument* instrument : instruments) instrument->after_pass(pass.name, module);
  }
  return module;
}

}  // namespace tw::passes

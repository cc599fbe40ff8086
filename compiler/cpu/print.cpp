#include <fmt/core.h>

#include "compiler/cpu/backend.h"
#include "compiler/cpu/prelude.h"
#include "compiler/emit/c_printer.h"

namespace tw::cpu {
namespace {

class Printer : public emit::CPrinter {
 protected:
  void open_entry(const std::string& symbol, const ir::Function& function, const ir::Launch& launch) override {
    line(fmt::format("extern \"C\" void {}(void* const* tw_tensors, char* {}, int {}) {{", symbol, kMemory,
                     declare(launch.block_vars[0])));
    ++depth;
    for (size_t position = 0; position < function.params.size(); ++position) {
      const ir::Buffer& tensor = function.params[position];
      line(fmt::format("{0}* const {1} = ({0}*)tw_tensors[{2}];", type_name(tensor->type), declare(tensor), position));
    }
    for (size_t n = 0; n < function.sizes.size(); ++n) {
      line(fmt::format("const int {} = (long)tw_tensors[{}];", size_name(function.sizes[n]),
                       function.params.size() + n));
    }
  }

  std::string definition(const std::string& function) const override { return prelude_function(function); }
  std::string_view function_qualifiers() const override { return "static inline"; }

  std::string vector_definition(ir::Type type) const override {
    return fmt::format("typedef {} {} __attribute__((vector_size({}), aligned({})));", scalar_name(type.element()),
                       vector_name(type), type.bytes(), type.element().bytes());
  }

  std::string math_function(const std::string& name, ir::Type type) const override {
    if (type.is_vector()) return fmt::format("tw_{}_{}", name, to_string(type));
    // Clang has no builtin for this one.
    return fmt::format("{}_{}{}", name == "exp10" ? "tw" : "__builtin", name, type.bits == 32 ? "f" : "");
  }

  std::string vector_operation(const ir::Expr& expr) override {
    const std::string operands = list(expr->args);
    switch (expr->op) {
      case ir::Op::Broadcast:
        require("tw_splat");
        return fmt::format("tw_splat<{}, {}>({})", type_name(expr->type), scalar_name(expr->type.element()), operands);
      case ir::Op::Pack: return fmt::format("{}{{{}}}", type_name(expr->type), operands);
      case ir::Op::Extract: return fmt::format("{}[{}]", operands, expr->int_value);
      default: return fmt::format("__builtin_convertvector({}, {})", operands, type_name(expr->type));
    }
  }

  std::string trap_statement(size_t number) override {
    require("tw_fail_assert");
    return fmt::format("return tw_fail_assert({});", number);
  }

  std::string unroll_pragma(const ir::For& loop) const override {
    // More copies than these would only make the host's compiler slow.
    constexpr int kLargestFactor = 1024;
    constexpr int64_t kMostCopies = 64;
    if (loop.unroll_factor > 0)
      return fmt::format("#pragma GCC unroll {}", std::min(loop.unroll_factor, kLargestFactor));
    const int64_t copies = as_int(loop.extent).value_or(0);
    return copies > 1 ? fmt::format("#pragma GCC unroll {}", std::min(copies, kMostCopies)) : "";
  }
};

}  // namespace

Program print(const ir::Module& module, bool line_directives) { return Printer().print(module, line_directives); }

}  // namespace tw::cpu

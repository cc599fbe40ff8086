#include <fmt/core.h>

#include <algorithm>

#include "compiler/cuda/backend.h"
#include "compiler/cuda/bulk_copies.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/prelude.h"
#include "compiler/emit/c_printer.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {
namespace {

class Printer : public emit::CPrinter {
 public:
  std::vector<std::vector<TensorMap>> maps_of_entries;

 protected:
  void open_entry(const std::string& symbol, const ir::Function& function, const ir::Launch& launch) override {
    std::vector<ir::Buffer> written;
    for_each_access(launch.body, [&](const ir::Access& access, bool stores) {
      if (stores) written.push_back(access.buffer);
    });
    for_each_expr(launch.body, [&](const ir::Expr& expr) {
      if (expr->op != ir::Op::Call || (!expr->name.starts_with("tw_atomic_") && expr->name != "tw_compare_exchange"))
        return;
      written.push_back(expr->args[0]->buffer);
    });
    std::string params;
    for (const ir::Buffer& tensor : function.params) {
      params += fmt::format(
          fmt::runtime(std::ranges::count(written, tensor) > 0 ? "{}{}* {}" : "{}const {}* __restrict__ {}"),
          params.empty() ? "" : ", ", type_name(tensor->type), declare(tensor));
    }
    for (const std::string& size : function.sizes) params += ", const int " + size_name(size);
    maps_ = tensor_maps_in(launch.body);
    maps_of_entries.emplace_back();
    for (const ir::Expr& map : maps_) {
      require("tw_tensor_map");
      params += ", const __grid_constant__ tw_tensor_map " + map_name(map);
      maps_of_entries.back().push_back(describe_tensor_map(map, function));
    }
    std::string bounds = fmt::format("__launch_bounds__({}{})", launch.threads,
                                     launch.resident > 0 ? fmt::format(", {}", launch.resident) : "");
    if (launch.cluster > 1) bounds += fmt::format(" __cluster_dims__({}, 1, 1)", launch.cluster);
    line(fmt::format("extern \"C\" __global__ void {} {}({}) {{", bounds, symbol, params));
    ++depth;
    line(fmt::format("extern __shared__ __align__({}) char {}[];", tile::AlignStorage::kMostBytes, kMemory));
    line(fmt::format("const int {} = blockIdx.x;", declare(launch.block_vars[0])));
    line(fmt::format("const int {} = threadIdx.x;", declare(launch.thread_var)));
  }

  std::string text(const ir::Expr& expr) override {
    if ((expr->op == ir::Op::Min || expr->op == ir::Op::Max) && expr->type == ir::kFloat32) {
      return fmt::format("::f{}f({})", expr->op == ir::Op::Min ? "min" : "max", list(expr->args));
    }
    return is_tensor_map(expr) ? "&" + map_name(expr) : CPrinter::text(expr);
  }

  std::string definition(const std::string& function) const override { return prelude_function(function); }
  std::string_view function_qualifiers() const override { return "__device__ __forceinline__"; }

  std::string vector_definition(ir::Type type) const override {
    return fmt::format("struct __align__({}) {} {{ {} lane[{}]; }};", std::min(type.bytes(), kVectorBytes),
                       vector_name(type), scalar_name(type.element()), type.lanes);
  }

  std::string math_function(const std::string& name, ir::Type type) const override {
    return fmt::format("::{}{}", name, type.bits == 32 ? "f" : "");
  }

  std::string vector_operation(const ir::Expr& expr) override {
    if (expr->op == ir::Op::Extract) return fmt::format("{}.lane[{}]", text(expr->args[0]), expr->int_value);
    const std::string lanes =
        list(expr->op == ir::Op::Pack ? expr->args : std::vector(expr->type.lanes, expr->args[0]));
    return fmt::format("{}{{{{{}}}}}", type_name(expr->type), lanes);
  }

  std::string trap_statement(size_t number) override {
    require("tw_fail_assert");
    return fmt::format("tw_fail_assert({});", number);
  }

  /// ptxas cannot parse a file's name that holds a double quote.
  std::string debugger_path(std::string path) const override {
    std::ranges::replace(path, '"', '\'');
    return path;
  }

  std::string unroll_pragma(const ir::For& loop) const override {
    return loop.unroll_factor > 0 ? fmt::format("#pragma unroll {}", loop.unroll_factor) : "#pragma unroll";
  }

 private:
  std::string map_name(const ir::Expr& map) const {
    const auto found = std::ranges::find_if(maps_, [&](const ir::Expr& known) { return equal(known, map); });
    return fmt::format("tw_map_{}", found - maps_.begin());
  }

  std::vector<ir::Expr> maps_;  ///< Of the entry at hand.
};

}  // namespace

Program print(const ir::Module& module, bool line_directives) {
  Printer printer;
  Program program = printer.print(module, line_directives);
  for (size_t entry = 0; entry < program.entries.size(); ++entry) {
    program.entries[entry].tensor_maps = printer.maps_of_entries[entry];
    // NVRTC may read three neighbours with one load of four.
    program.entries[entry].memory_bytes = ir::round_up(program.entries[entry].memory_bytes, kVectorBytes);
  }
  return program;
}

}  // namespace tw::cuda

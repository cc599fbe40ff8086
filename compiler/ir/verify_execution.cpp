#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/sizes.h"
#include "compiler/ir/traverse.h"
#include "compiler/ir/verifier.h"

namespace tw::ir {
namespace {

void require(bool holds, const Stmt& stmt, std::string_view fault) {
  if (!holds) throw InvalidIr(stmt.span(), std::string(fault));
}

class ExecutionChecks {
 public:
  explicit ExecutionChecks(const Module& module) {
    for (auto function = module.functions.rbegin(); function != module.functions.rend(); ++function) {
      const auto launches = [&](const Stmt& stmt) { return stmt.as<Launch>() || invokes_a_launcher(stmt); };
      if (!function->is_private || std::ranges::any_of(statements_of(function->body), launches)) {
        launchers_.insert(function->name);
      }
    }
  }

  void check(const Function& function) const {
    if (!launchers_.contains(function.name)) return check_device_code(function.body);
    for (const Stmt& stmt : statements_of(function.body)) {
      if (const auto* launch = stmt.as<Launch>()) {
        check_grid(*launch, stmt);
        check_device_code(launch->body);
      } else {
        require(invokes_a_launcher(stmt), stmt, fmt::format("this {} stands outside a launch", stmt.kind()));
        check_launcher_arguments(*stmt.as<Invoke>(), stmt);
      }
    }
  }

 private:
  bool invokes_a_launcher(const Stmt& stmt) const {
    const auto* invoke = stmt.as<Invoke>();
    return invoke != nullptr && launchers_.contains(invoke->callee);
  }

  /// The callee's launches may be lowered before they are inlined, as those of a kernel are.
  static void check_launcher_arguments(const Invoke& invoke, const Stmt& stmt) {
    const auto is_constant = [](const Expr& value) { return value->op == Op::Int || value->op == Op::Float; };
    require(std::ranges::all_of(invoke.scalars, is_constant), stmt, "a function that launches takes only constants");
    require(std::unordered_set(invoke.buffers.begin(), invoke.buffers.end()).size() == invoke.buffers.size(), stmt,
            "a function that launches cannot be given one tensor twice");
  }

  static void check_grid(const Launch& launch, const Stmt& stmt) {
    int64_t room = INT32_MAX;
    for (const Expr& extent : launch.grid) {
      if (follows_sizes(extent)) continue;
      require(as_int(extent).value_or(0) >= 1, stmt, "an extent of the grid is not a positive constant");
      room /= extent->int_value;
    }
    require(room > 0, stmt, "the grid is past the limit of 2^31 - 1 blocks");
    require(launch.threads >= 1 && launch.threads <= INT32_MAX, stmt, "the number of threads is out of range");
  }

  void check_device_code(const Stmt& body) const {
    require(!jumps_out(body), body, "a break or continue stands outside a loop");
    for_each_stmt(body, [&](const Stmt& stmt) {
      require(!stmt.as<Launch>() && !invokes_a_launcher(stmt), stmt, "a launch stands inside device code");
      if (const auto* allocate = stmt.as<Allocate>()) {
        const BufferNode& buffer = *allocate->buffer;
        require(buffer.scope != Scope::Global, stmt, "device code cannot allocate a tensor");
        require(std::ranges::all_of(buffer.shape, [](const Expr& size) { return as_int(size).value_or(0) >= 1; }), stmt,
                "a size of this buffer is not a positive constant");
      }
    });
  }

  std::unordered_set<std::string_view> launchers_;  ///< The functions that hold launches, and no device code.
};

}  // namespace

void verify_execution(const Module& module, bool (*applies_to)(const Function&)) {
  const ExecutionChecks checks(module);
  for (const Function& function : module.functions) {
    if (applies_to(function)) checks.check(function);
  }
}

}  // namespace tw::ir

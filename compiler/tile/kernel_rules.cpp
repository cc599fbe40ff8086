#include "compiler/tile/kernel_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include <utility>
#include "compiler/ir/calls.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/math.h"
#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/limits.h"
#include "compiler/tile/verifier.h"

namespace tw::tile {
namespace {

using ir::Op;
using ir::Scope;

constexpr int64_t kMaxTensorElements = int64_t{1} << 40;
constexpr int64_t kMaxTileElements = int64_t{1} << 28;

bool is_scalar(ir::Type type) { return !type.is_vector() && type != ir::kVoid && type != ir::kPointer; }

/// Whether the extents are positive, and their product is at most `room`.
bool fits(const std::vector<int64_t>& extents, int64_t room) {
  for (const int64_t extent : extents) room = extent < 1 ? 0 : room / extent;
  return room > 0;
}

bool is_identifier(const std::string& name) {
  const auto belongs = [](unsigned char byte) { return byte == '_' || byte > 127 || std::isalnum(byte) != 0; };
  return !name.empty() && std::ranges::all_of(name, belongs);
}

bool has_null(const std::string& text) { return text.find('\0') != std::string::npos; }

bool takes_bits_of(const ir::Expr& call, ir::Type operand) {
  if (!is_call(call, ir::kReinterpret)) return operand.is_integer() && call->type == ir::kInt32;
  return operand.bits == call->type.bits && !operand.is_bool() && !call->type.is_bool();
}

class KernelRules : public Verifier {
 public:
  using Verifier::visit;

  void visit(const ir::Expr& expr) override {
    if (expr == atomic_) return check_atomic(std::exchange(atomic_, {}));
    Verifier::visit(expr);
    if (!is_scalar(expr->type)) require(false, kLowered, "a value of type " + to_string(expr->type));
    require(expr != thread_, kLowered, "a use of the thread's index");
    if (expr->op == Op::Load) check_indices(expr->buffer, expr->args);
    if (expr->op != Op::Call) return;
    if (is_call(expr, ir::kReinterpret) || is_call(expr, ir::kPopCount) || is_call(expr, ir::kLeadingZeros)) {
      return require(expr->args.size() == 1 && takes_bits_of(expr, expr->args[0]->type), "wrong operands", expr->name);
    }
    const auto* function = std::ranges::find(ir::kMathFunctions, expr->name, &ir::MathFunction::name);
    require(function != ir::kMathFunctions.end(), "no such math function", expr->name);
    const auto has_its_type = [&](const ir::Expr& arg) { return arg->type == expr->type; };
    require(expr->type.is_float() && std::ranges::count_if(expr->args, has_its_type) == function->arity &&
                std::ssize(expr->args) == function->arity,
            "wrong operands", expr->name);
  }

  void define_buffer(const ir::Buffer& buffer) override {
    Verifier::define_buffer(buffer);
    const int64_t most = buffer->scope == Scope::Global ? kMaxTensorElements : kMaxTileElements;
    require(is_scalar(buffer->type), kLowered, "a buffer of type " + to_string(buffer->type));
    require(!buffer->shape.empty() && buffer->shape.size() <= kMaxAxes && fits(static_shape(buffer), most),
            "the shape is empty or past the limits", buffer->name);
  }

 protected:
  void check(const ir::Stmt& stmt) override {
    Verifier::check(stmt);
    atomic_ = atomic_of(stmt);
    const bool is_of_a_pass =
        (stmt.as<ir::Evaluate>() && !atomic_) || stmt.as<ir::Marked>() || stmt.as<Prefetch>() || stmt.as<SetLayout>();
    require(!is_of_a_pass, kLowered, stmt.kind());
    if (const auto* launch = stmt.as<ir::Launch>()) {
      check_launch(*launch);
    } else if (const auto* allocate = stmt.as<ir::Allocate>()) {
      require(!allocate->offset, kLowered, "an allocation with an offset");
    } else if (const auto* store = stmt.as<ir::Store>()) {
      check_indices(store->buffer, store->indices);
    } else if (const auto* parallel = stmt.as<Parallel>()) {
      check_loop(*parallel);
    } else if (const auto* loop = stmt.as<Pipelined>()) {
      require(loop->stages >= 0 && loop->stages <= kMaxStages, "the stages are not from 0 to 64", loop->var->name);
    } else if (const auto* copy = stmt.as<Copy>()) {
      require(fits(copy->source.extents, kMaxTensorElements), "the region is too large", copy->source.buffer->name);
    } else if (const auto* fill = stmt.as<Fill>()) {
      check_inside(fill->destination, false);
    } else if (const auto* gemm = stmt.as<Gemm>()) {
      check_operands(*gemm);
    } else if (const auto* trap = stmt.as<ir::Trap>()) {
      require(!has_null(trap->message), "a message cannot hold a null character", stmt.kind());
    } else if (const auto* print = stmt.as<ir::Print>()) {
      require(std::ranges::none_of(print->texts, has_null), "a message cannot hold a null character", stmt.kind());
      require(print->thread.value_or(0) >= 0, "out of range", "the thread that prints");
    }
  }

 private:
  static constexpr std::string_view kLowered = "a kernel cannot hold what only passes make";

  void check_indices(const ir::Buffer& buffer, const std::vector<ir::Expr>& indices) const {
    require(indices.size() == buffer->shape.size(), "wrong rank", buffer->name);
    require(std::ranges::all_of(indices, [](const ir::Expr& index) { return index->type.is_index(); }),
            "an index is neither int32 nor int64", buffer->name);
  }

  void check_atomic(const ir::Expr& call) {
    const std::vector<ir::Expr>& args = call->args;
    require(args.size() == 3 && args[0]->op == Op::Address && args[2]->type == ir::kBool && as_int(args[2]),
            "wrong operands", call->name);
    Verifier::visit(args[0]);
    visit(args[1]);
    const ir::Buffer& buffer = args[0]->buffer;
    const ir::Type type = buffer->type;
    check_indices(buffer, args[0]->args);
    require(buffer->scope == Scope::Global || buffer->scope == Scope::Shared, "wrong scope", buffer->name);
    require(call->type == type && args[1]->type == type && type.bits >= 16 &&
                (type.is_integer() || call->name != "atomic_or"),
            "wrong type", call->name);
  }

  void check_launch(const ir::Launch& launch) {
    thread_ = launch.thread_var;
    require(launch.cluster == 1 && launch.resident == 0, kLowered, "a launch with clusters or resident blocks");
    require(launch.raster.panel >= 0 && launch.raster.panel <= INT32_MAX, "out of range", "the raster's panel");
    for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
      if (const auto* invoke = stmt.as<ir::Invoke>()) {
        move_to(stmt.span());
        require(false, "a private function with tile operations or tile loops cannot be inlined into a launch",
                invoke->callee);
      }
    });
  }

  void check_loop(const Parallel& parallel) {
    require(!parallel.layout, kLowered, "a loop with a layout");
    require(parallel.extents.size() <= kMaxMergedLoopAxes && fits(parallel.extents, INT32_MAX),
            "past the limit of 64 axes or 2^31 - 1 iterations", Parallel::kind);
    for_each_stmt(parallel.body, [&](const ir::Stmt& stmt) {
      const auto* allocate = stmt.as<ir::Allocate>();
      if (allocate == nullptr || allocate->buffer->scope == Scope::Local) return;
      move_to(stmt.span());
      require(false, "a tile cannot be allocated inside a parallel loop", allocate->buffer->name);
    });
  }

  /// With `strict`, the region must not be known to end past its buffer.
  void check_inside(const Region& region, bool strict) const {
    for (size_t axis = 0; axis < region.extents.size(); ++axis) {
      const int64_t start = as_int(region.starts[axis]).value_or(0);
      require(start >= 0 && (strict ? start : 0) <= region.buffer->shape[axis]->int_value - region.extents[axis],
              "a region reaches outside its buffer", region.buffer->name);
    }
  }

  void check_operands(const Gemm& gemm) const {
    for (const Region* operand : {&gemm.a, &gemm.b, &gemm.c}) {
      const Scope scope = operand->buffer->scope;
      require(scope == Scope::Fragment || (scope == Scope::Shared && operand != &gemm.c),
              "a gemm's operand has the wrong scope", operand->buffer->name);
      check_inside(*operand, true);
    }
    require(
        !gemm.a.type().is_bool() && !gemm.c.type().is_bool() && (gemm.c.type().is_float() || !gemm.a.type().is_float()),
        "wrong type", gemm.c.buffer->name);
  }

  ir::Expr thread_;
  ir::Expr atomic_;  ///< The call that the statement at hand may make.
};

void check_signature(const ir::Function& function) {
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) throw ir::InvalidIr(function.span, fmt::format("{}: {}", fault, function.name));
  };
  require(is_identifier(function.name), "a function's name must be an identifier");
  require(function.is_private || function.body, "a kernel has no launch");
  std::set<std::string_view> names;
  for (const ir::Buffer& param : function.params) {
    require(param->scope == Scope::Global, "a parameter is no tensor");
    require(names.insert(param->name).second, "two tensors have one name");
  }
  for (const auto& [storage, shape, strides] : function.strided) {
    require(storage->shape.size() == 1 && shape.size() == strides.size() && fits(shape, kMaxTensorElements),
            "a strided tensor has the wrong shape");
    __int128 last = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) last += __int128{shape[axis] - 1} * strides[axis];
    require(std::ranges::all_of(strides, [](int64_t stride) { return stride >= 0; }) &&
                last < as_int(storage->shape[0]).value_or(0),
            "a strided tensor reaches outside its storage");
  }
}

/// The match's starts are bound first, so that nested blocks make no expression grow by more than a sum.
ir::Stmt opened(const BlockRealize& realize, const Span& span) {
  std::vector<ir::Stmt> stmts;
  for (size_t axis = 0; axis < realize.values.size(); ++axis) {
    const ir::Expr& var = realize.block.axes[axis].var;
    stmts.emplace_back(ir::Let{var, cast(var->type, realize.values[axis])}, span);
  }
  std::unordered_map<ir::Buffer, MatchBufferRegion> matches;
  for (MatchBufferRegion match : realize.block.matches) {
    for (ir::Expr& start : match.source.starts) {
      const ir::Expr var = ir::variable(match.buffer->name + "_start", start->type, span);
      stmts.emplace_back(ir::Let{var, start}, span);
      start = var;
    }
    matches[match.buffer] = match;
  }
  stmts.push_back(rewrite_accesses(realize.block.body, [&](ir::Access access) {
    const auto found = matches.find(access.buffer);
    if (found == matches.end() || access.indices.size() != found->second.axes.size()) return access;
    const MatchBufferRegion& match = found->second;
    return ir::Access{match.source.buffer, element_at(match.source, match.axes, access.indices)};
  }));
  return ir::seq(stmts);
}

}  // namespace

ir::Module without_blocks(ir::Module module) {
  for (ir::Function& function : module.functions) {
    function.body = rewrite_stmts(function.body, [](const ir::Stmt& stmt) {
      const auto* realize = stmt.as<BlockRealize>();
      return realize ? opened(*realize, stmt.span()) : stmt;
    });
  }
  return module;
}

void verify_kernel(const ir::Module& module) {
  if (module.functions.empty()) throw ir::InvalidIr({}, "the module has no function");
  const ir::Function& entry = module.functions.front();
  if (entry.is_private) throw ir::InvalidIr(entry.span, "the first function must not be private: " + entry.name);
  for (const ir::Function& function : module.functions) check_signature(function);
  Verifier().verify(module);
  const ir::Module plain = without_blocks(module);
  Verifier().verify(plain);
  ir::verify_execution(plain, [](const ir::Function& /*function*/) { return true; });
  KernelRules().verify(ir::inline_private_functions(plain));
  // What interprets the kernel inlines all the rest.
  ir::whole_program(plain);
}

}  // namespace tw::tile

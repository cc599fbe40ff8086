#pragma once

#include "compiler/ir/sizes.h"
#include "compiler/language/builder.h"
#include "compiler/language/user_arguments.h"
#include "compiler/language/views.h"
#include "compiler/python/functions.h"
#include "compiler/target/target.h"

namespace tw::language {

using python::Builtin;
using python::Call;
using python::Interpreter;
using python::Node;
using python::Object;
using python::Value;

struct BufferValue;
struct Callees;

/// The `with T.Kernel` block that is being traced.
struct LaunchState {
  std::vector<ir::Expr> block_vars;
  std::vector<int64_t> grid;
  std::vector<ir::Expr> thread_vars;  ///< Three, x first.
  std::vector<int64_t> threads;
  bool is_by_thread = false;    ///< Whether anything in it has depended on the thread.
  std::vector<View> annotated;  ///< Each stands in for its base throughout the launch.
  ir::Buffer random_stream;     ///< Each thread's seed, sequence and position, from T.rng_init on.
  Value reducer;                ///< The function of the enclosing `with T.attr(T.comm_reducer(...), ...)`.
};

/// The kernel function that is being traced.
struct KernelState {
  /// A private function holds launches if it is called outside one, and else device code.
  enum class Role : uint8_t { Kernel, Launcher, Device };

  const python::Function* function = nullptr;
  bool is_eager = false;
  Role role = Role::Kernel;
  Callees* callees = nullptr;                 ///< Of the whole kernel.
  std::vector<ir::Expr> scalars;              ///< The scalar parameters of a private function.
  std::map<std::string, ir::Buffer> tensors;  ///< The parameters declared so far.
  std::vector<BufferValue*> results;          ///< Made by T.empty.
  python::Arguments pass_configs;
  ir::Raster raster;          ///< Of the open launch.
  int open_bindings = 0;      ///< How many T.thread_binding loops are open.
  bool has_bindings = false;  ///< Whether there has been one.
  std::optional<LaunchState> launch;
  std::vector<View> views;          ///< In the order in which they were made.
  std::vector<ir::Buffer> scratch;  ///< Made by T.alloc_global.
  std::vector<ir::Striding> strided;
  std::map<ir::Buffer, ir::Op> reducers;
};

/// One reading of a kernel file. It gives the statements of a traced body their meaning on the device.
class Tracer final : public python::Extension {
 public:
  Tracer(python::ModuleFiles& files, const python::Arguments& arguments, const Target& target)
      : py(&files, this), builder(py), arguments(py, arguments), target(target) {}

  bool provides(std::string_view package) const override;
  std::optional<Value> find(const std::string& path) override;
  std::optional<python::Flow> execute(const Node& statement) override;
  std::optional<Value> evaluate(const Node& expression) override;

  /// Binds a name as an assignment in a traced body does.
  void bind(const Node& name, Value value);
  /// `value` as it is now: later stores change neither a scalar nor the indices of a region.
  Value fixed(const std::string& name, Value value);
  /// Runs a block under device control flow.
  void execute_nested(const Node& block);
  /// The state of the kernel function. Fails, naming `what`, if none is being traced.
  KernelState& current_kernel(std::string_view what);

  Interpreter py;
  Builder builder;
  UserArguments arguments;
  const Target& target;
  KernelState* kernel = nullptr;
  bool has_asked_capability = false;
  std::set<std::string> declared_dynamic;
  std::vector<ir::Size> sizes;  ///< If not empty, the watched arguments, which are then given at run time.
  std::map<ir::Buffer, std::vector<Value>> shapes;  ///< Of the tensors whose shapes follow watched arguments.

 private:
  void trace_evaluate(const Node& node);
  void trace_assign(std::span<const Node* const> targets, Value value);
  Value fixed_for(const Node& target, Value value);
  void trace_update(const Node& node);
  python::Flow trace_if(const Node& node, size_t first);
  void trace_while(const Node& node);
  Value trace_name(const Node& node);
  Value trace_logic(bool is_and, Value left, const std::function<Value()>& right);
  Value trace_compare(const Node& node, size_t link, Value left);
  Value trace_conditional(const Node& node);
  Value evaluate_operand(const std::function<Value()>& evaluate);
};

inline Tracer& tracer_of(Interpreter& py) { return static_cast<Tracer&>(*py.extension()); }
inline Builder& builder_of(Interpreter& py) { return tracer_of(py).builder; }

/// A statement as a value, such as that of `T.copy(...)`. It takes effect where a traced body evaluates it.
struct Operation final : Object {
  Operation(ir::Stmt stmt, size_t block) : stmt(std::move(stmt)), block(block) {}

  std::string type_name() const override { return "a tile operation"; }

  ir::Stmt stmt;
  size_t block;  ///< Where it was made.
};

inline Value operation(Interpreter& py, const ir::Stmt& stmt) {
  return py.make<Operation>(stmt, builder_of(py).current_block());
}

template <ir::StmtKind Statement>
Value operation(Interpreter& py, Statement statement) {
  return py.make<Operation>(ir::Stmt(std::move(statement), py.here()), builder_of(py).current_block());
}

}  // namespace tw::language

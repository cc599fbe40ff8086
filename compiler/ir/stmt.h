#pragma once

#include "compiler/ir/visitor.h"

// The statements of the core dialect.
namespace tw::ir {

/// Statements in order. Build it with `seq`.
struct Seq {
  static constexpr std::string_view kind = "Seq";
  std::vector<Stmt> stmts;

  static void parts(auto& self, auto& each) { each(self.stmts); }
};

/// Binds `var`, once, for the rest of the enclosing body.
struct Let {
  static constexpr std::string_view kind = "Let";
  Expr var;
  Expr value;

  static void parts(auto& self, auto& each) {
    each(self.value);
    each.define(self.var);
  }
};

/// Makes uninitialised storage for the rest of the enclosing body.
struct Allocate {
  static constexpr std::string_view kind = "Allocate";
  Buffer buffer;
  std::optional<int64_t> offset;  ///< In bytes, once the buffer has a place in the block's memory.

  static void parts(auto& self, auto& each) { each.define(self.buffer); }
};

/// `value` has the buffer's element type. A vector fills the elements that lie from there on in memory.
struct Store {
  static constexpr std::string_view kind = "Store";
  Buffer buffer;
  std::vector<Expr> indices;
  Expr value;

  static void parts(auto& self, auto& each) {
    each(self.value);
    each(self.buffer);
    each(self.indices);
  }
};

/// Makes a call for its effect.
struct Evaluate {
  static constexpr std::string_view kind = "Evaluate";
  Expr value;

  static void parts(auto& self, auto& each) { each(self.value); }
};

struct If {
  static constexpr std::string_view kind = "If";
  Expr condition;
  Stmt then;
  Stmt otherwise;

  static void parts(auto& self, auto& each) {
    each(self.condition);
    each(self.then);
    each(self.otherwise);
  }
};

enum class LoopMode : uint8_t {
  Serial,
  Unrolled,    ///< By `unroll_factor`, or wholly if that is 0.
  Expanded,    ///< Wholly, in the IR. The extent is static.
  Vectorized,  ///< The iterations are independent, and the extent is static.
};

/// Runs `var` from 0 to below `extent`, which has its type, is evaluated once and may be 0 or less.
struct For {
  static constexpr std::string_view kind = "For";
  Expr var;
  Expr extent;
  Stmt body;
  LoopMode mode = LoopMode::Serial;
  int unroll_factor = 0;

  static void parts(auto& self, auto& each) {
    each(self.extent);
    each.define(self.var);
    each(self.body);
  }
};

struct While {
  static constexpr std::string_view kind = "While";
  Expr condition;
  Stmt body;

  static void parts(auto& self, auto& each) {
    each(self.condition);
    each(self.body);
  }
};

/// `break` or `continue`, of the innermost loop.
struct Jump {
  static constexpr std::string_view kind = "Jump";
  bool leaves_loop = true;

  static void parts(auto& /*self*/, auto& /*each*/) {}
};

/// Runs `body`, and carries a message from one pass to a later one.
struct Marked {
  static constexpr std::string_view kind = "Marked";
  std::string mark;
  Stmt body;

  static void parts(auto& self, auto& each) { each(self.body); }
};

/// The order in which blocks should start: in panels of `panel` rows (or columns) of the grid. 0 is plain order.
struct Raster {
  int64_t panel = 0;
  bool by_column = false;
};

/// Runs `body` for every block of a grid, in any order. All blocks end before the next statement starts.
struct Launch {
  static constexpr std::string_view kind = "Launch";
  std::vector<Expr> block_vars;  ///< 1 to 3 int32 variables, x first.
  std::vector<Expr> grid;        ///< Fewer than 2^31 blocks in all.
  Expr thread_var;               ///< An int32: the thread's flat index in its block.
  int64_t threads = 128;
  Stmt body;
  Raster raster;
  int cluster = 1;   ///< On a GPU, how many neighbouring blocks run together and may write each other's shared memory.
  int resident = 0;  ///< On a GPU, how many blocks an SM must have registers for; 0 leaves that to the assembler.

  static void parts(auto& self, auto& each) {
    each(self.grid);
    for (auto& var : self.block_vars) each.define(var);
    each.define(self.thread_var);
    each(self.body);
  }
};

/// Runs a private function of the module: inside a launch if that function holds none, and else outside.
struct Invoke {
  static constexpr std::string_view kind = "Invoke";
  std::string callee;
  std::vector<Buffer> buffers;  ///< One for each of its params, with that type and shape.
  std::vector<Expr> scalars;
  Span stack;  ///< The call's place in the kernel, for the callee's asserts, where the statement's span is another.

  static void parts(auto& self, auto& each) {
    each(self.buffers);
    each(self.scalars);
  }
};

/// A parameter with strides. The function sees its storage, which has one axis; users see it in this shape.
struct Striding {
  Buffer storage;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  ///< In elements.
};

/// A kernel, whose body is a sequence of launches; or a private function, which may hold device code instead.
struct Function {
  std::string name;
  std::vector<Buffer> params;
  std::vector<Buffer> outputs;  ///< The params that the kernel declares as its results, which start uninitialised.
  Stmt body;
  Span span;
  bool is_private = false;      ///< It runs only where it is invoked.
  std::vector<Expr> scalars;    ///< The variables that a private function is given besides its params.
  std::vector<Buffer> scratch;  ///< The params that serve the kernel alone. They start uninitialised.
  std::vector<Striding> strided;
  std::vector<std::string> sizes;  ///< Those that it is given at run time (see sizes.h), in order.
};

/// The first function is the entry. A private function stands after all that invoke it.
struct Module {
  std::vector<Function> functions;
};

/// The statements in order, with nested sequences spliced in and empty statements dropped.
Stmt seq(const std::vector<Stmt>& stmts);

/// What a sequence holds; for any other statement, itself.
std::vector<Stmt> statements_of(const Stmt& stmt);

/// `then` under `condition`, which is dropped if it is constant.
Stmt guarded(const Expr& condition, const Stmt& then);

/// A loop of a static extent; `body` is in terms of `var`. Takes the span of `var`.
Stmt loop(const Expr& var, int64_t extent, Stmt body, LoopMode mode = LoopMode::Serial);

/// A call for its effect.
Stmt call_statement(std::string name, std::vector<Expr> args, const Span& span);

}  // namespace tw::ir

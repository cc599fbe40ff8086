#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "compiler/ir/linear.h"
#include "compiler/ir/traverse.h"
#include "compiler/python/interpreter.h"

namespace tw::language {

/// Collects statements into nested blocks, and knows in which of them each variable and buffer lives.
/// Its errors and spans take the interpreter's current place.
class Builder {
 public:
  enum class Block : uint8_t {
    Function,
    Launch,
    Branch,
    Loop,
    Parallel,
    Operand,  ///< Of an expression that the device may skip. It can hold no statement.
  };

  explicit Builder(python::Interpreter& py) : py_(py) {}

  /// The statements that `fill` emits.
  ir::Stmt collect(Block kind, const std::function<void()>& fill);
  /// The same for the body of a function, to which the blocks that are open now do not belong.
  ir::Stmt collect_function(const std::function<void()>& fill);
  void emit(const ir::Stmt& stmt);
  template <ir::StmtKind Node>
  void emit(Node node) {
    emit(ir::Stmt(std::move(node), py_.here()));
  }

  size_t depth() const { return open_.size(); }
  bool has_statements() const { return !open_.back().stmts.empty(); }
  /// The innermost Loop or Parallel, if there is one.
  std::optional<Block> innermost_loop() const;
  /// Whether a block of that kind is open, not counting the outermost `depth`.
  bool is_inside(Block kind, size_t depth = 0) const;
  /// Fails unless a launch is open. `what` starts the message.
  void require_launch(std::string_view what) const;

  /// A variable of the current block that counts from 0.
  ir::Expr counter(std::string name, ir::Type type);
  /// A variable that the current function is given.
  ir::Expr parameter(std::string name, ir::Type type) { return variable(std::move(name), type); }
  /// A variable bound to what `value` is now. A constant stands for itself.
  ir::Expr snapshot(const std::string& name, const ir::Expr& value);
  void declare(const ir::Buffer& buffer);

  /// Names the current block, for `is_open`.
  size_t current_block() const { return open_.empty() ? 0 : open_.back().id; }
  bool is_open(size_t block) const { return is_open_[block]; }
  bool is_live(const ir::Buffer& buffer) const { return is_open(buffer_blocks_.at(buffer)); }
  bool is_live(const ir::Expr& expr) { return is_open(facts(expr).block); }
  /// Fails if the expression is too large, or uses what has died with its block.
  const ir::Expr& checked(const ir::Expr& expr);

  /// An index in terms of the counters, as far as its variables are known.
  ir::Expr written_out(const ir::Expr& index) const { return substitute(index, snapshots_); }

  /// Of two indices, if it is static.
  std::optional<int64_t> difference(const ir::Expr& high, const ir::Expr& low) const;
  /// Whether an index is below 0 however long the loops and the grid are.
  bool is_negative(const ir::Expr& index) const;
  bool uses_parallel_index(const ir::Expr& index) const;

 private:
  struct OpenBlock {
    Block kind;
    size_t id;
    std::vector<ir::Stmt> stmts;
  };

  struct Facts {
    ir::Expr owner;    ///< Keeps the key of `facts_` from being used again.
    size_t block = 0;  ///< The innermost that it depends on.
    size_t size = 1;
    size_t height = 1;
  };

  const Facts& facts(const ir::Expr& expr);
  ir::Expr variable(std::string name, ir::Type type);

  ir::Linear linear(const ir::Expr& index) const;

  python::Interpreter& py_;
  std::vector<OpenBlock> open_;
  std::vector<bool> is_open_{true};
  size_t statements_ = 0;
  std::unordered_map<const ir::ExprNode*, Facts> facts_;
  std::unordered_map<ir::Buffer, size_t> buffer_blocks_;
  std::unordered_map<const ir::ExprNode*, Block> counters_;
  ir::Substitution snapshots_;  ///< The values of small index variables, in terms of the other variables.
};

}  // namespace tw::language

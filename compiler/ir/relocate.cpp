#include "compiler/ir/relocate.h"

#include <unordered_map>
#include <utility>

namespace tw::ir {
namespace {

/// Meets the functions and statements in the order in which they were printed. One statement may stand in several
/// places, so its identity would not do.
class Relocator : public Mutator {
 public:
  Relocator(const Listing& listing, const std::string& path)
      : file_(std::make_shared<const SourceFile>(SourceFile{path, listing.text})), lines_(listing.lines) {}

  void relocate(Function& function) {
    variables_.clear();
    buffers_.clear();
    name_ = function.name;
    function.span = here_ = next_line();
    for (Buffer& param : function.params) param = mutate_buffer(param);
    for (Buffer& output : function.outputs) output = mutate_buffer(output);
    for (Buffer& scratch : function.scratch) scratch = mutate_buffer(scratch);
    for (Striding& striding : function.strided) striding.storage = mutate_buffer(striding.storage);
    for (Expr& scalar : function.scalars) scalar = define(scalar);
    function.body = mutate(function.body);
  }

  Stmt mutate(const Stmt& stmt) override {
    if (!stmt) return stmt;
    if (stmt.as<Seq>()) return seq(stmt.mutate_parts(*this).as<Seq>()->stmts);
    const Span outer = std::exchange(here_, next_line());
    Stmt inner = stmt.mutate_parts(*this);
    if (const auto* invoke = inner.as<Invoke>(); invoke && !invoke->stack) {
      inner = {Invoke{invoke->callee, invoke->buffers, invoke->scalars, stmt.span()}, here_};
    }
    return inner.at(std::exchange(here_, outer));
  }

  Expr mutate(const Expr& expr) override {
    if (expr->op != Op::Var) return moved(expr);
    Expr& var = variables_[expr];
    if (!var) var = moved(expr);
    return var;
  }

  Expr define(const Expr& var) override { return variables_[var] = moved(var); }

  Buffer mutate_buffer(const Buffer& buffer) override {
    const auto found = buffers_.find(buffer);
    return found == buffers_.end() ? define_buffer(buffer) : found->second;
  }

  Buffer define_buffer(const Buffer& buffer) override {
    BufferNode node = *buffer;
    node.shape = mutate_all(node.shape);
    node.span = here_;
    return buffers_[buffer] = std::make_shared<const BufferNode>(std::move(node));
  }

 private:
  Span next_line() { return make_span(file_, lines_.at(next_++), 1, name_); }

  /// Copies the node, since building it anew could fold it.
  Expr moved(const Expr& expr) {
    ExprNode node = *expr.get();
    node.args = mutate_all(node.args);
    if (node.buffer) node.buffer = mutate_buffer(node.buffer);
    node.span = here_;
    return Expr(std::make_shared<const ExprNode>(std::move(node)));
  }

  std::shared_ptr<const SourceFile> file_;
  const std::vector<int>& lines_;
  size_t next_ = 0;
  std::string name_;
  Span here_;
  std::unordered_map<Expr, Expr, ByIdentity> variables_;
  std::unordered_map<Buffer, Buffer> buffers_;
};

}  // namespace

Module relocate(Module module, const Listing& listing, const std::string& path) {
  Relocator relocator(listing, path);
  for (Function& function : module.functions) relocator.relocate(function);
  return module;
}

}  // namespace tw::ir

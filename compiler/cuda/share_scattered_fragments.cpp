#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/operations.h"

namespace tw::cuda {
namespace {

struct ScatterFinder : ir::Visitor {
  void visit(const ir::Expr& expr) override {
    if (expr->buffer) share(expr->buffer);
    Visitor::visit(expr);
  }

  void visit(const ir::Stmt& stmt) override {
    if (const auto* store = stmt.as<ir::Store>()) share(store->buffer);
    const auto* copy = stmt.as<tile::Copy>();
    if (copy && copy->destination.buffer->scope == ir::Scope::Local) share(copy->source.buffer);
    if (!stmt.as<tile::Parallel>()) Visitor::visit(stmt);
  }

  void share(const ir::Buffer& buffer) {
    if (buffer->scope != ir::Scope::Fragment || shared.contains(buffer)) return;
    shared[buffer] = ir::make_buffer(buffer->name, buffer->type, static_shape(buffer), ir::Scope::Shared, buffer->span);
  }

  std::unordered_map<ir::Buffer, ir::Buffer> shared;
};

}  // namespace

ir::Launch share_scattered_fragments(ir::Launch launch, const Context& /*context*/) {
  ScatterFinder finder;
  finder.visit(launch.body);
  launch.body = replace_buffers(launch.body, finder.shared);
  return launch;
}

}  // namespace tw::cuda

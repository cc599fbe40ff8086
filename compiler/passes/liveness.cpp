#include "compiler/passes/liveness.h"

#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::passes {

Liveness::Liveness(const ir::Stmt& body) { before(body, {}, true); }

void Liveness::use(const std::vector<ir::Buffer>& buffers, Buffers& live, bool notes) {
  for (const ir::Buffer& buffer : buffers) {
    if (buffer->scope != ir::Scope::Shared) continue;
    live.insert(buffer);
    if (!notes) continue;
    for (const ir::Buffer& other : live) pairs_.insert({{buffer, other}, {other, buffer}});
  }
}

Liveness::Buffers Liveness::before(const ir::Stmt& stmt, Buffers live, bool notes) {
  if (const auto* sequence = stmt.as<ir::Seq>()) {
    for (auto part = sequence->stmts.rbegin(); part != sequence->stmts.rend(); ++part)
      live = before(*part, std::move(live), notes);
  } else if (const auto* branch = stmt.as<ir::If>()) {
    Buffers otherwise = before(branch->otherwise, live, notes);
    live = before(branch->then, std::move(live), notes);
    live.merge(otherwise);
    use(tile::effects_of(branch->condition).read, live, notes);
  } else if (const auto* loop = stmt.as<ir::For>(); loop && !jumps_out(loop->body)) {
    // What an iteration reads before it writes lives throughout.
    live.merge(before(loop->body, {}, false));
    if (notes) before(loop->body, live, true);
    use(tile::effects_of(loop->extent).read, live, notes);
  } else {
    use(tile::effects_of(stmt).touched(), live, notes);
    live.erase(tile::overwritten_by(stmt));
  }
  return live;
}

}  // namespace tw::passes

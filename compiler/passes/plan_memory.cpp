#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/liveness.h"
#include "compiler/passes/passes.h"
#include "compiler/source/error.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/effects.h"

namespace tw::passes {
namespace {

/// One row of all shared-memory banks, and two cache lines.
constexpr int64_t kAlignment = 128;

struct Tenancy {
  ir::Buffer buffer;
  size_t first;  ///< The first and last of the launch's outermost statements that touch the buffer.
  size_t last;
  int64_t offset = 0;

  int64_t end() const { return offset + byte_size(buffer); }
};

std::vector<Tenancy> lives_in(const ir::Stmt& body) {
  std::vector<Tenancy> lives;
  const std::vector<ir::Stmt> stmts = statements_of(body);
  for (size_t position = 0; position < stmts.size(); ++position) {
    for (const ir::Buffer& buffer : tile::effects_of(stmts[position]).touched()) {
      if (buffer->scope != ir::Scope::Shared) continue;
      const auto known = std::ranges::find(lives, buffer, &Tenancy::buffer);
      if (known == lives.end()) {
        lives.push_back({buffer, position, position});
      } else {
        known->last = position;
      }
    }
  }
  return lives;
}

/// Puts each buffer, largest first, in the lowest gap among those that live at the same time.
void place(std::vector<Tenancy>& lives, const tile::Alignments& alignments, const Liveness* liveness) {
  std::ranges::stable_sort(lives, std::greater(), [](const Tenancy& life) { return byte_size(life.buffer); });
  for (auto life = lives.begin(); life != lives.end(); ++life) {
    const auto asked = alignments.find(life->buffer);
    const int64_t alignment = asked == alignments.end() ? kAlignment : std::max(asked->second, kAlignment);
    life->offset = 0;
    std::vector<Tenancy> placed(lives.begin(), life);
    std::ranges::sort(placed, {}, &Tenancy::offset);
    for (const Tenancy& other : placed) {
      const bool together = other.first <= life->last && life->first <= other.last &&
                            (!liveness || liveness->overlap(life->buffer, other.buffer));
      if (together && other.offset < life->end() && life->offset < other.end()) {
        life->offset = ir::round_up(other.end(), alignment);
      }
    }
  }
}

int64_t bytes_of(const std::vector<Tenancy>& lives) {
  return lives.empty() ? 0 : std::ranges::max(lives, {}, &Tenancy::end).end();
}

void check_fit(const std::vector<Tenancy>& lives, const Target& target) {
  const int64_t bytes = bytes_of(lives);
  if (bytes <= target.max_shared_bytes) return;
  const char* memory = target.is_cuda() ? "shared memory" : "scratch memory";
  throw Unfit(
      lives[0].buffer->span, memory,
      fmt::format("a block needs {} bytes of {}, and {} has {}", bytes, memory, target.name, target.max_shared_bytes),
      "use smaller tiles or fewer stages");
}

}  // namespace

ir::Launch plan_memory(ir::Launch launch, const Context& context) {
  std::vector<Tenancy> lives = lives_in(launch.body);
  const tile::Alignments alignments = tile::alignments_in(launch.body);
  place(lives, alignments, nullptr);
  // Sharing within a loop costs barriers in every iteration.
  if (bytes_of(lives) > context.target.max_shared_bytes) {
    const Liveness liveness(launch.body);
    place(lives, alignments, &liveness);
  }
  check_fit(lives, context.target);
  launch.body = rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) {
    if (stmt.as<tile::AlignStorage>()) return ir::Stmt();
    const auto* allocate = stmt.as<ir::Allocate>();
    if (allocate == nullptr || allocate->buffer->scope != ir::Scope::Shared) return stmt;
    const auto life = std::ranges::find(lives, allocate->buffer, &Tenancy::buffer);
    return life == lives.end() ? ir::Stmt() : ir::Stmt(ir::Allocate{life->buffer, life->offset}, stmt.span());
  });
  return launch;
}

}  // namespace tw::passes

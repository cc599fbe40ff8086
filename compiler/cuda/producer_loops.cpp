#include "compiler/cuda/producer_loops.h"

#include <algorithm>

#include <functional>
#include <utility>
#include "compiler/cuda/bulk_copies.h"
#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/analyzer.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

class Finder {
 public:
  Finder(const ir::Launch& launch, const passes::Context& context)
      : launch_(launch),
        context_(context),
        dependence_(launch),
        effects_(tile::effects_of(launch.body)),
        layouts_(passes::layouts_in(launch.body)),
        analyzer_(launch) {
    analyzer_.enter_all(launch.body);
  }

  void search(const Stmt& stmt, Dependence::Causes control) {
    if (const auto* sequence = stmt.as<ir::Seq>()) {
      for (const Stmt& part : sequence->stmts) search(part, control);
    } else if (const auto* branch = stmt.as<ir::If>()) {
      control |= dependence_.of(branch->condition);
      search(branch->then, control);
      search(branch->otherwise, control);
    } else if (const auto* outer = stmt.as<ir::For>()) {
      if (jumps_out(outer->body)) control.set(Dependence::kProgress);
      search(outer->body, control | dependence_.of(outer->extent));
    } else if (const auto* open_ended = stmt.as<ir::While>()) {
      search(open_ended->body, control.set(Dependence::kProgress));
    } else if (const auto* loop = stmt.as<tile::Pipelined>()) {
      consider({stmt, passes::schedule_pipeline(*loop, launch_), control | dependence_.of(loop->extent)});
    }
  }

  std::vector<Stmt> single_loads() const {
    std::vector<Stmt> loads;
    const std::vector<Stmt> stmts = statements_of(launch_.body);
    for (auto stmt = stmts.begin(); stmt != stmts.end(); ++stmt) {
      if (!is_bulk_load(*stmt) || dependence_.of(stmt->as<tile::Copy>()->source.starts)[Dependence::kProgress])
        continue;
      const ir::Buffer tile = passes::tile_of(*stmt);
      const Stmt later = ir::seq(std::vector(stmt + 1, stmts.end()));
      const auto reads_it = [&](const tile::Gemm& gemm) { return gemm.a.buffer == tile || gemm.b.buffer == tile; };
      if (multiplies(later, reads_it) && !tile::effects_of(later).writes(tile) &&
          !tile::effects_of(ir::seq(std::vector(stmts.begin(), stmt))).touches(tile)) {
        loads.push_back(*stmt);
      }
    }
    return loads;
  }

  std::vector<ProducerLoop> found;

 private:
  void consider(ProducerLoop loop) {
    passes::PipelineSchedule& schedule = loop.schedule;
    schedule.consumers = statements_of(loop.stmt.as<tile::Pipelined>()->body);
    for (const Stmt& producer : std::exchange(schedule.producers, {})) {
      const ir::Buffer tile = passes::tile_of(producer);
      const auto is_original = [&](const Stmt& stmt) { return stmt.as<tile::Copy>() && passes::tile_of(stmt) == tile; };
      if (is_bulk_load(producer) && std::erase_if(schedule.consumers, is_original) > 0) {
        schedule.producers.push_back(producer);
        loop.sources.push_back(dependence_.of(producer.as<tile::Copy>()->source.starts));
      } else {
        loop.other_bytes += byte_size(tile);
      }
    }
    if (!schedule.producers.empty() && multiplies(ir::seq(schedule.consumers), [](const auto&) { return true; })) {
      found.push_back(std::move(loop));
    }
  }

  /// Whether `code` holds a warpgroup gemm that passes the test.
  bool multiplies(const Stmt& code, const std::function<bool(const tile::Gemm&)>& test) const {
    bool holds = false;
    for_each_stmt(code, [&](const Stmt& stmt) {
      holds = holds || (is_warpgroup_gemm(stmt, launch_.threads, context_, layouts_) && test(*stmt.as<tile::Gemm>()));
    });
    return holds;
  }

  bool is_bulk_load(const Stmt& stmt) const {
    const auto* copy = stmt.as<tile::Copy>();
    if (copy == nullptr || !is_whole(copy->destination)) return false;
    const ir::Buffer& tile = copy->destination.buffer;
    // No barrier is placed for what a load reads.
    const auto needs_barrier = [&](const ir::Buffer& read) { return is_in_memory(read) && effects_.writes(read); };
    return has_tensor_map(copy->source, analyzer_) && copy->source.buffer->type == tile->type &&
           has_hardware_swizzle(tile) && std::ranges::none_of(tile::effects_of(stmt).read, needs_barrier);
  }

  const ir::Launch& launch_;
  const passes::Context& context_;
  const Dependence dependence_;
  const tile::Effects effects_;
  const passes::Layouts layouts_;
  tile::Analyzer analyzer_;
};

}  // namespace

bool ProducerLoop::is_foreseeable() const {
  const auto follows_progress = [](const Dependence::Causes& causes) { return causes[Dependence::kProgress]; };
  return !follows_progress(control) && std::ranges::none_of(sources, follows_progress);
}

std::vector<ProducerLoop> find_producer_loops(const ir::Launch& launch, const passes::Context& context) {
  Finder finder(launch, context);
  finder.search(launch.body, {});
  return std::move(finder.found);
}

std::vector<Stmt> find_single_loads(const ir::Launch& launch, const passes::Context& context) {
  return Finder(launch, context).single_loads();
}

}  // namespace tw::cuda

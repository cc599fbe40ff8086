#include "compiler/cuda/producer_loops.h"

#include <algorithm>

#include "compiler/cuda/bulk_copies.h"
#include "compiler/cuda/gemm_plan.h"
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

  /// Descends through the control flow that the producer can repeat for itself.
  void search(const Stmt& stmt, Dependence::Causes control) {
    if (control[Dependence::kProgress]) return;
    if (const auto* sequence = stmt.as<ir::Seq>()) {
      for (const Stmt& part : sequence->stmts) search(part, control);
    } else if (const auto* branch = stmt.as<ir::If>()) {
      control |= dependence_.of(branch->condition);
      search(branch->then, control);
      search(branch->otherwise, control);
    } else if (const auto* outer = stmt.as<ir::For>()) {
      if (!jumps_out(outer->body)) search(outer->body, control | dependence_.of(outer->extent));
    } else if (const auto* loop = stmt.as<tile::Pipelined>()) {
      consider({stmt, passes::schedule_pipeline(*loop, launch_), control | dependence_.of(loop->extent)});
    }
  }

  std::vector<ProducerLoop> found;

 private:
  void consider(ProducerLoop loop) {
    const passes::PipelineSchedule& schedule = loop.schedule;
    if (loop.control[Dependence::kProgress] || schedule.stages < 2 || schedule.producers.empty()) return;
    for (const Stmt& producer : schedule.producers) {
      if (!producer.as<tile::Copy>()) return;
      const tile::Copy& copy = *producer.as<tile::Copy>();
      loop.sources.push_back(dependence_.of(copy.source.starts));
      if (loop.sources.back()[Dependence::kProgress] || !is_bulk_load(copy)) return;
    }
    bool multiplies = false;
    for_each_stmt(ir::seq(schedule.consumers), [&](const Stmt& stmt) {
      multiplies = multiplies || is_warpgroup_gemm(stmt, launch_.threads, context_, layouts_);
    });
    if (multiplies) found.push_back(std::move(loop));
  }

  bool is_bulk_load(const tile::Copy& copy) const {
    const ir::Buffer& tile = copy.destination.buffer;
    return has_tensor_map(copy.source, analyzer_) && !effects_.writes(copy.source.buffer) &&
           copy.source.buffer->type == tile->type && has_hardware_swizzle(tile);
  }

  const ir::Launch& launch_;
  const passes::Context& context_;
  const Dependence dependence_;
  const tile::Effects effects_;
  const passes::Layouts layouts_;
  tile::Analyzer analyzer_;
};

}  // namespace

std::vector<ProducerLoop> find_producer_loops(const ir::Launch& launch, const passes::Context& context) {
  Finder finder(launch, context);
  finder.search(launch.body, {});
  return std::move(finder.found);
}

}  // namespace tw::cuda

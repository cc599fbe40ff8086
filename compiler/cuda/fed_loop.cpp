#include "compiler/cuda/fed_loop.h"

#include <algorithm>
#include <utility>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/loop_phases.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;
using Stmts = std::vector<Stmt>;

/// Gives a loop one of three forms: gemms that stay in flight from one iteration to the next, a last gemm that runs
/// beside the next iteration's work, or its own order.
class Feeder {
 public:
  Feeder(const ProducerLoop& loop, const ir::Launch& launch, bool has_producer, const Context& context)
      : found_(loop),
        work_(loop.schedule.consumers),
        stages_(loop.schedule.stages),
        launch_(launch),
        has_producer_(has_producer),
        context_(context),
        layouts_(passes::layouts_in(launch.body)),
        span_(loop.stmt.span()),
        loop_(*loop.stmt.as<tile::Pipelined>()),
        phases_(find_phases(work_, [&](const Stmt& stmt) { return is_gemm(stmt); })) {}

  FedCode run(const Cluster& cluster) && {
    make_feeds(cluster);
    const Stmt counting = fix_extent(loop_, span_);
    const Stmt code = ir::seq({counting, start_loads(),
                               only_multiplies()     ? multiply_ahead()
                               : should_delay_last() ? delay_last()
                                                     : in_order()});
    return {code, std::move(feeds_)};
  }

 private:
  bool is_gemm(const Stmt& stmt) const { return is_warpgroup_gemm(stmt, launch_.threads, context_, layouts_); }
  Expr number(int64_t value) const { return ir::int_constant(value, loop_.var->type, span_); }

  /// With two phases, the tiles of the last gemm get a feed of their own, so that the others are refilled sooner.
  void make_feeds(const Cluster& cluster) {
    const Stmt plain = rewrite_stmts(ir::seq(work_), [&](const Stmt& stmt) { return is_gemm(stmt) ? Stmt() : stmt; });
    const tile::Effects last = phases_ ? tile::effects_of(phases_->last) : tile::Effects();
    for (const bool is_late : {false, true}) {
      std::vector<Feed::Load> loads;
      for (size_t producer = 0; producer < found_.sources.size(); ++producer) {
        const Stmt& copy = found_.schedule.producers[producer];
        if (last.touches(passes::tile_of(copy)) != is_late) continue;
        loads.push_back({copy, cluster.shares(found_, producer) ? cluster.size : 1});
      }
      if (!loads.empty()) feeds_.emplace_back(std::move(loads), stages_, launch_.block_vars[cluster.axis], plain);
    }
  }

  Stmt fill(const Feed& feed, const Expr& iteration) const {
    return duplicate(feed.fill(), {{loop_.var.get(), iteration}});
  }

  /// A producer loads every iteration's tiles as soon as it can. Without one, the ring is filled once, and each slot
  /// again after its release.
  Stmt start_loads() const {
    const Expr iteration = ir::variable(loop_.var->name, loop_.var->type, span_);
    Stmts fills;
    for (const Feed& feed : feeds_) fills.push_back(fill(feed, iteration));
    const Expr count = has_producer_ ? loop_.extent : binary(ir::Op::Min, loop_.extent, number(stages_));
    return by_loader({ir::For{iteration, count, ir::seq(fills), ir::LoopMode::Unrolled, 1}, span_}, has_producer_,
                     launch_.thread_var);
  }

  Stmt release(const Feed& feed, const Expr& slot, const Expr& iteration) const {
    if (has_producer_) return feed.release(slot);
    const Expr next = iteration + stages_;
    return ir::seq({feed.release(slot),
                    guarded(less(next, loop_.extent), by_loader(fill(feed, next), false, launch_.thread_var))});
  }

  /// `stmts` on the feed's next slot, which is awaited before its first use. Given the iteration, it is released after
  /// its last use, but not among the first `held` statements.
  Stmts on_next_slot(Stmts stmts, const Feed& feed, const std::optional<Expr>& iteration, size_t held = 0) const {
    const Expr slot = ir::variable("slot", ir::kInt32, span_);
    std::optional<size_t> first;
    for (size_t position = 0; position < stmts.size(); ++position) {
      if (!feed.serves(stmts[position])) continue;
      stmts[position] = in_slot(stmts[position], feed.tiles, slot);
      first = first.value_or(position);
      held = std::max(held, position + 1);
    }
    // The statements keep their positions, for the next feed.
    Stmt& opening = stmts[first.value_or(0)];
    opening = ir::seq({feed.ring.await(slot), opening});
    Stmt& closing = stmts[std::max<size_t>(held, 1) - 1];
    if (iteration) closing = ir::seq({closing, release(feed, slot, *iteration)});
    stmts.front() = ir::seq({{ir::Let{slot, feed.ring.consumer.slot()}, span_}, stmts.front()});
    stmts.back() = ir::seq({stmts.back(), feed.ring.consumer.advance()});
    return stmts;
  }

  Stmt in_order() const {
    Stmts stmts = work_;
    for (const Feed& feed : feeds_) stmts = on_next_slot(std::move(stmts), feed, loop_.var);
    if (found_.other_bytes == 0) return passes::pipeline_loop(loop_, ir::seq(stmts), context_, span_);
    tile::Pipelined loop = loop_;
    loop.body = ir::seq(stmts);
    return {std::move(loop), span_};
  }

  bool only_multiplies() const {
    const auto is_independent = [&](const Stmt& stmt) {
      return is_gemm(stmt) && std::ranges::none_of(work_, [&](const Stmt& other) {
               return is_gemm(other) && must_wait(*stmt.as<tile::Gemm>(), *other.as<tile::Gemm>());
             });
    };
    return stages_ > 1 && std::ranges::all_of(work_, is_independent);
  }

  /// Starts this iteration's gemms before it waits for the last one's, so that the tensor cores never run dry.
  Stmt multiply_ahead() const {
    const Feed& feed = feeds_.front();
    const Expr slot_before = feed.ring.consumer.slot_before();
    Stmts stmts;
    Stmts pins;
    for (const Stmt& gemm : work_) {
      stmts.push_back(marked(kInFlightMark, gemm, gemm.span()));
      pins.push_back(pin_registers(*gemm.as<tile::Gemm>(), layouts_, span_));
    }
    stmts.push_back(wait_for_gemms(work_.size(), span_));
    stmts.push_back(guarded(less(number(0), loop_.var), release(feed, slot_before, loop_.var - 1)));

    const bool runs_once = std::ranges::count(statements_of(launch_.body), found_.stmt) > 0;
    const Stmt last_release = guarded(less(number(0), loop_.extent), feed.release(slot_before));
    // The first pins keep the sums' initial values from being set on the way round a loop that does not run.
    return ir::seq({ir::seq(pins),
                    passes::pipeline_loop(loop_, ir::seq(on_next_slot(stmts, feed, std::nullopt)), context_, span_),
                    wait_for_gemms(0, span_), ir::seq(pins),
                    runs_once ? marked(kBetweenTilesMark, last_release, span_) : last_release});
  }

  /// The feed of the last gemm's tiles, if it has any.
  const Feed* late_feed() const { return feeds_.back().serves(phases_->last) ? &feeds_.back() : nullptr; }

  /// Whether that feed's slot serves two iterations: its own, and the next in the delayed gemm.
  bool is_held_twice() const {
    return late_feed() != nullptr && late_feed()->serves(ir::seq(Stmts(work_.begin(), work_.end() - 1)));
  }

  /// Only if a slot stays free for the loads, and the registers hold both phases at once.
  bool should_delay_last() const {
    return context_.knobs.overlap > 0 && phases_ && phases_->can_delay_last && found_.other_bytes == 0 &&
           stages_ > (is_held_twice() ? 2 : 1) && (has_producer_ || fits_in_registers(launch_, context_.target));
  }

  /// The last gemm of an iteration that has otherwise ended, and what follows that gemm's end.
  std::pair<Stmt, Stmt> last_gemm_of(const Expr& iteration) const {
    const Stmt gemm = substitute(phases_->last, {{loop_.var.get(), iteration}});
    const Feed* feed = late_feed();
    if (feed == nullptr) return {gemm, {}};
    const BarrierRing::Cursor& cursor = feed->ring.consumer;
    const bool is_held = is_held_twice();
    const Expr slot = ir::variable("slot", ir::kInt32, span_);
    return {ir::seq({{ir::Let{slot, is_held ? cursor.slot_before() : cursor.slot()}, span_},
                     is_held ? Stmt() : feed->ring.await(slot),
                     in_slot(gemm, feed->tiles, slot)}),
            ir::seq({release(*feed, slot, iteration), is_held ? Stmt() : cursor.advance()})};
  }

  /// Iteration `index` less its last gemm, around that of the one before, if there is one.
  Stmt delayed_iteration(const Expr& index, bool is_first) const {
    const auto [gemm, ending] = is_first ? std::pair<Stmt, Stmt>() : last_gemm_of(loop_.var - 1);
    Stmts stmts = phases_->first;
    stmts.push_back(gemm);
    const size_t started = stmts.size();
    stmts.insert(stmts.end(), phases_->beside.begin(), phases_->beside.end());
    stmts.push_back(ending);
    stmts.insert(stmts.end(), phases_->after.begin(), phases_->after.end());
    for (const Feed& feed : feeds_) {
      if (&feed != late_feed()) {
        stmts = on_next_slot(std::move(stmts), feed, loop_.var, started);
      } else if (is_held_twice()) {
        stmts = on_next_slot(std::move(stmts), feed, std::nullopt);
      }
    }
    return duplicate(ir::seq(stmts), {{loop_.var.get(), index}});
  }

  /// The first iteration stands before the loop: under a condition, the assembler would run wgmmas one at a time.
  Stmt delay_last() const {
    const tile::Pipelined rest{ir::variable(loop_.var->name, loop_.var->type, span_), loop_.extent - 1};
    const auto [gemm, ending] = last_gemm_of(rest.extent);
    return guarded(
        less(number(0), loop_.extent),
        ir::seq({delayed_iteration(number(0), true),
                 passes::pipeline_loop(rest, delayed_iteration(rest.var + 1, false), context_, span_), gemm, ending}));
  }

  const ProducerLoop& found_;
  const Stmts& work_;
  const int stages_;
  const ir::Launch& launch_;
  const bool has_producer_;
  const Context& context_;
  const passes::Layouts layouts_;
  const Span span_;
  tile::Pipelined loop_;
  const std::optional<Phases> phases_;
  std::vector<Feed> feeds_;
};

}  // namespace

FedCode feed_loop(const ProducerLoop& loop, const ir::Launch& launch, const Cluster& cluster, bool has_producer,
                  const Context& context) {
  return Feeder(loop, launch, has_producer, context).run(cluster);
}

}  // namespace tw::cuda

#include "tuner/survey.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "compiler/compile/compile.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/traverse.h"

namespace tw::tuner {
namespace {

/// When a parameter doubles, what follows it changes at least so much, in spite of rounding.
constexpr double kClearChange = 1.3;
constexpr int64_t kLargestProbe = int64_t{1} << 20;
constexpr int64_t kRaisedSize = 256;

/// A site under some value of a parameter, and under twice that.
struct Change {
  Count place;
  double before;
  double after;

  bool grows() const { return after > before && after >= before * kClearChange; }
  bool shrinks() const { return after < before && after * kClearChange <= before; }
};

/// All that differs between two traces, of the sites that both have.
class Changes {
 public:
  Changes(const Workload& before, const Workload& after) {
    for (size_t launch = 0; launch < before.size() && before.size() == after.size(); ++launch) {
      for (const auto& [site, value] : before[launch].sites) {
        const auto other = Count{launch, site}.in(after);
        if (other && *other != value) all_.push_back({{launch, site}, value, *other});
      }
    }
  }

  std::vector<Change> of(Measure measure) const {
    std::vector<Change> found = all_;
    std::erase_if(found, [&](const Change& change) { return change.place.site.measure != measure; });
    return found;
  }

  std::optional<Change> growing(Measure measure) const { return first(measure, &Change::grows); }
  std::optional<Change> shrinking(Measure measure) const { return first(measure, &Change::shrinks); }

 private:
  std::optional<Change> first(Measure measure, bool (Change::*test)() const) const {
    const std::vector<Change> found = of(measure);
    const auto change = std::ranges::find_if(found, test);
    return change == found.end() ? std::nullopt : std::optional(*change);
  }

  std::vector<Change> all_;
};

/// Whether partial results are brought together again, wherever the parameter changes how much is combined at once.
/// If not, it is the size of a group, as in a group norm or a scan by chunks, and so part of the problem.
bool keeps_sums_whole(const Changes& changes, const Probe& probe) {
  const auto merges = [&](size_t launch) { return probe.has_scratch || probe.workload[launch].has_atomics; };
  const std::vector<Change> carried = changes.of(Measure::CarriedTrips);
  const std::vector<Change> folded = changes.of(Measure::FoldedExtent);
  const auto is_carried = [&](const Change& fold) {
    return merges(fold.place.launch) || std::ranges::any_of(carried, [&](const Change& loop) {
             return loop.place.launch == fold.place.launch && (loop.after < loop.before) != (fold.after < fold.before);
           });
  };
  // A loop that sums gets shorter only if its tiles grow, or if other blocks add the rest.
  const auto is_made_up_for = [&](const Change& loop) {
    return !loop.shrinks() || merges(loop.place.launch) || !changes.growing(Measure::GridExtent);
  };
  return std::ranges::all_of(folded, is_carried) && std::ranges::all_of(carried, is_made_up_for);
}

int64_t scale_of(const Change& change, int64_t value) {
  return std::max<int64_t>(std::llround(change.before / static_cast<double>(value)), 1);
}

/// For a parameter that changes from `value` to twice that, and that makes one thing grow as another shrinks.
std::optional<Tunable> as_division(const Changes& changes, int64_t value) {
  auto count = changes.shrinking(Measure::GridExtent);
  if (!count) count = changes.shrinking(Measure::Trips);
  if (count) {
    constexpr std::array<std::pair<Measure, Use>, 6> kTiles = {{{Measure::GemmExtent, Use::GemmTile},
                                                                {Measure::GemmDepth, Use::GemmDepth},
                                                                {Measure::RowLength, Use::RowTile},
                                                                {Measure::RowCount, Use::OuterTile},
                                                                {Measure::TileExtent, Use::RowTile},
                                                                {Measure::Trips, Use::OuterTile}}};
    for (const auto& [measure, use] : kTiles) {
      const auto tile = changes.growing(measure);
      if (!tile || (measure == Measure::Trips && changes.growing(Measure::GridExtent))) continue;
      return Tunable{.use = use, .scale = scale_of(*tile, value), .count = count->place};
    }
  }
  count = changes.shrinking(Measure::Trips);
  if (!count) count = changes.shrinking(Measure::TileExtent);
  if (count && changes.growing(Measure::GridExtent)) return Tunable{.use = Use::Split, .count = count->place};
  return std::nullopt;
}

/// For a parameter that sets how the same work is scheduled.
std::optional<Tunable> as_schedule(const Changes& changes, int64_t value) {
  if (const auto threads = changes.growing(Measure::Threads)) {
    return Tunable{.use = Use::Threads, .scale = scale_of(*threads, value)};
  }
  if (!changes.of(Measure::GridExtent).empty() || !changes.of(Measure::Trips).empty()) return std::nullopt;
  if (changes.growing(Measure::Stages)) return Tunable{.use = Use::Stages};
  if (changes.growing(Measure::UnrollFactor)) return Tunable{.use = Use::Unroll};
  if (changes.growing(Measure::Panel)) return Tunable{.use = Use::Panel};
  return std::nullopt;
}

/// The values to compare with their doubles: the start, its halves, and at last its double.
std::vector<int64_t> ladder_from(int64_t start) {
  start = std::max<int64_t>(start, 1);
  std::vector<int64_t> values = {start, 2 * start};
  for (int64_t value = start / 2; value >= 1; value /= 2) values.insert(values.end() - 1, value);
  return values;
}

std::string text_in_plain_order(const ir::Module& module) {
  ir::Function function = whole_program(module);
  function.body = rewrite_stmts(function.body, [](const ir::Stmt& stmt) {
    if (!stmt.as<ir::Launch>()) return stmt;
    ir::Launch launch = *stmt.as<ir::Launch>();
    launch.raster = {};
    return ir::Stmt(std::move(launch), stmt.span());
  });
  return to_text({{function}});
}

/// Finds the uses of parameters, by changing one at a time in a config with which the kernel can be read.
class Survey {
 public:
  Survey(const Prober& prober, const Arguments& start, const Probe& at_start)
      : prober_(prober), start_(start), at_start_(at_start) {}

  std::optional<Tunable> use_of(const std::string& name, bool is_guessed) const {
    const auto* number = std::get_if<int64_t>(&start_.at(name).value);
    std::optional<Tunable> tunable;
    if (number && *number >= 0 && *number <= kLargestProbe) {
      tunable = as_number(name, *number);
      if (!tunable) tunable = as_tile_of_unit_size(name, *number);
    }
    if (!tunable && (is_guessed || std::holds_alternative<bool>(start_.at(name).value))) {
      tunable = as_switch(name, is_guessed);
    }
    if (tunable) tunable->name = name;
    return tunable;
  }

 private:
  std::optional<Probe> with(const std::string& name, const Literal& value) const {
    return value == start_.at(name) ? at_start_ : prober_(merged(start_, {{name, value}}));
  }

  /// A tile that is larger than its tensor shows its use only once it is smaller, hence the ladder.
  std::optional<Tunable> as_number(const std::string& name, int64_t start) const {
    std::map<int64_t, std::optional<Probe>> probes;
    for (const int64_t value : ladder_from(start)) {
      for (const int64_t each : {value, 2 * value}) {
        if (!probes.contains(each)) probes[each] = with(name, {each});
        if (probes[each] && probes[each]->tensors != at_start_.tensors) return std::nullopt;
      }
      if (!probes[value] || !probes[2 * value]) continue;
      const Changes changes(probes[value]->workload, probes[2 * value]->workload);
      // A table with an entry for each tile, such as a block mask, was made for one size of tile.
      if (!changes.of(Measure::Reach).empty()) return std::nullopt;
      if (auto tunable = as_schedule(changes, value)) return tunable;
      if (auto tunable = as_division(changes, value)) {
        return keeps_sums_whole(changes, *probes[2 * value]) ? tunable : std::nullopt;
      }
    }
    return std::nullopt;
  }

  /// A size of 1 takes one tile of any size, so what divides it shows its use only once that size is raised.
  std::optional<Tunable> as_tile_of_unit_size(const std::string& name, int64_t start) const {
    if (const auto other = with(name, {2 * start}); other && other->tensors != at_start_.tensors) return std::nullopt;
    for (const auto& [size, value] : merged(prober_.fixed, start_)) {
      if (size == name || value != Literal{int64_t{1}}) continue;
      const Arguments raised = merged(start_, {{size, {kRaisedSize}}});
      const std::optional<Probe> probe = prober_(raised);
      if (!probe || probe->tensors == at_start_.tensors || probe->workload.size() != at_start_.workload.size())
        continue;
      if (auto tunable = Survey(prober_, raised, *probe).as_number(name, start); tunable && tunable->count)
        return tunable;
    }
    return std::nullopt;
  }

  std::optional<Tunable> as_switch(const std::string& name, bool is_guessed) const {
    const auto off = with(name, {false});
    const auto on = with(name, {true});
    if (!off || !on) return std::nullopt;
    const std::string text = text_in_plain_order(at_start_.module);
    if (text_in_plain_order(off->module) != text || text_in_plain_order(on->module) != text) return std::nullopt;
    if (!Changes(off->workload, on->workload).of(Measure::Panel).empty()) return Tunable{.use = Use::PanelSwitch};
    return is_guessed ? std::optional(Tunable{.use = Use::Pinned}) : std::nullopt;
  }

  const Prober& prober_;
  const Arguments& start_;
  const Probe& at_start_;
};

}  // namespace

std::optional<Tunable> find_use(const Prober& prober, const Arguments& start, const Probe& at_start,
                                const std::string& name, bool is_guessed) {
  return Survey(prober, start, at_start).use_of(name, is_guessed);
}

}  // namespace tw::tuner

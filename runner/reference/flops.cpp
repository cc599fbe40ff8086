#include "runner/reference/flops.h"

#include <algorithm>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"
#include "runner/reference/executor.h"
#include "runner/reference/padding.h"

namespace tw::reference {
namespace {

using Kind = Step::Kind;

/// Ends the walk.
struct Uncountable {};

bool holds(const Steps& steps, Kind kind) {
  return std::any_of(steps.begin(), steps.end(), [&](const Step& step) {
    return step.kind == kind || holds(step.body, kind) || holds(step.otherwise, kind);
  });
}

/// Follows a block's control flow as far as indices decide it, and touches no tensor or tile.
class Counter {
 public:
  explicit Counter(const Program& program)
      : machine_(program, {}, {}),
        padding_(program),
        known_variables_(program.variable_count),
        known_buffers_(program.buffers.size()) {}

  int64_t count(const Grid& grid) {
    flops_ = 0;
    for (const int var : grid.block_vars) known_variables_[var] = true;
    const Grid one_thread{.block_vars = grid.block_vars, .extents = grid.extents, .thread_var = grid.thread_var};
    const int64_t blocks = ir::product(grid.extents);
    for (int64_t block = 0; block < blocks; ++block) {
      machine_.start_block(one_thread, block);
      walk(grid.body);
    }
    return flops_;
  }

 private:
  bool known(const Term& term) const {
    if (term.op == ir::Op::Var) return known_variables_[term.slot];
    if (term.op == ir::Op::Load && !known_buffers_[term.slot]) return false;
    return known(term.args);
  }

  bool known(const std::vector<Term>& terms) const {
    return std::all_of(terms.begin(), terms.end(), [&](const Term& term) { return known(term); });
  }

  Flow walk(const Steps& steps) {
    constexpr int64_t kMostSteps = int64_t{1} << 26;
    steps_ += std::max<int64_t>(std::ssize(steps), 1);
    if (steps_ > kMostSteps) throw Uncountable{};
    for (const Step& step : steps) {
      if (const Flow flow = walk(step); flow != Flow::Next) return flow;
    }
    return Flow::Next;
  }

  Flow walk(const Step& step) {
    switch (step.kind) {
      case Kind::Let: bind(step); break;
      case Kind::Allocate: allocate(step.slot); break;
      case Kind::Store: store(step); break;
      case Kind::If:
        if (known(step.value)) return walk(machine_.integer(step.value) != 0 ? step.body : step.otherwise);
        skip(step);
        break;
      case Kind::For:
      case Kind::While: loop(step); break;
      case Kind::Break: return Flow::Break;
      case Kind::Continue: return Flow::Continue;
      case Kind::Parallel: parallel(step); break;
      case Kind::Copy: copy(step.boxes[0], step.boxes[1]); break;
      case Kind::Fill:
      case Kind::Reduce:
      case Kind::Scan:
        known_buffers_[step.boxes.back().buffer] = false;
        padding_.forget(step.boxes.back().buffer, bounds(step.boxes.back()));
        break;
      case Kind::Gemm: gemm(step); break;
      case Kind::Trap:
      case Kind::Print: break;
    }
    return Flow::Next;
  }

  void bind(const Step& let) {
    known_variables_[let.slot] = known(let.value);
    if (known_variables_[let.slot]) machine_.variable(let.slot) = machine_.value(let.value);
  }

  /// Only a thread's own integers are followed: they are what loops are steered by.
  void allocate(int buffer) {
    padding_.forget(buffer);
    const ir::Buffer& declared = machine_.slot(buffer).buffer;
    known_buffers_[buffer] = declared->scope == ir::Scope::Local && !declared->type.is_float();
    if (known_buffers_[buffer]) machine_.allocate(buffer);
  }

  void store(const Step& step) {
    const int buffer = step.place.slot;
    known_buffers_[buffer] = known(step.place) && known(step.value);
    if (known_buffers_[buffer]) machine_.store(buffer, machine_.locate(step.place).value(), machine_.value(step.value));
  }

  void loop(const Step& step) {
    const bool counted = step.kind == Kind::For;
    if (!known(step.value) || !(holds(step.body, Kind::Gemm) || holds(step.body, Kind::Copy))) return skip(step);
    const int64_t extent = counted ? machine_.integer(step.value) : INT64_MAX;
    for (int64_t trip = 0; trip < extent; ++trip) {
      if (counted) {
        known_variables_[step.slot] = true;
        machine_.variable(step.slot).integer = trip;
      } else if (!known(step.value)) {
        return skip(step);
      } else if (machine_.integer(step.value) == 0) {
        return;
      }
      if (walk(step.body) == Flow::Break) return;
    }
  }

  /// Passes over a step that runs an unknown number of times.
  void skip(const Step& step, bool within_loop = false) {
    const bool jumps = step.kind == Kind::Break || step.kind == Kind::Continue;
    if (step.kind == Kind::Gemm || (jumps && !within_loop)) throw Uncountable{};
    if (step.kind == Kind::Store) known_buffers_[step.place.slot] = false;
    if (!step.boxes.empty()) known_buffers_[step.boxes.back().buffer] = false;
    within_loop = within_loop || step.kind == Kind::For || step.kind == Kind::While;
    for (const Step& inner : step.body) skip(inner, within_loop);
    for (const Step& inner : step.otherwise) skip(inner, within_loop);
  }

  /// A start that depends on data is taken to be 0, so that a gathered tile counts in full.
  int64_t index(const Term& term) {
    constexpr int64_t kFar = int64_t{1} << 60;
    return known(term) ? std::clamp(machine_.integer(term), -kFar, kFar) : 0;
  }

  Bounds bounds(const Box& box) {
    Bounds result{.rank = box.extents.size()};
    for (size_t n = 0; n < result.rank; ++n) {
      const int64_t start = index(box.starts[n]);
      result.axes[n] = {start, start + box.extents[n]};
    }
    return result;
  }

  Bounds element(const Term& load) {
    Bounds result{.rank = load.args.size()};
    for (size_t n = 0; n < result.rank; ++n) {
      const int64_t start = index(load.args[n]);
      result.axes[n] = {start, start + 1};
    }
    return result;
  }

  void copy(const Box& source, const Box& destination) {
    known_buffers_[destination.buffer] = false;
    const Bounds from = bounds(source);
    const Bounds taken = padding_.data_in(source.buffer, from);
    const Bounds to = bounds(destination);
    Bounds data = taken.empty() ? Bounds{.rank = to.rank} : to;
    for (size_t a = 0, b = 0; !taken.empty() && b < to.rank; ++b) {
      if (destination.extents[b] == 1) continue;
      while (source.extents[a] == 1) ++a;
      const int64_t shift = to.axes[b].first - from.axes[a].first;
      data.axes[b] = {taken.axes[a].first + shift, taken.axes[a].last + shift};
      ++a;
    }
    padding_.record(destination.buffer, to, data);
  }

  /// The rows and columns of an operand that hold data, counted from its corner.
  std::pair<Range, Range> matrix_data(const Box& box, bool transposed) {
    const Bounds whole = bounds(box);
    const Bounds data = padding_.data_in(box.buffer, whole);
    if (data.empty()) return {};
    const auto relative = [&](size_t n) {
      return Range{data.axes[n].first - whole.axes[n].first, data.axes[n].last - whole.axes[n].first};
    };
    return {relative(whole.rank - (transposed ? 1 : 2)), relative(whole.rank - (transposed ? 2 : 1))};
  }

  void gemm(const Step& step) {
    const auto [rows, a_depth] = matrix_data(step.boxes[0], step.transpose_a);
    const auto [b_depth, columns] = matrix_data(step.boxes[1], step.transpose_b);
    const Range depth{std::max(a_depth.first, b_depth.first), std::min(a_depth.last, b_depth.last)};
    if (depth.size() == 0) return;
    flops_ += 2 * rows.size() * columns.size() * depth.size();
    const Bounds whole = bounds(step.boxes[2]);
    Bounds data = whole;
    const auto narrow = [](Range& axis, Range part) { axis = {axis.first + part.first, axis.first + part.last}; };
    narrow(data.axes[whole.rank - 2], rows);
    narrow(data.axes[whole.rank - 1], columns);
    padding_.record(step.boxes[2].buffer, whole, data);
  }

  bool reads_padding(const Term& term) {
    if (term.op == ir::Op::Load && known(term.args) && padding_.data_in(term.slot, element(term)).empty()) return true;
    return std::any_of(term.args.begin(), term.args.end(), [&](const Term& arg) { return reads_padding(arg); });
  }

  /// Looks into both arms of a branch, as one that guards a load by hand stands for the load's own guard.
  void for_each_assignment(const Steps& steps, const auto& action) {
    for (const Step& step : steps) {
      if (step.kind == Kind::Let) bind(step);
      if (step.kind == Kind::Let || step.kind == Kind::Store) action(step);
      if (step.kind != Kind::If) continue;
      for_each_assignment(step.body, action);
      for_each_assignment(step.otherwise, action);
    }
  }

  /// Moves to the last iteration of a parallel loop, were it cut to `extents`.
  void go_to_last(const Step& loop, const std::vector<int64_t>& extents) {
    for (size_t n = 0; n < extents.size(); ++n) {
      known_variables_[loop.vars[n]] = true;
      machine_.variable(loop.vars[n]).integer = extents[n] - 1;
    }
  }

  bool last_reads_padding(const Step& loop, const std::vector<int64_t>& extents) {
    go_to_last(loop, extents);
    bool found = false;
    for_each_assignment(loop.body, [&](const Step& step) { found = found || reads_padding(step.value); });
    return found;
  }

  /// How far each variable of a parallel loop gets before the loop reads padding, which lies at the far ends.
  std::vector<int64_t> extents_with_data(const Step& loop) {
    if (!last_reads_padding(loop, loop.extents)) return loop.extents;
    std::vector<int64_t> extents;
    for (size_t n = 0; n < loop.extents.size(); ++n) {
      std::vector<int64_t> probe(loop.extents.size(), 1);
      int64_t good = 0;
      for (int64_t bad = loop.extents[n] + 1; bad - good > 1;) {
        probe[n] = (good + bad) / 2;
        (last_reads_padding(loop, probe) ? bad : good) = probe[n];
      }
      extents.push_back(good);
    }
    return extents;
  }

  /// For each store in a parallel loop, its buffer and the box from its first element to its last.
  std::vector<std::pair<int, Bounds>> stored_boxes(const Step& loop, const std::vector<int64_t>& extents) {
    std::vector<std::pair<int, Bounds>> boxes;
    go_to_last(loop, std::vector<int64_t>(extents.size(), 1));
    for_each_assignment(loop.body, [&](const Step& step) {
      if (step.kind == Kind::Store) boxes.emplace_back(step.place.slot, element(step.place));
    });
    go_to_last(loop, extents);
    auto box = boxes.begin();
    for_each_assignment(loop.body, [&](const Step& step) {
      if (step.kind != Kind::Store) return;
      const Bounds last = element(step.place);
      for (size_t n = 0; n < last.rank; ++n) box->second.axes[n].last = last.axes[n].last;
      ++box;
    });
    return boxes;
  }

  /// A loop that fills tiles by hand is a copy too.
  void parallel(const Step& loop) {
    skip(loop, true);
    const std::vector<int64_t> extents = extents_with_data(loop);
    const auto whole = stored_boxes(loop, loop.extents);
    const bool any = ir::product(extents) > 0;
    const auto data = any ? stored_boxes(loop, extents) : whole;
    for (size_t n = 0; n < whole.size(); ++n) {
      const auto& [buffer, box] = whole[n];
      if (box.volume() == ir::product(loop.extents)) {
        padding_.record(buffer, box, any ? data[n].second : Bounds{.rank = box.rank});
      } else {
        padding_.forget(buffer);
      }
    }
  }

  Machine machine_;
  PaddingMap padding_;
  std::vector<uint8_t> known_variables_;
  std::vector<uint8_t> known_buffers_;
  int64_t steps_ = 0;
  int64_t flops_ = 0;
};

}  // namespace

std::optional<int64_t> count_flops(const ir::Function& function) {
  try {
    const Program program = resolve(function);
    for (const BufferSlot& slot : program.buffers) {
      if (slot.shape.size() > Bounds::kMaxRank) return std::nullopt;
    }
    Counter counter(program);
    int64_t flops = 0;
    for (const Grid& grid : program.launches) flops += holds(grid.body, Kind::Gemm) ? counter.count(grid) : 0;
    return flops > 0 ? std::optional(flops) : std::nullopt;
  } catch (const Uncountable&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // A fault of the kernel's is for a run to report.
  }
}

}  // namespace tw::reference

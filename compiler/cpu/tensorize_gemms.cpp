#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/cpu/inner_products.h"
#include "compiler/cpu/panels.h"
#include "compiler/cpu/passes.h"
#include "compiler/cpu/prefetch.h"
#include "compiler/cpu/words.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/analyzer.h"

namespace tw::cpu {
namespace {

bool has_whole_rows(const Source& source) { return source.axes[1] + 1 == std::ssize(source.starts); }

bool is_one_step(const tile::Gemm& gemm, const Source& b) {
  return as_int(b.tensor->shape[b.axes[int{gemm.transpose_b}]]).value_or(INT64_MAX) <= gemm.k();
}

/// Removes the prefetches of that tensor, and tells whether there were any.
bool take_prefetches(Cover::Operands& operands, const Source& source) {
  return std::erase_if(operands.prefetches, [&](const ir::Stmt& stmt) {
           return stmt.as<tile::Prefetch>()->source.buffer == source.tensor;
         }) > 0;
}

/// The loop that copies to a tile, for its first rows alone.
tile::Parallel shortened(tile::Parallel copy, int64_t rows) {
  const ir::Expr& row = copy.body.as<ir::Store>()->indices[0];
  if (!copy.vars.empty() && copy.vars[0] == row) copy.extents[0] = rows;
  return copy;
}

class Tensorizer : public ir::Mutator {
 public:
  Tensorizer(const ir::Launch& launch, const Context& context) : launch_(launch), context_(context), analyzer_(launch) {
    analyzer_.enter_all(launch.body);
  }
  ir::Expr mutate(const ir::Expr& expr) override { return expr; }

  ir::Stmt mutate(const ir::Stmt& stmt) override {
    const std::vector<ir::Stmt> parts = statements_of(stmt);
    std::vector<ir::Stmt> result(parts.size());
    std::vector<ir::Stmt> prefetches;
    OperandNotes notes;
    for (size_t at = 0; at < parts.size(); ++at) {
      const ir::Stmt& part = parts[at];
      const std::optional<Summation> summation = summation_at(parts, at, launch_, analyzer_);
      if (summation) summations_.emplace(summation->sums, *summation);
      if (part.as<tile::Prefetch>()) {
        prefetches.push_back(part);
      } else if (const auto* gemm = part.as<tile::Gemm>()) {
        result[at] = lower(*gemm, std::exchange(notes, {}), std::exchange(prefetches, {}), part.span());
      } else if (!notes.take(part)) {
        result[at] = part.mutate_parts(*this);
      }
      if (summation && summations_.contains(summation->sums)) {
        result[summation->clearing] = {};
        at += summation->epilogue.size();
      }
    }
    if (!prefetches.empty()) result.push_back(prefetch_shares(prefetches, ir::index_constant(0, stmt.span()), 1));
    return ir::seq(result);
  }

  /// Sets the layouts, and drops the tiles, and the rows of tiles, that no gemm reads any longer.
  ir::Stmt finish(const ir::Stmt& body) const {
    const auto is_idle = [&](const ir::Buffer& tile) { return rows_read_.contains(tile) && rows_read_.at(tile) == 0; };
    const ir::Stmt kept = rewrite_stmts(body, [&](const ir::Stmt& stmt) {
      if (const auto* store = stmt.as<ir::Store>(); store && is_idle(store->buffer)) return ir::Stmt();
      if (const auto* allocate = stmt.as<ir::Allocate>(); allocate && is_idle(allocate->buffer)) return ir::Stmt();
      if (const auto* align = stmt.as<tile::AlignStorage>(); align && is_idle(align->buffer)) return ir::Stmt();
      const auto* parallel = stmt.as<tile::Parallel>();
      if (parallel == nullptr) return stmt;
      if (!parallel->body) return ir::Stmt();
      const auto* copy = parallel->body.as<ir::Store>();
      const auto read = copy ? rows_read_.find(copy->buffer) : rows_read_.end();
      if (read == rows_read_.end() || read->second == kAllRows) return stmt;
      return ir::Stmt(shortened(*parallel, read->second), stmt.span());
    });
    return passes::with_layouts(kept, layouts_);
  }

 private:
  static constexpr int64_t kAllRows = INT64_MAX;

  /// Less than all is only for a tile that has a source.
  void note_read(const tile::Region& operand, int64_t rows) {
    int64_t& most = rows_read_[operand.buffer];
    most = std::max(most, rows);
  }

  /// How much of a tile's axis lies before the end of a tensor's; null if surely all.
  ir::Expr limit(const ir::Expr& start, const ir::Expr& end, int64_t extent) const {
    const ir::Expr left = analyzer_.simplify(end - start);
    if (analyzer_.bounds(left).low >= extent) return {};
    const auto number = [&](int64_t value) { return ir::int_constant(value, left->type, left->span); };
    return cast(ir::kInt32, binary(ir::Op::Max, binary(ir::Op::Min, left, number(extent)), number(0)));
  }

  ir::Expr limit(const std::optional<Source>& source, size_t axis, int64_t extent) const {
    if (!source) return {};
    return limit(source->starts[source->axes[axis]], source->tensor->shape[source->axes[axis]], extent);
  }

  /// Whether the epilogue's stores pass their tensors' ends wherever `place` has reached the limit.
  bool drops_padding(const Summation& summation, const ir::Expr& place, const ir::Expr& bound, int64_t extent) const {
    return !bound || std::ranges::all_of(summation.epilogue, [&](const ir::Store& store) {
      for (size_t axis = 0; axis < store.indices.size(); ++axis) {
        const ir::Expr start = analyzer_.simplify(store.indices[axis] - place);
        const ir::Expr own = limit(start, store.buffer->shape[axis], extent);
        if (own && equal(own, bound)) return true;
      }
      return store.buffer->scope != ir::Scope::Global;
    });
  }

  /// Has the micro-kernels start and finish the sums, if they can. `operands` has its limits as they were found.
  void take_summation(const tile::Gemm& gemm, bool can, Cover::Operands& operands) {
    const auto found = summations_.find(gemm.c.buffer);
    if (found == summations_.end()) return;
    const Summation& summation = found->second;
    if (!can || !drops_padding(summation, summation.row, operands.rows, gemm.m()) ||
        !drops_padding(summation, summation.column, operands.columns, gemm.n())) {
      summations_.erase(found);
      return;
    }
    operands.summation = summation;
    operands.summation->live_rows = operands.rows;
  }

  /// Whether a tile leaves its tensor only past the limits of its two axes, and vectors of float32 can be had from
  /// there.
  bool can_stay(const std::optional<Source>& source, bool may_widen) const {
    if (!source) return false;
    const ir::Type type = source->tensor->type;
    if (type != ir::kFloat32 && !(may_widen && type.is_narrow_float())) return false;
    for (int axis = 0; axis < std::ssize(source->starts); ++axis) {
      const ir::Expr& start = source->starts[axis];
      if (analyzer_.bounds(start).low < 0) return false;
      if (std::ranges::count(source->axes, axis) == 0 && !analyzer_.proves(less(start, source->tensor->shape[axis])))
        return false;
    }
    return true;
  }

  Cover::Operands limits(const tile::Gemm& gemm, const OperandNotes& notes) const {
    const ir::Expr of_a = limit(notes.a, gemm.transpose_a ? 0 : 1, gemm.k());
    const ir::Expr of_b = limit(notes.b, gemm.transpose_b ? 1 : 0, gemm.k());
    return {.rows = limit(notes.a, gemm.transpose_a ? 1 : 0, gemm.m()),
            .columns = limit(notes.b, gemm.transpose_b ? 0 : 1, gemm.n()),
            .depth = of_a && of_b && !equal(of_a, of_b) ? binary(ir::Op::Min, of_a, of_b)
                     : of_a                             ? of_a
                                                        : of_b};
  }

  /// The block less the rows that are padding in every run of it.
  tile::Block without_idle_rows(tile::Block block, const ir::Expr& rows) const {
    int64_t& extent = block.axes[0].extent;
    if (rows) extent = std::clamp<int64_t>(analyzer_.bounds(rows).high, 1, extent);
    return block;
  }

  /// Readies the sums for a block that has no idle rows.
  void prepare(const tile::Gemm& gemm, const tile::Block& block, bool is_wholly_built_in, Cover::Operands& operands) {
    pad(gemm.c.buffer);
    take_summation(gemm, is_wholly_built_in, operands);
    if (operands.rows && analyzer_.bounds(operands.rows).low >= block.axes[0].extent) operands.rows = {};
  }

  void pad(const ir::Buffer& buffer) {
    layouts_.try_emplace(buffer, tile::SetLayout{buffer, tile::row_major_layout(buffer, kPadding)});
  }

  /// Gives the width of `b`'s panels, which its first gemm chooses.
  int64_t lay_in_panels(const tile::Gemm& gemm, const Cover& cover) {
    int64_t& width = panel_widths_[gemm.b.buffer];
    if (width != 0) return width;
    width = cover.likeliest_shape().second;
    layouts_[gemm.b.buffer] = {gemm.b.buffer, panel_layout(gemm.b.buffer, gemm.transpose_b, width)};
    return width;
  }

  ir::Stmt lower(const tile::Gemm& gemm, const OperandNotes& notes, std::vector<ir::Stmt> prefetches,
                 const Span& span) {
    Cover::Operands operands = limits(gemm, notes);
    operands.prefetches = std::move(prefetches);
    const ir::Stmt by_words = lower_in_words(gemm, notes, operands, span);
    return by_words ? by_words : lower_in_elements(gemm, notes, std::move(operands), span);
  }

  /// Null if no dot-product instruction serves.
  ir::Stmt lower_in_words(const tile::Gemm& gemm, const OperandNotes& notes, Cover::Operands operands,
                          const Span& span) {
    const std::optional<WordGemm> words = in_words(gemm, notes, context_, span);
    if (!words) return {};
    const tile::Block block = without_idle_rows(dot_block(words->factors, words->gemm, span), operands.rows);
    const Cover cover(block, context_, span);
    if (!cover.is_wholly_built_in()) return {};
    note_read(gemm.a, notes.a ? 0 : kAllRows);
    note_read(gemm.b, notes.b ? 0 : kAllRows);
    operands.offsets = words->offsets;
    // Where `a` is raised, its zeros add something too.
    if (words->offsets) operands.depth = {};
    if (operands.depth) operands.depth = (operands.depth + (words->per_word - 1)) / words->per_word;
    prepare(gemm, block, true, operands);
    operands.panel = lay_in_panels(words->gemm, cover);
    pad(words->gemm.a.buffer);
    return ir::seq({words->packing, cover.code(block, operands)});
  }

  /// Whether `a` is read from its tensor, and not from its tile.
  bool place_a(const tile::Gemm& gemm, const OperandNotes& notes, int in_place, int64_t rows) {
    const bool stays =
        can_stay(notes.a, false) && (!gemm.transpose_a && has_whole_rows(*notes.a) ? in_place > 0 : in_place == 2);
    note_read(gemm.a, stays ? 0 : notes.a && !gemm.transpose_a ? rows : kAllRows);
    if (!stays) pad(gemm.a.buffer);
    return stays;
  }

  bool takes_inner_products(const tile::Gemm& gemm, const OperandNotes& notes, int in_place, int64_t rows) const {
    const Target& target = context_.target;
    return gemm.transpose_b && !gemm.transpose_a && can_stay(notes.b, true) && has_whole_rows(*notes.b) &&
           fits_inner_products(gemm.n(), gemm.k(), target) &&
           (in_place == 2 || (in_place == 1 && repays_inner_products(*notes.b, rows, gemm.k(), target)));
  }

  ir::Stmt lower_in_inner_products(const tile::Gemm& gemm, const OperandNotes& notes, const tile::Block& block,
                                   Cover::Operands operands, const Span& span) {
    const int64_t rows = block.axes[0].extent;
    prepare(gemm, block, true, operands);
    note_read(gemm.b, 0);
    const int rank = static_cast<int>(gemm.a.starts.size());
    const Source a =
        place_a(gemm, notes, 1, rows) ? *notes.a : Source{gemm.a.buffer, gemm.a.starts, {rank - 2, rank - 1}};
    const bool has_next_step = take_prefetches(operands, *notes.b) && !is_one_step(gemm, *notes.b);
    return inner_products({a, *notes.b, gemm.c, rows, gemm.n(), gemm.k(), operands, has_next_step}, context_, span);
  }

  ir::Stmt lower_in_elements(const tile::Gemm& gemm, const OperandNotes& notes, Cover::Operands operands,
                             const Span& span) {
    tile::Block block = without_idle_rows(gemm_block(gemm, span), operands.rows);
    const int64_t rows = block.axes[0].extent;
    const int lanes = lanes_of(context_.target);
    const Cover cover(block, context_, span);
    const int in_place = cover.is_built_in() && gemm.a.buffer != gemm.b.buffer ? context_.knobs.in_place : 0;
    if (takes_inner_products(gemm, notes, in_place, rows)) {
      return lower_in_inner_products(gemm, notes, block, std::move(operands), span);
    }
    prepare(gemm, block, cover.is_wholly_built_in(), operands);
    const bool may_widen = converts_float16(context_.target) && gemm.n() % lanes == 0;
    const bool sweeps = in_place > 0 && can_stay(notes.b, may_widen) && has_whole_rows(*notes.b) && !gemm.transpose_b &&
                        cover.is_wholly_built_in();
    if (place_a(gemm, notes, in_place, rows)) {
      block = reading(std::move(block), 0, *notes.a);
      operands.reads_tensors = true;
      operands.clamps_rows = static_cast<bool>(operands.rows);
      if (!gemm.transpose_a && take_prefetches(operands, *notes.a) && !sweeps) operands.prefetched = notes.a;
    }
    note_read(gemm.b, sweeps ? 0 : kAllRows);
    if (!sweeps) {
      operands.panel = lay_in_panels(gemm, cover);
      return cover.code(block, operands);
    }
    // One step leaves no stage to prefetch in, but the next panel is worth it all the same.
    const bool prefetches = take_prefetches(operands, *notes.b) || is_one_step(gemm, *notes.b);
    const bool packs = in_place == 3 || (in_place == 1 && repays_packing(*notes.b, rows));
    return sweep_panels({cover, block, operands, *notes.b, packs, prefetches}, lanes, layouts_, span);
  }

  const ir::Launch& launch_;
  const Context& context_;
  tile::Analyzer analyzer_;
  passes::Layouts layouts_;
  std::unordered_map<ir::Buffer, int64_t> panel_widths_;
  std::unordered_map<ir::Buffer, Summation> summations_;  ///< A gemm removes its own if it cannot serve it.
  std::unordered_map<ir::Buffer, int64_t> rows_read_;
};

}  // namespace

ir::Launch tensorize_gemms(ir::Launch launch, const Context& context) {
  Tensorizer tensorizer(launch, context);
  launch.body = tensorizer.finish(tensorizer.mutate(launch.body));
  return launch;
}

}  // namespace tw::cpu

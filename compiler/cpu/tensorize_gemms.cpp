#include <algorithm>
#include <unordered_set>
#include <utility>

#include "compiler/cpu/cover.h"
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

/// One cache line of float32. It keeps rows whose length is a power of two out of each other's cache sets.
constexpr int64_t kPadding = 16;

/// `b` as panels of `width` columns, each stored row after row, so that a micro-kernel reads it straight through.
tile::MemoryLayout panel_layout(const ir::Buffer& buffer, bool transposed, int64_t width) {
  const std::vector<int64_t> shape = static_shape(buffer);
  const size_t rank = shape.size();
  const size_t column = rank - (transposed ? 2 : 1);
  const size_t row = rank - (transposed ? 1 : 2);
  tile::MemoryLayout layout{tile::axis_variables(buffer), ir::index_constant(0, buffer->span), 1};
  const auto append = [&](const ir::Expr& index, int64_t extent) {
    layout.offset = layout.offset * extent + index;
    layout.size *= extent;
  };
  for (size_t axis = 0; axis + 2 < rank; ++axis) append(layout.axes[axis], shape[axis]);
  append(layout.axes[column] / width, ir::ceil_div(shape[column], width));
  append(layout.axes[row] * width + layout.axes[column] % width, shape[row] * width + kPadding);
  return layout;
}

bool has_whole_rows(const Source& source) { return source.axes[1] + 1 == std::ssize(source.starts); }

/// The block with one of its inputs read from its source.
tile::Block reading(tile::Block block, size_t input, const Source& source) {
  tile::Region& region = block.reads[input];
  const std::vector<ir::Expr> indices = source.element(region.starts[0], region.starts[1]);
  block.body = rewrite_exprs(block.body, [&](const ir::Expr& expr) {
    const bool is_it = expr->op == ir::Op::Load && equal(expr, load(region.buffer, region.starts, expr->span));
    return is_it ? load(source.tensor, indices, expr->span) : expr;
  });
  region = {source.tensor, indices, std::vector<int64_t>(indices.size(), 1)};
  return block;
}

class Tensorizer : public ir::Mutator {
 public:
  Tensorizer(const ir::Launch& launch, const Context& context) : context_(context), analyzer_(launch) {
    analyzer_.enter_all(launch.body);
  }
  ir::Expr mutate(const ir::Expr& expr) override { return expr; }

  ir::Stmt mutate(const ir::Stmt& stmt) override {
    std::vector<ir::Stmt> result;
    std::vector<ir::Stmt> prefetches;
    OperandNotes notes;
    for (const ir::Stmt& part : statements_of(stmt)) {
      if (part.as<tile::Prefetch>()) {
        prefetches.push_back(part);
      } else if (const auto* gemm = part.as<tile::Gemm>()) {
        result.push_back(lower(*gemm, std::exchange(notes, {}), std::exchange(prefetches, {}), part.span()));
      } else if (!notes.take(part)) {
        result.push_back(part.mutate_parts(*this));
      }
    }
    if (!prefetches.empty()) result.push_back(prefetch_shares(prefetches, ir::index_constant(0, stmt.span()), 1));
    return ir::seq(result);
  }

  /// Sets the layouts, and drops the tiles that no gemm reads any longer.
  ir::Stmt finish(const ir::Stmt& body) const {
    const auto is_idle = [&](const ir::Buffer& tile) { return bypassed_.contains(tile) && !read_.contains(tile); };
    const ir::Stmt kept = rewrite_stmts(body, [&](const ir::Stmt& stmt) {
      if (const auto* store = stmt.as<ir::Store>(); store && is_idle(store->buffer)) return ir::Stmt();
      if (const auto* allocate = stmt.as<ir::Allocate>(); allocate && is_idle(allocate->buffer)) return ir::Stmt();
      if (const auto* align = stmt.as<tile::AlignStorage>(); align && is_idle(align->buffer)) return ir::Stmt();
      const auto* parallel = stmt.as<tile::Parallel>();
      return parallel && !parallel->body ? ir::Stmt() : stmt;
    });
    return passes::with_layouts(kept, layouts_);
  }

 private:
  /// How much of a tile's axis lies before its tensor's end; null if surely all.
  ir::Expr limit(const std::optional<Source>& source, size_t axis, int64_t extent) const {
    if (!source) return {};
    const ir::Expr left =
        analyzer_.simplify(source->tensor->shape[source->axes[axis]] - source->starts[source->axes[axis]]);
    if (analyzer_.bounds(left).low >= extent) return {};
    const auto number = [&](int64_t value) { return ir::int_constant(value, left->type, left->span); };
    return cast(ir::kInt32, binary(ir::Op::Max, binary(ir::Op::Min, left, number(extent)), number(0)));
  }

  /// Whether a tile of float32 leaves its tensor only past the limits of its two axes.
  bool can_stay(const std::optional<Source>& source) const {
    if (!source || source->tensor->type != ir::kFloat32) return false;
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
  tile::Block without_idle_rows(tile::Block block, ir::Expr& rows) const {
    if (!rows) return block;
    const ir::Interval range = analyzer_.bounds(rows);
    int64_t& extent = block.axes[0].extent;
    extent = std::clamp<int64_t>(range.high, 1, extent);
    if (range.low >= extent) rows = {};
    return block;
  }

  void pad(const ir::Buffer& buffer) {
    layouts_.try_emplace(buffer, tile::SetLayout{buffer, tile::row_major_layout(buffer, kPadding)});
  }

  /// Gives the width of `b`'s panels, which its first gemm chooses.
  int64_t lay_in_panels(const tile::Gemm& gemm, const Cover& cover) {
    const auto [width, is_new] = panel_widths_.try_emplace(gemm.b.buffer, cover.likeliest_shape().second);
    if (is_new) layouts_[gemm.b.buffer] = {gemm.b.buffer, panel_layout(gemm.b.buffer, gemm.transpose_b, width->second)};
    return width->second;
  }

  ir::Stmt lower(const tile::Gemm& gemm, const OperandNotes& notes, std::vector<ir::Stmt> prefetches,
                 const Span& span) {
    Cover::Operands operands = limits(gemm, notes);
    operands.prefetches = std::move(prefetches);
    pad(gemm.c.buffer);
    if (const auto words = in_words(gemm, notes, context_, span)) {
      if (Cover(dot_block(words->factors, words->gemm, span), context_, span).is_built_in()) {
        (notes.a ? bypassed_ : read_).insert(gemm.a.buffer);
        (notes.b ? bypassed_ : read_).insert(gemm.b.buffer);
        // Where `a` is raised, its zeros add something too.
        if (words->factors == Factors::Int8Quads) operands.rows = operands.depth = {};
        if (operands.depth) operands.depth = (operands.depth + (words->per_word - 1)) / words->per_word;
        const tile::Block block = without_idle_rows(dot_block(words->factors, words->gemm, span), operands.rows);
        const Cover cover(block, context_, span);
        operands.panel = lay_in_panels(words->gemm, cover);
        pad(words->gemm.a.buffer);
        return ir::seq({words->packing, cover.code(block, operands)});
      }
    }

    tile::Block block = without_idle_rows(gemm_block(gemm, span), operands.rows);
    const Cover cover(block, context_, span);
    const int in_place = cover.is_built_in() && gemm.a.buffer != gemm.b.buffer ? context_.knobs.in_place : 0;
    if (can_stay(notes.a) && in_place > (!gemm.transpose_a && has_whole_rows(*notes.a) ? 0 : 1)) {
      block = reading(std::move(block), 0, *notes.a);
      bypassed_.insert(gemm.a.buffer);
      operands.reads_tensors = true;
      operands.clamps_rows = static_cast<bool>(operands.rows);
      const auto is_of_a = [&](const ir::Stmt& stmt) {
        return stmt.as<tile::Prefetch>()->source.buffer == notes.a->tensor;
      };
      if (!gemm.transpose_a && std::erase_if(operands.prefetches, is_of_a) > 0) operands.prefetched = notes.a;
    } else {
      read_.insert(gemm.a.buffer);
      pad(gemm.a.buffer);
    }
    const bool is_loadable = can_stay(notes.b) && has_whole_rows(*notes.b) && !gemm.transpose_b && !operands.columns;
    if (is_loadable && in_place > (cover.likeliest_shape().first == block.axes[0].extent ? 0 : 1)) {
      block = reading(std::move(block), 1, *notes.b);
      bypassed_.insert(gemm.b.buffer);
      operands.reads_tensors = true;
    } else {
      read_.insert(gemm.b.buffer);
      operands.panel = lay_in_panels(gemm, cover);
    }
    return cover.code(block, operands);
  }

  const Context& context_;
  tile::Analyzer analyzer_;
  passes::Layouts layouts_;
  std::unordered_map<ir::Buffer, int64_t> panel_widths_;
  std::unordered_set<ir::Buffer> bypassed_;
  std::unordered_set<ir::Buffer> read_;
};

}  // namespace

ir::Launch tensorize_gemms(ir::Launch launch, const Context& context) {
  Tensorizer tensorizer(launch, context);
  launch.body = tensorizer.finish(tensorizer.mutate(launch.body));
  return launch;
}

}  // namespace tw::cpu

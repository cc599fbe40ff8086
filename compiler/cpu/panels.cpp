#include "compiler/cpu/panels.h"

#include <algorithm>

#include "compiler/cpu/prefetch.h"
#include "compiler/ir/integer.h"
#include "compiler/tile/elementwise.h"

namespace tw::cpu {
namespace {

/// Of float32. Four cache lines of a row come from memory much faster than one does four times.
constexpr int64_t kPanelColumns = 64;

/// One panel, at a place that a loop chooses.
class Panel {
 public:
  Panel(const PanelSweep& sweep, const ir::Expr& left, int64_t columns, std::pair<int64_t, int64_t> shape, int lanes,
        const Span& span)
      : sweep_(sweep),
        left_(left),
        columns_(columns),
        rows_(sweep.block.axes[0].extent),
        depth_(sweep.block.axes[2].extent),
        width_(shape.second),
        first_rows_(!sweep.packs ? rows_ : (rows_ - 1) % shape.first + 1),
        lanes_(lanes),
        span_(span),
        copy_(ir::make_buffer("panel", ir::kFloat32, {depth_, columns}, ir::Scope::Shared, span)) {}

  ir::Stmt code(passes::Layouts& layouts) const {
    const ir::Expr& limit = sweep_.operands.columns;
    const bool has_rest = first_rows_ < rows_;
    ir::Stmt first = from_tensor(has_rest);
    if (!has_rest && !limit && !is_narrow()) return first;
    if (limit) {
      const ir::Stmt ragged = ir::seq({copying(), from_copy(0, first_rows_, false)});
      first = {ir::If{less(limit, left_ + columns_), ragged, first}, span_};
    }
    layouts[copy_] = {copy_, panel_layout(copy_, false, width_)};
    const ir::Stmt body =
        ir::seq({{ir::Allocate{copy_}, span_},
                 first,
                 has_rest ? from_copy(first_rows_, rows_ - first_rows_, sweep_.prefetches) : ir::Stmt()});
    return limit ? guarded(less(left_, limit), body) : body;
  }

 private:
  ir::Expr number(int64_t value) const { return ir::index_constant(value, span_); }
  bool is_narrow() const { return sweep_.b.tensor->type != ir::kFloat32; }
  Source copy() const { return {copy_, {number(0), number(0) - left_}, {0, 1}}; }

  Cover::Operands operands() const {
    Cover::Operands operands = sweep_.operands;
    operands.panel = width_;
    operands.prefetches.clear();
    return operands;
  }

  ir::Stmt copying() const {
    return tile::parallel_loop({depth_, columns_}, span_, [&](const std::vector<ir::Expr>& at) {
      return ir::Stmt(ir::Store{copy_, at, sweep_.b.widened(at[0], left_ + at[1], 1)}, span_);
    });
  }

  ir::Stmt from_tensor(bool packs) const {
    Cover::Operands direct = operands();
    direct.columns = {};
    direct.reads_tensors = true;
    if (packs) direct.after_step = [&](const Patch& patch, const ir::Expr& k) { return packing(patch, k); };
    // The micro-kernels are matched on float32, so the copy stands in for a narrower tensor.
    if (is_narrow()) direct.narrow_b = sweep_.b;
    return sweep_.cover.code(reading(sweep_.block, 1, is_narrow() ? copy() : sweep_.b), direct,
                             {number(0), left_, first_rows_, columns_});
  }

  ir::Stmt packing(const Patch& patch, const ir::Expr& k) const {
    const int lanes = static_cast<int>(std::min<int64_t>(lanes_, patch.columns));
    std::vector<ir::Stmt> stores;
    for (int64_t column = 0; column < patch.columns; column += lanes) {
      const ir::Expr at = patch.left + column;
      stores.emplace_back(ir::Store{copy_, {k, at - left_}, sweep_.b.widened(k, at, lanes)}, span_);
    }
    return ir::seq(stores);
  }

  ir::Stmt from_copy(int64_t top, int64_t rows, bool prefetches) const {
    Cover::Operands packed = operands();
    if (prefetches) packed.after_step = [&](const Patch& patch, const ir::Expr& k) { return prefetching(patch, k); };
    return sweep_.cover.code(reading(sweep_.block, 1, copy()), packed, {number(top), left_, rows, columns_});
  }

  /// Each of the last few strips fetches some cache lines of every row of the next panel. The strips before them ask
  /// for one line again and again, which costs less than a test would.
  ir::Stmt prefetching(const Patch& patch, const ir::Expr& k) const {
    const int64_t line_length = kLineBytes / sweep_.b.tensor->type.bytes();
    const int64_t lines = ir::ceil_div(patch.columns, line_length);
    const int64_t each = ir::ceil_div(lines, std::max<int64_t>((rows_ - first_rows_) / patch.rows, 1));
    const ir::Expr strips_left = (number(rows_ - patch.rows) - patch.top) / patch.rows;
    const ir::Expr is_due = cast(ir::kInt32, less(strips_left * each, lines));

    // After the tile's last panel comes the first of its next step, or else the next block's.
    const Source& b = sweep_.b;
    const int64_t tile_columns = sweep_.block.axes[1].extent;
    const ir::Expr has_next_step = less(b.starts[b.axes[0]] + depth_, b.tensor->shape[b.axes[0]]);
    const ir::Expr wraps = cast(ir::kInt32, both(equals(left_ + columns_, tile_columns), has_next_step));
    const ir::Expr left = patch.left + columns_ - wraps * tile_columns + strips_left * is_due * (each * line_length);
    std::vector<ir::Stmt> touches;
    for (int64_t line = 0; line < each; ++line) {
      const ir::Expr place =
          address(b.tensor, b.element(wraps * depth_ + k * is_due, left + line * line_length), span_);
      touches.push_back(ir::call_statement("tw_prefetch", {place}, span_));
    }
    return ir::seq(touches);
  }

  const PanelSweep& sweep_;
  ir::Expr left_;
  int64_t columns_;
  int64_t rows_;
  int64_t depth_;
  int64_t width_;       ///< Of the main micro-kernel.
  int64_t first_rows_;  ///< They take what that would leave over, which saves compiling a third.
  int lanes_;
  const Span& span_;
  ir::Buffer copy_;
};

}  // namespace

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

bool repays_packing(const Source& b, int64_t rows) {
  constexpr int64_t kFewRows = 32;
  constexpr int64_t kManyRows = 192;
  constexpr int64_t kCachedElements = 2 << 20;
  constexpr int64_t kClashingColumns = 256;         // Rows that are a multiple of this apart share few cache sets.
  if (b.tensor->type != ir::kFloat32) return true;  // The copy saves converting again.
  if (rows <= kFewRows) return false;
  const std::optional<int64_t> depth = as_int(b.tensor->shape[b.axes[0]]);
  const std::optional<int64_t> columns = as_int(b.tensor->shape[b.axes[1]]);
  return rows > kManyRows || !depth || !columns || *columns % kClashingColumns == 0 ||
         *depth * *columns > kCachedElements;
}

ir::Stmt sweep_panels(const PanelSweep& sweep, int lanes, passes::Layouts& layouts, const Span& span) {
  std::vector<ir::Stmt> loops;
  const int64_t all_columns = sweep.block.axes[1].extent;
  for (int64_t done = 0; done < all_columns;) {
    const auto shape = sweep.cover.likeliest_shape(done);
    const int64_t kernels = (all_columns - done) / shape.second;
    int64_t abreast = std::max<int64_t>(kPanelColumns / shape.second, 1);
    while (kernels % abreast != 0) --abreast;
    const int64_t columns = abreast * shape.second;
    const int64_t count = kernels / abreast;

    const ir::Expr number = ir::variable("jp", ir::kInt32, span);
    const ir::Stmt others = done == 0 ? prefetch_shares(sweep.operands.prefetches, number, count) : ir::Stmt();
    const Panel panel(sweep, number * columns + done, columns, shape, lanes, span);
    loops.push_back(loop(number, count, ir::seq({others, panel.code(layouts)})));
    done += count * columns;
  }
  return ir::seq(loops);
}

}  // namespace tw::cpu

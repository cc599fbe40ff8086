#include "compiler/tile/intrinsic.h"

#include <algorithm>
#include <stdexcept>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/traverse.h"

namespace tw::tile {
namespace {

Region operand(const char* name, ir::Type type, int64_t rows, int64_t columns) {
  return whole(ir::make_buffer(name, type, {rows, columns}, ir::Scope::Fragment, {}), {});
}

/// Compares an intrinsic's description with a block, and notes which access each operand stands for.
class Matcher {
 public:
  Matcher(const TensorIntrin& intrinsic, const Block& block, const std::vector<int64_t>& extents)
      : intrinsic_(intrinsic), block_(block), extents_(extents), matches_(intrinsic.operands.size()) {}

  std::optional<std::vector<MatchBufferRegion>> run() {
    const auto* wanted = intrinsic_.description.body.as<ir::Store>();
    const auto* store = block_.body.as<ir::Store>();
    const bool same =
        wanted && store &&
        std::ranges::equal(intrinsic_.description.axes, block_.axes, {}, &BlockAxis::reduces, &BlockAxis::reduces) &&
        match(wanted->value, store->value) &&
        match_access(load(wanted->buffer, wanted->indices, {}),
                     load(store->buffer, store->indices, store->value->span));
    return same ? std::optional(matches_) : std::nullopt;
  }

 private:
  bool match(const ir::Expr& wanted, const ir::Expr& expr) {
    if (wanted->op != expr->op || wanted->type != expr->type) return false;
    if (wanted->op == ir::Op::Load) return match_access(wanted, expr);
    if (wanted->args.empty()) return equal(wanted, expr);
    return wanted->name == expr->name &&
           std::ranges::equal(wanted->args, expr->args, [&](const auto& a, const auto& b) { return match(a, b); });
  }

  bool match_access(const ir::Expr& wanted, const ir::Expr& access) {
    MatchBufferRegion& found = matches_.at(
        std::ranges::find(intrinsic_.operands, wanted->buffer, &IntrinOperand::buffer) - intrinsic_.operands.begin());
    if (found.buffer) return equal(load(found.source.buffer, found.source.starts, {}), access);

    found.source = {access->buffer, access->args, std::vector<int64_t>(access->args.size(), 1)};
    found.axes.assign(wanted->args.size(), -1);
    std::vector<int64_t> shape(wanted->args.size());
    for (size_t axis = 0; axis < block_.axes.size(); ++axis) {
      const size_t position =
          std::ranges::find(wanted->args, intrinsic_.description.axes[axis].var) - wanted->args.begin();
      for (size_t index = 0; index < access->args.size(); ++index) {
        if (!uses(access->args[index], block_.axes[axis].var)) continue;
        const bool steps_by_one = ir::Analyzer().stride(access->args[index], block_.axes[axis].var) == 1;
        if (!steps_by_one || position == wanted->args.size() || found.axes[position] >= 0) return false;
        found.axes[position] = static_cast<int>(index);
        shape[position] = found.source.extents[index] = extents_[axis];
      }
    }
    found.buffer = ir::make_buffer(wanted->buffer->name, access->type, shape, access->buffer->scope, access->span);
    return std::ranges::count(found.axes, -1) == 0;
  }

  const TensorIntrin& intrinsic_;
  const Block& block_;
  const std::vector<int64_t>& extents_;
  std::vector<MatchBufferRegion> matches_;
};

}  // namespace

ir::Expr thread_index(const Span& span) { return ir::call(ir::kInt32, "thread_index", {}, span); }

TensorIntrin describe_gemm(int64_t m, int64_t n, int64_t k, ir::Type input, ir::Type accumulator) {
  const Gemm gemm{operand("a", input, m, k), operand("b", input, k, n), operand("c", accumulator, m, n)};
  return {.description = gemm_block(gemm, {}), .operands = {{gemm.a.buffer}, {gemm.b.buffer}, {gemm.c.buffer}}};
}

TensorIntrin describe_copy(int64_t rows, int64_t columns, ir::Type type) {
  const Region source = operand("source", type, rows, columns);
  const Region destination = operand("destination", type, rows, columns);
  return {.description = copy_block(source, false, destination, {}),
          .operands = {{source.buffer}, {destination.buffer}}};
}

void IntrinRegistry::add(TensorIntrin intrinsic) {
  if (std::ranges::count(intrinsics_, intrinsic.name, &TensorIntrin::name) > 0) {
    throw std::invalid_argument("there is already a tensor intrinsic named " + intrinsic.name);
  }
  const auto slower = std::ranges::upper_bound(intrinsics_, intrinsic.speed, std::greater(), &TensorIntrin::speed);
  intrinsics_.insert(slower, std::move(intrinsic));
}

std::vector<const TensorIntrin*> IntrinRegistry::find(const Block& block, const Target& target) const {
  const std::vector<int64_t> extents(block.axes.size(), 1);
  std::vector<const TensorIntrin*> found;
  for (const TensorIntrin& intrinsic : intrinsics_) {
    if (intrinsic.runs_on(target) && match_operands(intrinsic, block, extents)) found.push_back(&intrinsic);
  }
  return found;
}

std::optional<std::vector<MatchBufferRegion>> match_operands(const TensorIntrin& intrinsic, const Block& block,
                                                             const std::vector<int64_t>& extents) {
  return Matcher(intrinsic, block, extents).run();
}

}  // namespace tw::tile

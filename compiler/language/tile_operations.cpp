#include "compiler/language/tile_operations.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/integer.h"
#include "compiler/language/buffers.h"
#include "compiler/language/operands.h"
#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/tile/elementwise.h"
#include "compiler/tile/operations.h"

namespace tw::language {
namespace {

using ir::Scope;

constexpr const char* kPolicyNames[] = {"Square", "FullRow", "FullCol"};

/// Fails if a region is longer than its buffer or starts before it; with `strict`, also if it is known to end past it.
void check_fits(Call& c, const tile::Region& region, bool strict) {
  const std::vector<int64_t> shape = ir::static_shape(region.buffer);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t start = ir::as_int(region.starts[axis]).value_or(0);
    if (const auto known = tracer_of(c.py).shapes.find(region.buffer);
        known != tracer_of(c.py).shapes.end() && known->second[axis].formula()) {
      c.py.watch().require(
          c.py, fmt::format("{} {} >=", *known->second[axis].formula(), (strict ? start : 0) + region.extents[axis]));
    }
    if (start < 0 || (strict ? start : 0) > shape[axis] - region.extents[axis]) {
      c.py.fail(fmt::format("the region {} of {} reaches outside '{}', whose shape is {}", shape_text(region.extents),
                            c.callee.name, region.buffer->name, shape_text(shape)));
    }
  }
}

Value copy(Call& c) {
  Operand source = operand_of(c, "src");
  Operand destination = operand_of(c, "dst");
  if (source.is_element() && destination.is_element()) {
    return operation(
        c.py, ir::Store{destination.buffer, destination.starts, expr_of(c.py, c["src"], destination.buffer->type)});
  }
  return operation(c.py, paired(c, std::move(source), std::move(destination)));
}

Value fill(Call& c) {
  const Operand target = operand_of(c, "buffer");
  const ir::Expr value = expr_of(c.py, c.has("value") ? c["value"] : 0, target.buffer->type);
  if (target.is_element()) return operation(c.py, ir::Store{target.buffer, target.starts, value});
  const tile::Region region = region_of(c, target);
  check_fits(c, region, false);
  return operation(c.py, tile::Fill{region, value});
}

tile::Region matrix_of(Call& c, std::string_view parameter) {
  const Operand operand = operand_of(c, parameter);
  const Scope scope = operand.buffer->scope;
  const bool is_accumulator = parameter == "C";
  if (scope != Scope::Fragment && (is_accumulator || scope != Scope::Shared)) {
    c.py.fail(
        fmt::format("{} must be {}, but '{}' is {}", c.role(parameter),
                    is_accumulator ? "a fragment" : "shared or a fragment", operand.buffer->name, scope_name(scope)),
        is_accumulator ? "allocate it with T.alloc_fragment" : "T.copy it to a tile from T.alloc_shared first");
  }
  const std::vector<size_t> axes = operand.long_axes();
  if (operand.is_element() || operand.extents.size() < 2 || (!axes.empty() && axes[0] + 2 < operand.extents.size())) {
    c.py.fail(fmt::format("{} must be a matrix on its last two axes, not {}", c.role(parameter), operand.text()));
  }
  tile::Region region = region_of(c, operand);
  check_fits(c, region, true);
  return region;
}

tile::WarpPolicy policy_of(Call& c) {
  const Value given = c["policy"];
  if (given.is_none()) return tile::WarpPolicy::Square;
  for (int number = 0; number < std::ssize(kPolicyNames); ++number) {
    const bool named = given.text() && given.text()->substr(given.text()->rfind('.') + 1) == kPolicyNames[number];
    if (named || given.integer() == number) return static_cast<tile::WarpPolicy>(number);
  }
  c.py.fail(fmt::format("the policy {} must be Square (0), FullRow (1) or FullCol (2)", python::repr(c.py, given)));
}

std::string matrix_text(const tile::Region& region, bool transposed) {
  return fmt::format("'{}' {}{}", region.buffer->name, shape_text(region.extents), transposed ? " transposed" : "");
}

Value gemm(Call& c) {
  if (!c["mbar"].is_none()) c.py.fail(c.role("mbar") + " is not supported");
  const tile::Gemm product{matrix_of(c, "A"),
                           matrix_of(c, "B"),
                           matrix_of(c, "C"),
                           c.flag("transpose_A"),
                           c.flag("transpose_B"),
                           policy_of(c),
                           expr_of(c.py, c["clear_accum"].is_none() ? false : c["clear_accum"], ir::kBool)};
  const auto length = [](const tile::Region& region, bool last) { return region.extents.end()[last ? -1 : -2]; };
  const auto require_equal = [&](std::string_view axis, int64_t one, const std::string& of_one, int64_t other,
                                 const std::string& of_other) {
    if (one == other) return;
    c.py.fail(fmt::format("the shapes in T.gemm do not match: {} is {} in {}, but {} in {}", axis, one, of_one, other,
                          of_other));
  };
  const std::string a = matrix_text(product.a, product.transpose_a);
  const std::string b = matrix_text(product.b, product.transpose_b);
  const std::string sum = matrix_text(product.c, false);
  require_equal("K", product.k(), a, length(product.b, product.transpose_b), b);
  require_equal("M", length(product.a, product.transpose_a), a, product.m(), sum);
  require_equal("N", length(product.b, !product.transpose_b), b, product.n(), sum);

  const ir::Type type = product.a.buffer->type;
  const ir::Type sum_type = product.c.buffer->type;
  if (type != product.b.buffer->type) {
    c.py.fail(fmt::format("the operands of T.gemm must have one dtype, but {} is {} and {} is {}", a,
                          ir::to_string(type), b, ir::to_string(product.b.buffer->type)));
  }
  if (type.is_bool() || sum_type.is_bool() || (type.is_float() && !sum_type.is_float())) {
    c.py.fail(fmt::format("T.gemm of {} into {} is not supported", ir::to_string(type), ir::to_string(sum_type)));
  }
  if (product.c.buffer == product.a.buffer || product.c.buffer == product.b.buffer) {
    c.py.fail(fmt::format("'{}' cannot be both an operand and the accumulator of T.gemm", product.c.buffer->name));
  }
  return operation(c.py, product);
}

Value transpose(Call& c) {
  const tile::Region source = region_of(c, operand_of(c, "src"));
  const tile::Region destination = region_of(c, operand_of(c, "dst"));
  std::vector<int64_t> swapped = source.extents;
  if (swapped.size() >= 2) std::swap(swapped.back(), swapped.end()[-2]);
  std::vector<int64_t> wanted = destination.extents;
  for (auto* extents : {&swapped, &wanted}) {
    while (extents->size() > 2 && extents->front() == 1) extents->erase(extents->begin());
  }
  if (swapped.size() < 2 || swapped != wanted || source.buffer == destination.buffer) {
    c.py.fail(fmt::format("T.transpose needs another buffer with the last two axes swapped, but is given {} and {}",
                          shape_text(source.extents), shape_text(destination.extents)));
  }
  const Span span = c.py.here();
  const auto element = [](const tile::Region& region, const std::vector<ir::Expr>& offsets) {
    std::vector<ir::Expr> indices = region.starts;
    for (size_t n = 1; n <= offsets.size(); ++n) *(indices.end() - n) = *(indices.end() - n) + *(offsets.end() - n);
    return indices;
  };
  return operation(c.py, tile::parallel_loop(wanted, span, [&](const std::vector<ir::Expr>& at) {
                     std::vector<ir::Expr> from = at;
                     std::swap(from.back(), from.end()[-2]);
                     const ir::Expr value = cast(destination.type(), load(source.buffer, element(source, from), span));
                     return ir::Stmt(ir::Store{destination.buffer, element(destination, at), value}, span);
                   }));
}

/// Row `r` of the patch matrix is an output pixel, and column `k` a place in the window and a channel.
Value im2col(Call& c) {
  const ir::Buffer image = operand_of(c, "img").buffer;
  const tile::Region patches = region_of(c, operand_of(c, "col"));
  if (image->scope != Scope::Global || image->shape.size() != 4 || patches.extents.size() != 2) {
    c.py.fail(c.callee.name + " needs a tensor of the shape (N, H, W, C) and a matrix");
  }
  const auto parameter = [&](std::string_view name, int64_t least) {
    constexpr int64_t kMost = 1 << 15;
    const int64_t value = c.integer(name);
    if (value < least || value > kMost)
      c.py.fail(fmt::format("{} must be from {} to {}, not {}", c.role(name), least, kMost, value));
    return value;
  };
  const int64_t window = parameter("kernel", 1), stride = parameter("stride", 1), dilation = parameter("dilation", 1),
                pad = parameter("pad", 0);
  const std::vector<int64_t> shape = static_shape(image);
  const auto outputs = [&](int64_t size) {
    return ir::floor_div(size + 2 * pad - dilation * (window - 1) - 1, stride) + 1;
  };
  const int64_t height = outputs(shape[1]), width = outputs(shape[2]), channels = shape[3];
  if (height < 1 || width < 1) c.py.fail("the window of " + c.callee.name + " is larger than the padded image");

  const ir::Expr first_row = index_of(c.py, c["nhw_step"], c.role("nhw_step")) * patches.extents[0];
  const ir::Expr first_column = index_of(c.py, c["c_step"], c.role("c_step")) * patches.extents[1];
  const Span span = c.py.here();
  return operation(
      c.py, tile::parallel_loop(patches.extents, span, [&](const std::vector<ir::Expr>& at) {
        const ir::Expr row = first_row + at[0];
        const ir::Expr column = first_column + at[1];
        const ir::Expr pixel =
            load(image,
                 {row / width / height, row / width % height * stride + column / channels / window * dilation - pad,
                  row % width * stride + column / channels % window * dilation - pad, column % channels},
                 span);
        const ir::Expr value = select(less(column, window * window * channels), pixel, constant(0, image->type, span));
        return ir::Stmt(ir::Store{patches.buffer, element_at(patches, {0, 1}, at), cast(patches.type(), value)}, span);
      }));
}

Value dot_of_four(Call& c) {
  const Operand a = operand_of(c, "A"), b = operand_of(c, "B"), sum = operand_of(c, "C");
  constexpr ir::Type kInt8{ir::Type::Code::Int, 8};
  if (a.buffer->type != kInt8 || b.buffer->type != kInt8 || sum.buffer->type != ir::kInt32) {
    c.py.fail("T.dp4a takes two int8 operands and an int32 sum");
  }
  const Span span = c.py.here();
  const auto factor = [&](const Operand& operand, int offset) {
    std::vector<ir::Expr> indices = operand.starts;
    indices.back() = indices.back() + offset;
    return cast(ir::kInt32, load(operand.buffer, indices, span));
  };
  ir::Expr total = load(sum.buffer, sum.starts, span);
  for (int offset = 0; offset < 4; ++offset) total = total + factor(a, offset) * factor(b, offset);
  return operation(c.py, ir::Store{sum.buffer, sum.starts, total});
}

/// An address serves only to name its element to another operation.
Value address(Call& c) {
  Operand place = operand_of(c, "base");
  if (c.has("offset")) place.starts.back() = place.starts.back() + index_of(c.py, c["offset"], c.role("offset"));
  return scalar(c.py, load(place.buffer, place.starts, c.py.here()));
}

constexpr Builtin kTileNames[] = {
    {"async_copy", "src dst * coalesced_width? loop_layout? annotations?", copy},
    {"transpose", "src dst annotations?", transpose},
    {"im2col", "img col nhw_step c_step kernel stride dilation pad eviction_policy? annotations?", im2col},
    {"c2d_im2col", "img col nhw_step c_step kernel stride dilation pad eviction_policy? annotations?", im2col},
    {"dp4a", "A B C", dot_of_four},
    {"address_of", "base", address},
    {"access_ptr", "base access_type? *extents offset? extent? ignore_last_ndim?", address},
    {"copy", "src dst coalesced_width? disable_tma? eviction_policy? prefer_instruction? loop_layout? annotations?",
     copy},
    {"fill", "buffer value annotations?", fill},
    {"clear", "buffer annotations?", fill},
    {"gemm", "A B C transpose_A? transpose_B? policy? clear_accum? k_pack? mbar? annotations?", gemm},
};

}  // namespace

std::span<const Builtin> tile_operation_names() { return kTileNames; }

Value warp_policies(Interpreter& py) {
  python::Record::Fields fields;
  for (const char* name : kPolicyNames) fields.emplace_back(name, std::ssize(fields));
  return py.make<python::Record>("T.GemmWarpPolicy", std::move(fields));
}

}  // namespace tw::language

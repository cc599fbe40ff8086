#include "compiler/language/tile_operations.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/buffers.h"
#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/tile/operations.h"

namespace tw::language {
namespace {

using ir::Scope;

constexpr const char* kPolicyNames[] = {"Square", "FullRow", "FullCol"};

/// A buffer, region or element, as it was written.
struct Operand {
  enum class Form : uint8_t { Whole, Region, Element };

  Form form;
  ir::Buffer buffer;
  std::vector<ir::Expr> starts;
  std::vector<std::optional<int64_t>> extents;

  bool is_element() const { return form == Form::Element; }

  /// "'A' (64, 32)".
  std::string text() const {
    std::string sizes;
    for (const auto& extent : extents) sizes += (sizes.empty() ? "" : ", ") + (extent ? std::to_string(*extent) : "?");
    return fmt::format("'{}' ({}{})", buffer->name, sizes, extents.size() == 1 ? "," : "");
  }

  std::vector<size_t> long_axes() const {
    std::vector<size_t> axes;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      if (extents[axis] != 1) axes.push_back(axis);
    }
    return axes;
  }
};

Operand operand_of(Call& c, std::string_view parameter) {
  builder_of(c.py).require_launch(c.callee.name);
  const Value value = c[parameter];
  if (const auto* held = value.as<DeviceValue>(); held && !held->is_live(c.py)) {
    c.py.fail(c.role(parameter) + " belongs to a block that has ended");
  }
  if (const auto* region = value.as<RegionValue>())
    return {Operand::Form::Region, region->buffer, region->starts, region->extents};
  if (const auto* whole = value.as<BufferValue>()) {
    const tile::Region region = tile::whole(whole->buffer, c.py.here());
    return {Operand::Form::Whole, region.buffer, region.starts, {region.extents.begin(), region.extents.end()}};
  }
  const ir::Expr element = value.as<DeviceScalar>() ? expr_of(c.py, value) : ir::Expr();
  if (!element || element->op != ir::Op::Load)
    c.py.mismatch(value, "a buffer, region or element for " + c.role(parameter));
  return {Operand::Form::Element, element->buffer, element->args,
          std::vector<std::optional<int64_t>>(element->args.size(), 1)};
}

tile::Region region_of(Call& c, const Operand& operand) {
  tile::Region region{.buffer = operand.buffer, .starts = operand.starts, .span = c.py.here()};
  int64_t room = int64_t{1} << 40;
  for (const auto& extent : operand.extents) {
    if (!extent) {
      c.py.fail(fmt::format("{} on {} is not supported: the length of a slice must be static", c.callee.name,
                            operand.text()));
    }
    room /= region.extents.emplace_back(*extent);
    if (room == 0) c.py.fail(fmt::format("{} is past the limit of 2^40 elements", operand.text()));
  }
  return region;
}

/// Fails if a region is longer than its buffer or starts before it; with `strict`, also if it is known to end past it.
void check_fits(Call& c, const tile::Region& region, bool strict) {
  const std::vector<int64_t> shape = ir::static_shape(region.buffer);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t start = ir::as_int(region.starts[axis]).value_or(0);
    if (start < 0 || (strict ? start : 0) > shape[axis] - region.extents[axis]) {
      c.py.fail(fmt::format("the region {} of {} reaches outside '{}', whose shape is {}", shape_text(region.extents),
                            c.callee.name, region.buffer->name, shape_text(shape)));
    }
  }
}

/// How near a scope is to the registers.
int nearness(const Operand& operand) {
  return operand.buffer->scope == Scope::Global ? 0 : operand.buffer->scope == Scope::Shared ? 1 : 2;
}

/// Makes an element the origin of a box with the other side's extents, on its last axes.
void grow_box(Operand& element, const Operand& other) {
  const auto count = static_cast<ptrdiff_t>(std::min(element.extents.size(), other.extents.size()));
  std::copy(other.extents.end() - count, other.extents.end(), element.extents.end() - count);
}

Value copy(Call& c) {
  Operand source = operand_of(c, "src");
  Operand destination = operand_of(c, "dst");
  if (source.is_element() && destination.is_element()) {
    return operation(
        c.py, ir::Store{destination.buffer, destination.starts, expr_of(c.py, c["src"], destination.buffer->type)});
  }
  if (source.is_element()) grow_box(source, destination);
  if (destination.is_element()) grow_box(destination, source);
  const auto mismatch = [&](std::string_view why) {
    c.py.fail(
        fmt::format("the shapes in T.copy from {} to {} do not match: {}", source.text(), destination.text(), why));
  };
  if (source.form == Operand::Form::Whole && destination.form == Operand::Form::Whole &&
      source.extents != destination.extents) {
    mismatch("whole buffers must have one shape");
  }
  const std::vector<size_t> from = source.long_axes();
  const std::vector<size_t> to = destination.long_axes();
  if (from.size() != to.size()) mismatch("they differ in how many axes are longer than 1");

  // The side nearer the registers sets the extents, and the other side's are ignored.
  const bool source_leads = nearness(source) >= nearness(destination);
  for (size_t n = 0; n < from.size() && !source_leads; ++n) {
    const auto length = destination.extents[to[n]];
    if (length && length < source.extents[from[n]]) mismatch("the destination is shorter than the source");
  }
  region_of(c, source_leads ? source : destination);
  for (size_t n = 0; n < from.size(); ++n) {
    auto& read = source.extents[from[n]];
    auto& written = destination.extents[to[n]];
    read = written = source_leads ? read : written;
  }
  return operation(c.py, tile::Copy{region_of(c, source), region_of(c, destination)});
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

constexpr Builtin kNames[] = {
    {"copy", "src dst coalesced_width? disable_tma? eviction_policy? prefer_instruction? loop_layout? annotations?",
     copy},
    {"fill", "buffer value annotations?", fill},
    {"clear", "buffer annotations?", fill},
    {"gemm", "A B C transpose_A? transpose_B? policy? clear_accum? k_pack? mbar? annotations?", gemm},
};

}  // namespace

std::span<const Builtin> tile_operation_names() { return kNames; }

Value warp_policies(Interpreter& py) {
  python::Record::Fields fields;
  for (const char* name : kPolicyNames) fields.emplace_back(name, std::ssize(fields));
  return py.make<python::Record>("T.GemmWarpPolicy", std::move(fields));
}

}  // namespace tw::language

#include "compiler/language/operands.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/buffers.h"

namespace tw::language {
namespace {

using ir::Scope;

/// How near a scope is to the registers.
int nearness(const Operand& operand) {
  return operand.buffer->scope == Scope::Global ? 0 : operand.buffer->scope == Scope::Shared ? 1 : 2;
}

/// Makes an element the origin of a box with the other side's extents, on its last axes.
void grow_box(Operand& element, const Operand& other) {
  const auto count = static_cast<ptrdiff_t>(std::min(element.extents.size(), other.extents.size()));
  std::copy(other.extents.end() - count, other.extents.end(), element.extents.end() - count);
}

}  // namespace

std::string Operand::text() const {
  std::string sizes;
  for (const auto& extent : extents) sizes += (sizes.empty() ? "" : ", ") + (extent ? std::to_string(*extent) : "?");
  return fmt::format("'{}' ({}{})", buffer->name, sizes, extents.size() == 1 ? "," : "");
}

std::vector<size_t> Operand::long_axes() const {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

bool is_box(Value value) { return value.as<BufferValue>() || value.as<RegionValue>(); }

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

tile::Copy paired(Call& c, Operand source, Operand destination) {
  if (source.is_element()) grow_box(source, destination);
  if (destination.is_element()) grow_box(destination, source);
  const auto mismatch = [&](std::string_view why) {
    c.py.fail(fmt::format("the shapes in {} from {} to {} do not match: {}", c.callee.name, source.text(),
                          destination.text(), why));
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
  return {region_of(c, source), region_of(c, destination)};
}

}  // namespace tw::language

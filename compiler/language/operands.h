#pragma once

#include "compiler/language/tracer.h"
#include "compiler/tile/operations.h"

namespace tw::language {

/// A buffer, region or element, as it was written.
struct Operand {
  enum class Form : uint8_t { Whole, Region, Element };

  Form form;
  ir::Buffer buffer;
  std::vector<ir::Expr> starts;
  std::vector<std::optional<int64_t>> extents;

  bool is_element() const { return form == Form::Element; }

  /// "'A' (64, 32)".
  std::string text() const;
  std::vector<size_t> long_axes() const;
};

/// Whether the value is a buffer or a region.
bool is_box(Value value);

Operand operand_of(Call& c, std::string_view parameter);

/// Fails unless all its extents are static.
tile::Region region_of(Call& c, const Operand& operand);

/// The two operands as regions with the same long axes, by the rules of T.copy.
tile::Copy paired(Call& c, Operand source, Operand destination);

}  // namespace tw::language

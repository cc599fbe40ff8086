#include "tuner/dynamic_sizes.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/integer.h"
#include "tuner/flag_values.h"
#include "tuner/json_fields.h"

namespace tw::tuner {
namespace {

ir::Size size_with_range(const std::string& name, const Literal& range, const Span& place, const std::string& hint) {
  const auto* list = std::get_if<Literal::List>(&range.value);
  std::vector<int64_t> numbers;
  for (const Literal& item : list ? *list : Literal::List()) {
    const auto* number = std::get_if<int64_t>(&item.value);
    numbers.push_back(number ? *number : 0);
  }
  if (numbers.size() == 2) numbers.push_back(1);
  if (numbers.size() != 3 || std::ranges::min(numbers) < 1 || std::ranges::max(numbers) > kLargestDynamicSize) {
    throw Error(place, fmt::format("the range of '{}' must be two or three integers from 1 to 2^30", name), hint);
  }
  const int64_t multiple = numbers[2];
  ir::Size size{name, ir::ceil_div(numbers[0], multiple) * multiple, numbers[1] / multiple * multiple, multiple};
  if (size.low > size.high) throw Error(place, fmt::format("the range of '{}' is empty", name), hint);
  return size;
}

}  // namespace

DynamicSizes read_dynamic(const JsonNode& node) {
  const std::string hint = R"(write "dynamic": {"M": [LOW, HIGH]}, or [LOW, HIGH, MULTIPLE])";
  if (node.kind != JsonNode::Kind::Object) throw fields::wrong_type(node, "'dynamic' must be an object", hint);
  DynamicSizes sizes;
  for (const JsonNode& item : node.items)
    sizes[item.key] = size_with_range(item.key, to_literal(item), item.span, hint);
  return sizes;
}

ir::Size parse_dynamic(const std::string& text) {
  const auto [name, range] = *parse_values("--dynamic", {text}).begin();
  return size_with_range(name, range, {}, "write --dynamic NAME=LOW,HIGH, or NAME=LOW,HIGH,MULTIPLE");
}

Literal to_literal(const DynamicSizes& sizes) {
  Literal::Dict ranges;
  for (const auto& [name, size] : sizes) {
    Literal::List range = {{size.low}, {size.high}};
    if (size.multiple > 1) range.push_back({size.multiple});
    ranges.push_back({name, {range}});
  }
  return {ranges};
}

}  // namespace tw::tuner

#include "tuner/json_fields.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace tw::tuner::fields {

using Kind = JsonNode::Kind;

Error wrong_type(const JsonNode& node, const std::string& what, std::string hint) {
  constexpr size_t kLongest = 40;
  std::string found = node.kind == Kind::Object ? "an object" : "a list";
  if (node.kind == Kind::List && node.items.empty()) found = "an empty list";
  if (node.kind == Kind::Scalar) found = to_json(node.scalar);
  if (found.size() > kLongest) found = "a string";
  return {node.span, fmt::format("{}, not {}", what, found), std::move(hint)};
}

const std::vector<JsonNode>& members(const JsonNode& node, const std::string& name) {
  if (node.kind != Kind::Object) throw wrong_type(node, name + " must be an object");
  return node.items;
}

const std::vector<JsonNode>& members(const JsonNode& node) { return members(node, "'" + node.key + "'"); }

void require_known_keys(const JsonNode& object, const std::string& name, const std::vector<std::string>& known) {
  for (const JsonNode& item : members(object, name)) {
    if (std::ranges::count(known, item.key) > 0) continue;
    std::string hint = suggest(item.key, known);
    if (hint.empty()) hint = fmt::format("its keys are {}", fmt::join(known, ", "));
    throw Error(item.key_span, fmt::format("unknown key '{}' in {}", item.key, name), hint);
  }
}

const JsonNode* find(const JsonNode& object, std::string_view key) {
  const auto item = std::ranges::find(object.items, key, &JsonNode::key);
  return item == object.items.end() ? nullptr : &*item;
}

const std::string& text(const JsonNode& node, const std::string& name) {
  const auto* value = std::get_if<std::string>(&node.scalar.value);
  if (value == nullptr || value->empty()) throw wrong_type(node, name + " must be a string with some text");
  return *value;
}

bool boolean(const JsonNode& node) {
  if (const auto* value = std::get_if<bool>(&node.scalar.value)) return *value;
  throw wrong_type(node, fmt::format("'{}' must be true or false", node.key));
}

int64_t integer(const JsonNode& node, int64_t least) {
  const auto* value = std::get_if<int64_t>(&node.scalar.value);
  if (value != nullptr && *value >= least) return *value;
  throw wrong_type(node, fmt::format("'{}' must be an integer of {} or more", node.key, least));
}

double number(const JsonNode& node, bool zero_allowed) {
  double value = -1;
  if (const auto* whole = std::get_if<int64_t>(&node.scalar.value)) value = static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&node.scalar.value)) value = *real;
  if (value > 0 || (zero_allowed && value == 0)) return value;
  throw wrong_type(node, fmt::format("'{}' must be a number {}", node.key, zero_allowed ? "of 0 or more" : "above 0"));
}

std::string path_from_job(const JsonNode& node) {
  return std::filesystem::path(node.span->file->path).parent_path() / text(node, "'" + node.key + "'");
}

}  // namespace tw::tuner::fields

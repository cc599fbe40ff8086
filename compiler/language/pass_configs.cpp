#include "compiler/language/pass_configs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/source/error.h"

namespace tw::language {
namespace {

using python::Literal;

struct Key {
  std::string name;
  Literal fallback;  ///< Every value has its type.
  bool inspects = false;
  std::vector<std::string> choices;  ///< For a string, if not any will do.
};

const std::vector<Key>& registry() {
  static const std::vector<Key> keys = {
      {kEnableDumpIr, {false}, true},
      {kDumpIrPath, {std::string("./dump_ir")}, true},
      {kDisableOutOfBoundWarning, {true}, true},
      {kDumpIrSubfolder, {std::string()}, true},
      {kCandidateFolder, {std::string()}, true},
      {kTimePasses, {false}, true},
      {kVerifyPasses, {false}, true},
      {kDebugInfo, {std::string("none")}, true, {"none", "source", "ir"}},
      {kAllowSpills, {false}},
      // TileLang's usual hints, which a job or a flag may give too.
      {"tl.config_index_bitwidth", {int64_t{32}}},
      {"tl.disable_fast_math", {false}},
      {"tl.disable_safe_memory_legalize", {false}},
      {"tl.disable_thread_storage_sync", {false}},
      {"tl.disable_tma_lower", {false}},
      {"tl.disable_warp_specialized", {false}},
      {"tl.disable_wgmma", {false}},
      {"tl.enable_aggressive_shared_memory_merge", {false}},
      {"tl.enable_fast_math", {false}},
      {"tl.ptxas_register_usage_level", {int64_t{5}}},
  };
  return keys;
}

const Key* find_key(const std::string& name) {
  const auto key = std::ranges::find(registry(), name, &Key::name);
  return key == registry().end() ? nullptr : &*key;
}

const Literal& value_of(const python::Arguments& configs, const std::string& key) {
  const auto given = configs.find(key);
  return given == configs.end() ? find_key(key)->fallback : given->second;
}

std::string describe_values(const Key& key) {
  if (!key.choices.empty()) return fmt::format("one of '{}'", fmt::join(key.choices, "', '"));
  if (std::holds_alternative<bool>(key.fallback.value)) return "a bool";
  return std::holds_alternative<int64_t>(key.fallback.value) ? "an integer" : "a string";
}

}  // namespace

void require_registered_pass_config(const std::string& key, const Span& place) {
  if (find_key(key) != nullptr && key != kCandidateFolder) return;
  std::vector<std::string> known;
  for (const Key& other : registry()) known.push_back(other.name);
  std::erase(known, kCandidateFolder);
  std::string hint = suggest(key, known);
  if (hint.empty()) hint = fmt::format("the pass configs are {}", fmt::join(known, ", "));
  throw Error(place, fmt::format("unknown pass config '{}'", key), hint);
}

void require_pass_config_type(const std::string& key, const Literal& value, const Span& place) {
  const Key* known = find_key(key);
  // TileLang takes None for a hint that is not set.
  if (known == nullptr || (!known->inspects && value == Literal())) return;
  const bool has_type = value.value.index() == known->fallback.value.index();
  if (has_type &&
      (known->choices.empty() || std::ranges::count(known->choices, std::get<std::string>(value.value)) > 0))
    return;
  throw Error(place, fmt::format("the pass config '{}' takes {}, not {}", key, describe_values(*known), repr(value)));
}

bool takes_bool(const std::string& key) {
  const Key* known = find_key(key);
  return known != nullptr && std::holds_alternative<bool>(known->fallback.value);
}

bool takes_text(const std::string& key) {
  const Key* known = find_key(key);
  return known != nullptr && std::holds_alternative<std::string>(known->fallback.value);
}

bool only_inspects(const std::string& key) {
  const Key* known = find_key(key);
  return known != nullptr && known->inspects;
}

bool flag_of(const python::Arguments& configs, const std::string& key) {
  return std::get<bool>(value_of(configs, key).value);
}

std::string text_of(const python::Arguments& configs, const std::string& key) {
  return std::get<std::string>(value_of(configs, key).value);
}

}  // namespace tw::language

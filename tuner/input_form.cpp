#include "tuner/input_form.h"

#include <fmt/core.h>

#include <algorithm>

#include "tuner/json_fields.h"

namespace tw::tuner {
namespace {

using fields::find;
using fields::wrong_type;
using Form = tensors::Description::Kind;

bool is_set(const JsonNode& object, std::string_view key) {
  const JsonNode* node = find(object, key);
  if (node == nullptr) return false;
  if (const auto* truth = std::get_if<bool>(&node->scalar.value)) return *truth;
  throw wrong_type(*node, fmt::format("'{}' must be true or false", key));
}

/// A switch that is false goes with anything.
void require_only(const JsonNode& object, const std::string& kind, const std::vector<std::string>& keys) {
  for (const JsonNode& item : object.items) {
    const bool is_switch = item.key == "permutation" || item.key == "sorted" || item.key == "ends";
    if (std::ranges::count(keys, item.key) > 0 || (is_switch && !is_set(object, item.key))) continue;
    throw Error(item.key_span, fmt::format("'{}' does not go with {}", item.key, kind));
  }
}

bool is_normal(const JsonNode& object) {
  const JsonNode* node = find(object, "distribution");
  if (node == nullptr) return false;
  const std::string& name = fields::text(*node, "'distribution'");
  if (name == "normal" || name == "uniform") return name == "normal";
  const std::string nearest = suggest(name, {"normal", "uniform"});
  throw Error(node->span, fmt::format("unknown distribution '{}'", name),
              nearest.empty() ? "use normal or uniform" : nearest);
}

Formula formula_or(const JsonNode& object, const std::string& key, int64_t otherwise) {
  const JsonNode* node = find(object, key);
  return {node ? *node : JsonNode{.scalar = {otherwise}, .span = object.span}, "'" + key + "'"};
}

std::vector<Formula> formulas_in(const JsonNode& list) {
  std::vector<Formula> formulas;
  formulas.reserve(list.items.size());
  for (const JsonNode& item : list.items) formulas.emplace_back(item, fmt::format("an item of '{}'", list.key));
  return formulas;
}

InputForm read_values(const JsonNode& values) {
  InputForm form{.description = {.kind = Form::Values, .place = values.span}};
  if (values.kind == JsonNode::Kind::List) {
    form.numbers = formulas_in(values);
  } else if (std::holds_alternative<std::string>(values.scalar.value)) {
    form.list.emplace(values, "'values'");
  } else {
    throw wrong_type(values, "'values' must be a list, or an expression that gives one");
  }
  return form;
}

/// A uniform distribution or a permutation.
InputForm read_ranged(const JsonNode& object, Form kind) {
  InputForm form{
      .description = {
          .kind = kind, .sorted = is_set(object, "sorted"), .ends = is_set(object, "ends"), .place = object.span}};
  if (const JsonNode* range = find(object, "range")) {
    if (range->kind != JsonNode::Kind::List || range->items.size() != 2) {
      throw Error(range->span, "'range' must be a list of two numbers", R"(such as [0, "n - 1"])");
    }
    form.numbers = formulas_in(*range);
  }
  for (const char* key : {"sorted", "ends"}) {
    if (form.numbers.empty() && kind == Form::Uniform && is_set(object, key)) {
      throw Error(find(object, key)->key_span, fmt::format("'{}' needs a 'range'", key));
    }
  }
  if (form.description.ends && !form.description.sorted) {
    throw Error(find(object, "ends")->key_span, "'ends' is for a sorted tensor", R"(add "sorted": true)");
  }
  return form;
}

}  // namespace

tensors::Description InputForm::for_problem(const Arguments& problem) const {
  tensors::Description result = description;
  if (list) result.numbers = list->list(problem);
  for (const Formula& formula : numbers) result.numbers.push_back(formula.number(problem));
  return result;
}

Input read_input(const JsonNode& node) {
  const std::string name = fmt::format("the input '{}'", node.key);
  const std::string example = R"(such as {"range": [0, 9]}, {"constant": 1} or {"values": [1, 2]})";
  if (std::holds_alternative<std::string>(node.scalar.value)) return fields::path_from_job(node);
  if (node.kind != JsonNode::Kind::Object) throw wrong_type(node, name + " must be a .npy file or an object", example);
  fields::require_known_keys(
      node, name,
      {"file", "distribution", "mean", "std", "range", "permutation", "sorted", "ends", "constant", "values"});

  if (const JsonNode* file = find(node, "file")) {
    require_only(node, "'file'", {"file"});
    return fields::path_from_job(*file);
  }
  if (const JsonNode* constant = find(node, "constant")) {
    require_only(node, "'constant'", {"constant"});
    return InputForm{{.kind = Form::Constant, .place = constant->span}, {Formula(*constant, "'constant'")}};
  }
  if (const JsonNode* values = find(node, "values")) {
    require_only(node, "'values'", {"values"});
    return read_values(*values);
  }
  if (is_set(node, "permutation")) {
    require_only(node, "'permutation'", {"permutation", "range", "sorted", "ends"});
    return read_ranged(node, Form::Permutation);
  }
  if (is_normal(node)) {
    require_only(node, "a normal distribution", {"distribution", "mean", "std", "sorted"});
    return InputForm{{.kind = Form::Normal, .sorted = is_set(node, "sorted"), .place = node.span},
                     {formula_or(node, "mean", 0), formula_or(node, "std", 1)}};
  }
  if (!find(node, "distribution") && !find(node, "range")) {
    throw Error(node.span, name + " needs a 'range', 'distribution', 'permutation', 'constant', 'values' or 'file'",
                example);
  }
  require_only(node, "a uniform distribution", {"distribution", "range", "sorted", "ends"});
  return read_ranged(node, Form::Uniform);
}

Input parse_input(const std::string& name, const std::string& text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos || text[start] != '{' || text.ends_with(".npy")) return text;
  JsonNode node = parse_json(std::make_shared<const SourceFile>(SourceFile{"--input", text}));
  node.key = name;
  return read_input(node);
}

}  // namespace tw::tuner

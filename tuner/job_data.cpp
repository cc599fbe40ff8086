#include "tuner/job_data.h"

#include <fmt/core.h>

#include <cmath>

#include "tuner/json_fields.h"

namespace tw::tuner {
namespace {

using fields::find;

const std::vector<JsonNode>& tensors_in(const JsonNode& node, std::map<std::string, Span>& places) {
  for (const JsonNode& item : fields::members(node)) {
    if (item.key.empty()) throw Error(item.key_span, "a tensor's name cannot be empty");
    places[item.key] = item.key_span;
  }
  return node.items;
}

void read_tolerance(const JsonNode& node, std::optional<double>& plain, std::map<std::string, Formula>& formulas,
                    std::map<std::string, Span>& places) {
  plain.reset();
  formulas.clear();
  const auto add = [&](const std::string& output, const JsonNode& value) {
    if (!std::holds_alternative<std::string>(value.scalar.value)) fields::number(value, true);
    formulas.emplace(output, Formula(value, "'" + node.key + "'"));
  };
  if (node.kind == JsonNode::Kind::Object) {
    for (const JsonNode& item : tensors_in(node, places)) add(item.key, item);
  } else if (std::holds_alternative<std::string>(node.scalar.value)) {
    add("", node);
  } else {
    plain = fields::number(node, true);
  }
}

void evaluate_tolerances(const std::map<std::string, Formula>& formulas, const Arguments& problem,
                         std::optional<double>& for_all, std::map<std::string, double>& by_output) {
  for (const auto& [output, formula] : formulas) {
    const double value = tensors::to_double(formula.number(problem));
    if (!std::isfinite(value) || value < 0) {
      throw Error(formula.place(), fmt::format("a tolerance must be a finite number of 0 or more, not {}", value));
    }
    (output.empty() ? for_all.emplace() : by_output[output]) = value;
  }
}

}  // namespace

void read_data(const JsonNode& section, runner::ProblemOptions& data, DataForms& forms) {
  if (const auto* node = find(section, "inputs")) {
    data.inputs.clear();
    forms.inputs.clear();
    forms.written_inputs.clear();
    for (const JsonNode& item : tensors_in(*node, forms.places)) {
      set_input(item.key, read_input(item), data, forms);
      if (forms.inputs.contains(item.key)) forms.written_inputs[item.key] = to_literal(item);
    }
  }
  if (const auto* node = find(section, "expected")) {
    data.expected.clear();
    for (const JsonNode& item : tensors_in(*node, forms.places)) data.expected[item.key] = fields::path_from_job(item);
  }
  if (const auto* node = find(section, "rtol")) read_tolerance(*node, data.rtol, forms.rtol, forms.places);
  if (const auto* node = find(section, "atol")) read_tolerance(*node, data.atol, forms.atol, forms.places);
  for (const char* key : {"rtol", "atol"}) {
    if (const auto* node = find(section, key)) forms.written_tolerances[key] = to_literal(*node);
  }
}

void set_input(const std::string& name, const Input& input, runner::ProblemOptions& data, DataForms& forms) {
  data.inputs.erase(name);
  forms.inputs.erase(name);
  forms.written_inputs.erase(name);
  if (const auto* path = std::get_if<std::string>(&input)) {
    data.inputs[name] = *path;
  } else {
    forms.inputs[name] = std::get<InputForm>(input);
  }
}

runner::ProblemOptions data_for_problem(runner::ProblemOptions data, const DataForms& forms, const Arguments& problem) {
  for (const auto& [name, form] : forms.inputs) data.described[name] = form.for_problem(problem);
  evaluate_tolerances(forms.rtol, problem, data.rtol, data.output_rtol);
  evaluate_tolerances(forms.atol, problem, data.atol, data.output_atol);
  return data;
}

void require_fit(const runner::ProblemOptions& data, const DataForms& forms,
                 const std::vector<tensors::Parameter>& params) {
  const auto place_of = [&](const std::string& name) {
    return forms.places.contains(name) ? forms.places.at(name) : Span();
  };
  const auto param = [&](const std::string& name) { return runner::find_param(params, name, place_of(name)); };
  const auto require_outputs = [&](const auto& by_name, std::string_view what) {
    for (const auto& [name, value] : by_name) {
      if (param(name).role != tensors::Role::Input) continue;
      throw Error(place_of(name), fmt::format("'{}' is given {}, but the kernel does not write it", name, what));
    }
  };
  for (const auto& [name, path] : data.inputs) param(name);
  for (const auto& [name, description] : data.described) tensors::require_fit(description, param(name).spec);
  require_outputs(data.expected, "as an expected output");
  require_outputs(data.output_rtol, "a tolerance");
  require_outputs(data.output_atol, "a tolerance");
}

}  // namespace tw::tuner

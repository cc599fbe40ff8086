#include "deploy/program.h"

#include <algorithm>

#include "deploy/json.h"
#include "runner/launch/formula.h"

namespace tw::deploy {

NLOHMANN_JSON_SERIALIZE_ENUM(TensorForm::Role, {{TensorForm::Role::Input, "input"},
                                                {TensorForm::Role::Written, "written"},
                                                {TensorForm::Role::Result, "result"},
                                                {TensorForm::Role::Scratch, "scratch"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorForm, name, dtype, role, shape, strides)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program::Map, tensor, element_bytes, box)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program::Step, symbol, blocks, threads, memory_bytes, tensor_maps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, machine, features, tensors, sizes, steps, assertions)

launch::Step Program::Step::with_blocks(int64_t count) const {
  launch::Step step{symbol, count, threads, memory_bytes};
  for (const Map& map : tensor_maps) step.tensor_maps.push_back({map.tensor, map.element_bytes, {}, map.box});
  return step;
}

launch::Recipe Program::recipe_for(const std::vector<int64_t>& values) const {
  const auto value_of = [&](const std::string& text) {
    const auto formula = launch::Formula::parse(text, sizes);
    const auto value = formula ? (*formula)(values.data()) : std::nullopt;
    require_sound(value.has_value(), "a formula of a recipe has no value");
    return *value;
  };
  launch::Recipe recipe{.assertions = assertions, .sizes = {values.begin(), values.end()}};
  for (const Step& step : steps) {
    recipe.steps.push_back(step.with_blocks(value_of(step.blocks)));
    for (launch::TensorMap& map : recipe.steps.back().tensor_maps) {
      std::ranges::transform(tensors.at(map.param).shape, std::back_inserter(map.shape), value_of);
    }
  }
  return recipe;
}

std::string to_bytes(const Program& program) { return text_of(program) + '\0' + program.image; }

Program parse_program(std::string_view bytes) {
  const size_t end = bytes.find('\0');
  require_sound(end != std::string_view::npos, "a program has no binary");
  Program program;
  try {
    parse_json(bytes.substr(0, end)).get_to(program);
  } catch (const Json::exception& error) {
    throw Refusal(TW_BAD_FILE, std::string("a program's recipe is damaged: ") + error.what());
  }
  program.image = bytes.substr(end + 1);
  require_sound(program.tensors.size() <= TW_MOST_TENSORS && program.sizes.size() <= kMostColumns,
                "a program has too many tensors or sizes");
  for (const TensorForm& tensor : program.tensors) {
    require_sound(
        tensor.shape.size() <= TW_MOST_AXES && (tensor.strides.empty() || tensor.strides.size() == tensor.shape.size()),
        "a tensor has too many axes");
  }
  for (const Program::Step& step : program.steps) {
    const auto is_known = [&](const Program::Map& map) {
      return static_cast<size_t>(map.tensor) < program.tensors.size();
    };
    require_sound(step.tensor_maps.size() <= TW_MOST_TENSORS && std::ranges::all_of(step.tensor_maps, is_known),
                  "a tensor map points to nothing");
  }
  return program;
}

}  // namespace tw::deploy

#include "tuner/export/packing.h"

#include <fmt/core.h>
#include <tilewright/tilewright.h>

#include <algorithm>

#include "compiler/ir/inliner.h"
#include "runner/launch/host_cpu.h"
#include "runner/toolchain/host_compiler.h"

namespace tw::tuner {

std::vector<deploy::TensorForm> tensor_forms(const language::TracedKernel& traced, const SizeValues& sizes) {
  using Role = deploy::TensorForm::Role;
  const ir::Function function = whole_program(traced.module);
  const std::vector<tensors::Use> uses = tensors::uses_of(function.params, function.body);
  std::vector<deploy::TensorForm> forms;
  for (const ir::Buffer& param : function.params) {
    deploy::TensorForm form{param->name, to_string(param->type),
                            uses[forms.size()].written ? Role::Written : Role::Input};
    if (std::ranges::count(function.outputs, param) > 0) form.role = Role::Result;
    if (std::ranges::count(function.scratch, param) > 0) form.role = Role::Scratch;
    if (const auto striding = std::ranges::find(function.strided, param, &ir::Striding::storage);
        striding != function.strided.end()) {
      for (const int64_t extent : striding->shape) form.shape.push_back(std::to_string(extent));
      form.strides = striding->strides;
    } else {
      std::ranges::transform(param->shape, std::back_inserter(form.shape), ir::to_formula);
    }
    // A tensor of 4-bit numbers is passed as bytes, in a shape of their own.
    const auto watched = traced.shapes.find(param->name);
    for (size_t axis = 0; watched != traced.shapes.end() && axis < std::min(form.shape.size(), watched->second.size());
         ++axis) {
      const std::optional<int64_t> extent = value_at(watched->second[axis], sizes);
      if (extent && std::to_string(*extent) == form.shape[axis]) form.shape[axis] = watched->second[axis];
    }
    if (form.shape.size() > TW_MOST_AXES || forms.size() == TW_MOST_TENSORS) {
      throw Error(param->span, fmt::format("a bundle's kernel may have {} tensors of {} axes", int{TW_MOST_TENSORS},
                                           int{TW_MOST_AXES}));
    }
    forms.push_back(std::move(form));
  }
  return forms;
}

deploy::Program pack(const CompiledKernel& compiled, const runner::Device& device) {
  const Target& target = device.info().target;
  deploy::Program program{.machine = target.is_cuda() ? target.name : launch::host_cpu().machine,
                          .tensors = tensor_forms(compiled.traced),
                          .sizes = compiled.traced.module.functions.front().sizes,
                          .image = device.build_source(compiled.source).image};
  if (!target.is_cuda()) program.features = toolchain::cpu_features(target);
  const launch::Recipe recipe = runner::recipe_of(compiled);
  for (const launch::Step& step : recipe.steps) {
    program.steps.push_back(
        {step.symbol, compiled.entries[program.steps.size()].blocks_formula, step.threads, step.memory_bytes});
    for (const launch::TensorMap& map : step.tensor_maps)
      program.steps.back().tensor_maps.push_back({map.param, map.element_bytes, map.box});
  }
  program.assertions = recipe.assertions;
  return program;
}

}  // namespace tw::tuner

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "compiler/ir/inliner.h"
#include "compiler/source/error.h"
#include "runner/bench.h"
#include "runner/tensors/fill.h"
#include "runner/tensors/strided.h"
#include "tuner/arguments.h"
#include "tuner/cli/console.h"
#include "tuner/json.h"
#include "tuner/sizes.h"

namespace tw::tuner::cli {
namespace {

using tensors::Parameter;
using tensors::Role;

void require_known_tensors(const auto& by_name, const ir::Function& function) {
  std::vector<std::string> known;
  known.reserve(function.params.size());
  for (const ir::Buffer& param : function.params) known.push_back(param->name);
  for (const auto& [name, value] : by_name) {
    if (std::ranges::count(known, name) > 0) continue;
    throw Error(function.span, fmt::format("this kernel has no tensor '{}'", name),
                fmt::format("its tensors are {}", fmt::join(known, ", ")));
  }
}

tensors::Tensor first_contents(const Parameter& param, const ir::Function& function, const Span& place,
                               const Flags& flags, const Arguments& arguments) {
  const std::string& name = param.spec.name;
  tensors::Tensor tensor(param.spec);
  const Input* input = flags.inputs.contains(name) ? &flags.inputs.at(name) : nullptr;
  if (const auto* path = std::get_if<std::string>(input)) {
    tensors::fill_poison(tensor.view());
    tensors::read_param(*path, function, tensor.view());
  } else if (const auto* form = std::get_if<InputForm>(input)) {
    tensors::fill_described(tensor.view(), form->for_problem(arguments), runner::ProblemOptions().seed);
  } else if (param.role == Role::Output) {
    tensors::fill_poison(tensor.view());
  } else if (param.role == Role::Updated && flags.outputs.contains(name)) {
    say(fmt::format("note: the kernel reads '{}' as well as writing it; with no --input, it starts as zeros", name));
    std::memset(tensor.view().data, 0, param.spec.bytes());
  } else {
    throw Error(place, fmt::format("no --input for the tensor '{}', which is {}", name, type_and_shape(param.spec)),
                fmt::format(R"(add --input {0}=FILE.npy, or describe it: --input '{0}={{"range": [0, 1]}}')", name));
  }
  return tensor;
}

}  // namespace

Reply run_exec(const Flags& flags) {
  const language::Kernel kernel(flags.operands.front(), flags.settings.globals);
  const auto device = open_and_announce(flags);
  std::map<std::string, std::string> files;
  for (const auto& [name, input] : flags.inputs) {
    if (const auto* path = std::get_if<std::string>(&input)) files[name] = *path;
  }
  const Target& target = device->info().target;
  const Arguments arguments = with_sizes_from_files(kernel, target, one_config(kernel, target, flags.fixed), files);
  const CompiledKernel compiled =
      device->generate(kernel, as_only_config(with_pass_configs(arguments, flags.settings.pass_configs)));
  say_findings(compiled.findings);
  const ir::Function function = whole_program(compiled.traced.module);
  require_known_tensors(flags.inputs, function);
  require_known_tensors(flags.outputs, function);

  const std::vector<Parameter> params = tensors::parameters_of(function);
  std::vector<tensors::Tensor> contents;
  contents.reserve(params.size());
  for (size_t n = 0; n < params.size(); ++n)
    contents.push_back(first_contents(params[n], function, function.params[n]->span, flags, arguments));

  const runner::Outcome outcome = runner::run_once(*device, device->build(compiled), tensors::views_of(contents));
  if (!outcome.ok()) {
    say(outcome.failed_assert ? outcome.message : "the run failed: " + outcome.message);
    return {.exit = Exit::No, .json = {{"error", {outcome.message}}}};
  }
  if (outcome.bank_conflicts > 0) {
    say(fmt::format("note: {} bank conflicts in shared memory, most at {}", outcome.bank_conflicts,
                    outcome.most_conflicts_at));
  }

  Literal::Dict written;
  std::string text;
  for (const tensors::Tensor& tensor : contents) {
    const auto file = flags.outputs.find(tensor.spec().name);
    if (file == flags.outputs.end()) continue;
    tensors::write_param(file->second, function, tensor.view());
    written.push_back({file->first, {file->second}});
    text += fmt::format("{}: {} in {}\n", file->first, type_and_shape(tensor.spec()), file->second);
  }
  if (written.empty()) say("note: it ran, but nothing is saved without --output NAME=FILE.npy");
  return {.json = {{"device", {device->info().name}}, {"arguments", to_literal(arguments)}, {"outputs", {written}}},
          .text = text};
}

}  // namespace tw::tuner::cli

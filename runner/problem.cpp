#include "runner/problem.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/ir/inliner.h"
#include "compiler/source/error.h"
#include "runner/bench.h"
#include "runner/reference/flops.h"
#include "runner/shared_tensors.h"
#include "runner/tensors/npy.h"

namespace tw::runner {
namespace {

/// Uses every core, whatever the candidates get. A kernel that asks what device it is on may trace differently here;
/// the answer's sampled check decides whether that matters.
void run_plainly(const language::Kernel& kernel, const language::Arguments& arguments, const Problem& problem,
                 const std::vector<tensors::TensorView>& tensors, const DeviceOptions& options) {
  const std::unique_ptr<Device> cpu =
      open_device("cpu", {.interruption = options.interruption, .worker_program = options.worker_program});
  Program program;
  try {
    program = cpu->build(compile(kernel, arguments, {.target = cpu->info().target, .plain = true}));
  } catch (const BuildFailure& failure) {
    throw Error({}, fmt::format("the plainly lowered kernel does not build: {}", failure.what()));
  }
  if (program.params != problem.params) throw Error({}, "the kernel has other tensors on the CPU");
  // A scalar loop does 10^8 operations a second with ease, so a run that is slower than that hangs.
  const Outcome outcome = run_once(*cpu, program, tensors, 60 + static_cast<double>(problem.flops.value_or(0)) / 1e8);
  if (!outcome.ok()) throw Error({}, "the plainly lowered kernel fails: " + outcome.message);
}

}  // namespace

const tensors::Parameter& find_param(const std::vector<tensors::Parameter>& params, const std::string& name,
                                     const Span& place) {
  std::vector<std::string> names;
  for (const tensors::Parameter& param : params) {
    if (param.spec.name == name) return param;
    names.push_back(param.spec.name);
  }
  const std::string hint = suggest(name, names);
  throw Error(place, fmt::format("the kernel has no tensor '{}'", name),
              hint.empty() ? fmt::format("its tensors are {}", fmt::join(names, ", ")) : hint);
}

void fill_scratch(const tensors::TensorView& tensor, tensors::Role role, const ProblemOptions& options) {
  tensors::fill_initial(tensor, role, options.seed);
  const auto described = options.described.find(tensor.spec.name);
  try {
    if (described != options.described.end()) tensors::fill_described(tensor, described->second, options.seed);
  } catch (const Error&) {
    return;
  }
}

Problem prepare_problem(const language::Kernel& kernel, const language::Arguments& arguments, const Target& target,
                        const ProblemOptions& options, const DeviceOptions& device_options) {
  const language::TracedKernel traced = trace(kernel, arguments, target);
  const ir::Function function = whole_program(traced.module);

  Problem problem{.params = tensors::parameters_of(function), .options = options};
  for (const auto& [name, path] : options.inputs) find_param(problem.params, name);
  for (const auto& [name, description] : options.described) find_param(problem.params, name, description.place);
  problem.memory = std::make_shared<SharedTensors>(problem.params);
  problem.initial = problem.memory->views();
  for (size_t param = 0; param < problem.params.size(); ++param) {
    device_options.interruption.throw_if_requested();
    const tensors::TensorView& tensor = problem.initial[param];
    if (const auto file = options.inputs.find(tensor.spec.name); file != options.inputs.end()) {
      tensors::read_npy(file->second, tensor);
    } else if (options.described.contains(tensor.spec.name)) {
      tensors::fill_described(tensor, options.described.at(tensor.spec.name), options.seed);
    } else {
      tensors::fill_initial(tensor, problem.params[param].role, options.seed);
    }
  }

  check::AnswerOptions answer_options{.rtol = options.rtol,
                                      .atol = options.atol,
                                      .output_rtol = options.output_rtol,
                                      .output_atol = options.output_atol,
                                      .scratch = options.scratch};
  std::vector<tensors::Tensor> expected;
  for (const auto& [name, path] : options.expected) {
    const tensors::TensorView& tensor = expected.emplace_back(find_param(problem.params, name).spec).view();
    tensors::read_npy(path, tensor);
    answer_options.expected[name] = tensor;
  }
  answer_options.plain_run = [&](const std::vector<tensors::TensorView>& tensors) {
    run_plainly(kernel, arguments, problem, tensors, device_options);
  };
  answer_options.limits.poll = [&] { device_options.interruption.throw_if_requested(); };

  problem.flops = reference::count_flops(function);
  problem.answer = check::make_answer(function, problem.initial, answer_options);
  return problem;
}

}  // namespace tw::runner

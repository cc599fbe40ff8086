#include "runner/problem.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/ir/inliner.h"
#include "compiler/source/error.h"
#include "runner/bench.h"
#include "runner/reference/flops.h"
#include "runner/shared_tensors.h"
#include "runner/tensors/fill.h"
#include "runner/tensors/strided.h"

namespace tw::runner {
namespace {

/// One launch of the kernel alone, and of that only these blocks, if any are named.
ir::Module part_of(const ir::Module& module, size_t number, const std::vector<int64_t>& blocks) {
  ir::Function function = whole_program(module);
  const ir::Stmt stmt = statements_of(function.body).at(number);
  const Span& span = stmt.span();
  ir::Launch launch = *stmt.as<ir::Launch>();
  ir::Expr block = ir::index_constant(0, span);
  for (size_t axis = launch.grid.size(); axis-- > 0;) block = block * launch.grid[axis] + launch.block_vars[axis];
  const ir::Buffer named = ir::make_buffer("is_named", ir::kBool, {1}, ir::Scope::Local, span);
  const std::vector zero = {ir::index_constant(0, span)};
  std::vector<ir::Stmt> stmts = {{ir::Allocate{named}, span},
                                 {ir::Store{named, zero, ir::constant(blocks.empty() ? 1 : 0, ir::kBool, span)}, span}};
  for (const int64_t one : blocks)
    stmts.push_back(guarded(equals(block, one), {ir::Store{named, zero, ir::constant(1, ir::kBool, span)}, span}));
  launch.body = ir::seq({ir::seq(stmts), guarded(load(named, zero, span), launch.body)});
  function.body = {std::move(launch), span};
  return {{std::move(function)}};
}

/// Uses every core, whatever the candidates get. A kernel that asks what device it is on may trace differently here;
/// the answer's sampled check decides whether that matters.
void run_plainly(const language::Kernel& kernel, const language::Arguments& arguments, const Problem& problem,
                 const std::vector<tensors::TensorView>& tensors, const DeviceOptions& options,
                 const decltype(CompileOptions::edit)& edit = {}) {
  const std::unique_ptr<Device> cpu =
      open_device("cpu", {.interruption = options.interruption, .worker_program = options.worker_program});
  Program program;
  try {
    program = cpu->build(compile(kernel, arguments, {.target = cpu->info().target, .plain = true, .edit = edit}));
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
      tensors::fill_poison(tensor);
      tensors::read_param(file->second, function, tensor);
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
    tensors::copy_contents(problem.initial[&find_param(problem.params, name) - problem.params.data()], tensor);
    tensors::read_param(path, function, tensor);
    answer_options.expected[name] = tensor;
  }
  answer_options.plain_run = [&](const std::vector<tensors::TensorView>& tensors) {
    run_plainly(kernel, arguments, problem, tensors, device_options);
  };
  answer_options.plain_part = [&](size_t launch, const std::vector<int64_t>& blocks,
                                  const std::vector<tensors::TensorView>& tensors) {
    run_plainly(kernel, arguments, problem, tensors, device_options,
                [&](const ir::Module& module) { return part_of(module, launch, blocks); });
  };
  answer_options.limits.poll = [&] { device_options.interruption.throw_if_requested(); };

  problem.flops = reference::count_flops(function);
  problem.answer = check::make_answer(function, problem.initial, answer_options);
  return problem;
}

}  // namespace tw::runner

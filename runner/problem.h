#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/check/answer.h"
#include "runner/device.h"
#include "runner/tensors/description.h"

namespace tw::runner {

struct ProblemOptions {
  uint64_t seed = 0;                            ///< Of the random inputs.
  std::map<std::string, std::string> inputs;    ///< A tensor's name, and the .npy file that it starts as.
  std::map<std::string, std::string> expected;  ///< An output's name, and the .npy file that it must match.
  std::optional<double> rtol;
  std::optional<double> atol;
  std::map<std::string, tensors::Description> described;  ///< What tensors with no file start as.
  std::map<std::string, double> output_rtol;              ///< For single outputs, over `rtol`.
  std::map<std::string, double> output_atol;
  std::set<std::string> scratch;  ///< Tensors that the kernel writes and that are not compared.
};

/// All that the candidates for one set of shapes and types are judged by.
struct Problem {
  std::vector<tensors::Parameter> params;
  std::vector<tensors::TensorView> initial;     ///< What each param holds before a run.
  std::shared_ptr<const SharedTensors> memory;  ///< Owns `initial`, and shares it with the workers.
  check::Answer answer;
  std::optional<int64_t> flops;  ///< The useful operations of one run, where they can be counted.
  ProblemOptions options;        ///< What it was made from.
};

/// Throws Error, at `place`, if no param has that name.
const tensors::Parameter& find_param(const std::vector<tensors::Parameter>& params, const std::string& name,
                                     const Span& place = {});

/// Gives its first contents to a scratch tensor in a config's own shape. A file, or a description that fits only the
/// answer's shape, does not apply to it.
void fill_scratch(const tensors::TensorView& tensor, tensors::Role role, const ProblemOptions& options);

/// Makes the inputs and the reference answer, which may take seconds. `arguments` holds the problem and the config that
/// the answer is made with; `target` is what the kernel's device queries see. A plainly lowered run, if one is needed,
/// goes to a CPU worker under `device_options`. Throws Unfit if the kernel refuses the config, Error and Interrupted.
Problem prepare_problem(const language::Kernel& kernel, const language::Arguments& arguments, const Target& target,
                        const ProblemOptions& options, const DeviceOptions& device_options);

}  // namespace tw::runner

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/stmt.h"
#include "runner/check/compare.h"
#include "runner/reference/interpreter.h"

namespace tw::check {

enum class Basis : uint8_t { ExpectedOutputs, SelfConsistent };

/// "checked against expected outputs" or "self-consistent".
std::string_view to_string(Basis basis);

/// What a candidate must leave in one tensor.
struct AnswerTensor {
  size_t param = 0;  ///< Its place among the kernel's params.
  tensors::Tensor values;
  Tolerance tolerance;
  Tolerance tf32_tolerance;  ///< For a candidate with CompiledKernel::uses_tf32.

  const Tolerance& tolerance_for(bool uses_tf32) const { return uses_tf32 ? tf32_tolerance : tolerance; }
};

struct Answer {
  Basis basis = Basis::SelfConsistent;
  /// The tensors that the kernel writes, in order; where the user expects some of them, only those.
  std::vector<AnswerTensor> outputs;
  /// Sentences for the user on why passing this check proves less than it should, such as an output of only zeros.
  std::vector<std::string> warnings;
  /// No output holds a finite number other than 0, so matching the answer proves nothing. `warnings` says so too.
  bool proves_nothing = false;
};

/// Runs the plainly lowered kernel on the CPU, in place on tensors in the order of its params; it writes no input.
/// It may throw Error, and the interpreter then does the whole run.
using PlainRun = std::function<void(const std::vector<tensors::TensorView>&)>;

struct AnswerOptions {
  /// The user's expected outputs by name, each of its param's type and shape (see tensors::read_npy).
  std::map<std::string, tensors::TensorView> expected;
  /// Called at most once, and only if interpreting every block would take more than `work_limit`. May be empty.
  PlainRun plain_run;
  /// The user's own, for every output.
  std::optional<double> rtol;
  std::optional<double> atol;
  /// In the units of Interpreter::work.
  int64_t work_limit = 1'000'000'000;
  reference::Limits limits;
  /// The user's own for single outputs, by name. They go over `rtol` and `atol`.
  std::map<std::string, double> output_rtol;
  std::map<std::string, double> output_atol;
  /// Tensors to leave out of the answer.
  std::set<std::string> scratch;
  /// Like `plain_run`, for one launch alone; and of that only `blocks`, unless there are none.
  std::function<void(size_t launch, const std::vector<int64_t>& blocks, const std::vector<tensors::TensorView>&)>
      plain_part;
};

/// The answer to one problem. `function` is the kernel in the tile dialect under its default config, and `initial` its
/// params as they are before a run (see tensors::fill_initial); they are only read. Equal arguments give equal
/// tolerances. Throws Error for a fault in the kernel or the options.
Answer make_answer(const ir::Function& function, const std::vector<tensors::TensorView>& initial,
                   const AnswerOptions& options = {});

}  // namespace tw::check

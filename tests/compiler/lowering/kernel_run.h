#pragma once

#include <array>

#include "runner/device.h"
#include "runner/outcome.h"
#include "tests/support/rounds.h"
#include "tests/support/tensor_values.h"

namespace tw::test {

/// Arguments from text such as "M=64 dtype=float16".
language::Arguments arguments(std::string_view text);

/// Compiles. As in every test, the IR is verified before and after every pass.
CompiledKernel compile_verified(const std::string& kernel, std::string_view argument_text,
                                const CompileOptions& options);

/// The kernels of programs.py.
inline constexpr std::array kProgramNames = {"bias_and_activation",
                                             "transposed_update",
                                             "chained_products",
                                             "parts_of_tiles",
                                             "narrow_sums",
                                             "persistent_blocks",
                                             "counted_at_run_time",
                                             "neighbours_and_single_elements",
                                             "integer_arithmetic",
                                             "narrow_arithmetic",
                                             "every_math_function",
                                             "loops_of_every_kind",
                                             "two_launches_and_awkward_names"};

/// The vector widths that this machine can run.
std::vector<Target> cpu_targets();

/// The emulator runs what NVRTC makes.
inline bool can_run(const Target& target) { return TILEWRIGHT_CUDA || !target.is_cuda(); }

/// A kernel's tensors. Inputs are small random integers, whose sums and products are exact in every type.
class KernelRun {
 public:
  explicit KernelRun(CompiledKernel kernel, unsigned seed = 0);

  /// Runs the generated code: natively, or for CUDA on the emulator. Throws if it faults or writes outside its tensors.
  void run(const Target& target);
  runner::Program build(const Target& target) const;
  runner::Outcome emulate(const runner::Program& program) const;
  void interpret();

  const std::vector<tensors::TensorView>& tensors() const { return views_; }
  Numbers values(size_t param) const { return numbers_in(views_.at(param)); }

 private:
  CompiledKernel kernel_;
  unsigned seed_;
  std::vector<tensors::Tensor> memory_;  ///< Each holds a tensor between two margins.
  std::vector<tensors::TensorView> views_;
};

inline const std::string kNoDifference = "no difference";

/// The first value that is off by more than `tolerance`, relative to 1 or to its size.
std::string difference(const Numbers& actual, const Numbers& expected, double tolerance = 0);
/// In any tensor. Only float32 may be off, by a few roundings.
std::string difference(const KernelRun& actual, const KernelRun& expected);

}  // namespace tw::test

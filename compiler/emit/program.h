#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tw {

/// How the TMA unit of a GPU sees a tensor. Axes are in the tensor's order.
struct TensorMap {
  int param = 0;  ///< Which tensor.
  int element_bytes = 0;
  std::vector<int64_t> shape;  ///< The largest, if it follows run-time sizes.
  std::vector<int64_t> box;    ///< What one copy moves. Its rows, of 32, 64 or 128 bytes, are swizzled at that width.

  bool operator==(const TensorMap&) const = default;
};

/// One entry point of the generated code. A kernel's entries run in order, each over `blocks` blocks.
///
/// CUDA: `extern "C" __global__ void symbol(tensor pointers..., sizes..., tensor maps...)`, on a 1-D grid of 1-D
///       blocks, with `memory_bytes` of dynamic shared memory.
/// CPU:  `extern "C" void symbol(void* const* tensors, char* scratch, int block)`. `scratch` is `memory_bytes` that no
///       other running block uses, aligned to 64.
/// Tensors come in the order of the function's params, dense and row-major, aligned to 16, and do not overlap.
/// Its run-time sizes follow them: as `int` params on a GPU, and in the place of pointers on the CPU.
struct Entry {
  std::string symbol;
  int64_t blocks = 0;
  int64_t threads = 1;
  int64_t memory_bytes = 0;
  std::vector<TensorMap> tensor_maps;
  std::string blocks_formula;  ///< As ir::to_formula. If it follows run-time sizes, `blocks` is 0.
};

/// An assert in generated code. If it fails, the code records its place in the list, from 1, and stops.
///
/// CUDA: it stores that through the module's `unsigned* tw_assert_record`, unless that is null, and traps.
/// CPU:  it stores that in the library's `unsigned tw_assert_record`, if that is still 0, and the block returns.
struct Assertion {
  std::string message;
  std::string report;  ///< What to tell the user: the message, and where the assert stands.
};

/// What a target's printer makes of a module.
struct Program {
  std::string source;
  std::vector<Entry> entries;
  std::vector<Assertion> assertions;
};

}  // namespace tw

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace tw::launch {

/// A dense row-major tensor as the TMA unit of a GPU sees it. Axes are in the tensor's order.
struct TensorMap {
  int param = 0;  ///< Which tensor.
  int element_bytes = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> box;  ///< What one copy moves. Its rows, of 32, 64 or 128 bytes, are swizzled at that width.

  bool operator==(const TensorMap&) const = default;
};

/// One call of an entry point of a binary.
///
/// CUDA: `symbol(tensor pointers..., sizes..., tensor maps...)` on a 1-D grid of 1-D blocks, with `memory_bytes` of
///       dynamic shared memory.
/// CPU:  `symbol(tensors, scratch, block)` for each block, with `memory_bytes` of scratch. The sizes follow the tensors
///       in their array.
struct Step {
  std::string symbol;
  int64_t blocks = 0;
  int64_t threads = 1;
  int64_t memory_bytes = 0;
  std::vector<TensorMap> tensor_maps;

  bool operator==(const Step&) const = default;
};

/// How to run a binary: its steps in order, each ending before the next starts.
struct Recipe {
  std::vector<Step> steps;
  std::vector<std::string> assertions;  ///< The report for each number that the binary may record, from 1.
  std::vector<int32_t> sizes;           ///< Those that it takes at run time.

  bool operator==(const Recipe&) const = default;
};

/// A library or binary that does not load, or a call that the system or the driver refuses.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tw::launch

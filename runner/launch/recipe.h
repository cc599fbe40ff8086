#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace tw::launch {

/// One call of an entry point of a binary.
///
/// CUDA: `symbol(tensor pointers...)` on a 1-D grid of 1-D blocks, with `memory_bytes` of dynamic shared memory.
/// CPU:  `symbol(tensors, scratch, block)` for each block, with `memory_bytes` of scratch.
struct Step {
  std::string symbol;
  int64_t blocks = 0;
  int64_t threads = 1;
  int64_t memory_bytes = 0;

  bool operator==(const Step&) const = default;
};

/// How to run a binary: its steps in order, each ending before the next starts.
struct Recipe {
  std::vector<Step> steps;

  bool operator==(const Recipe&) const = default;
};

/// A library or binary that does not load, or a call that the system or the driver refuses.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tw::launch

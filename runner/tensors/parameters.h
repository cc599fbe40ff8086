#pragma once

#include "compiler/ir/stmt.h"
#include "runner/tensors/tensor.h"

namespace tw::tensors {

enum class Role : uint8_t {
  Input,    ///< Never written.
  Output,   ///< Declared as a result, or written and never read. Starts poisoned.
  Updated,  ///< Read and written. Starts like an input, and must be restored before each run.
};

struct Parameter {
  TensorSpec spec;
  Role role = Role::Input;

  bool operator==(const Parameter&) const = default;
};

/// The params of a function in the tile dialect, in order. Throws Error if a shape is not static or absurdly large.
std::vector<Parameter> parameters_of(const ir::Function& function);

/// Gives a tensor what it holds before a run, unless the user supplies that: poison or random values, by its role.
void fill_initial(const TensorView& tensor, Role role, uint64_t seed);

/// How a statement of the tile dialect uses a tensor.
struct Use {
  bool read = false;
  bool written = false;
};

/// One Use for each of `buffers`, which are tensors.
std::vector<Use> uses_of(const std::vector<ir::Buffer>& buffers, const ir::Stmt& stmt);

}  // namespace tw::tensors

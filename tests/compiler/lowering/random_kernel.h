#pragma once

#include <string>

namespace tw::test {

struct RandomKernel {
  std::string text;   ///< A TileLang file.
  std::string knobs;  ///< Such as "compiler.unroll=2 compiler.tma=0".
};

/// A kernel with no races and no reads of what was never written. If its tensors hold integers from -3 to 3, it
/// computes only integers that their types hold exactly, so every device must give the same answer.
RandomKernel random_kernel(unsigned seed);

}  // namespace tw::test

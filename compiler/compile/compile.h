#pragma once

#include <string>
#include <vector>

#include "compiler/language/kernel.h"
#include "compiler/passes/pass.h"

namespace tw {

/// One entry point of the generated code. A kernel's entries run in order, each over `blocks` blocks.
///
/// CUDA: `extern "C" __global__ void symbol(tensor pointers...)`, on a 1-D grid of 1-D blocks, with `memory_bytes` of
///       dynamic shared memory.
/// CPU:  `extern "C" void symbol(void* const* tensors, char* scratch, int block)`. `scratch` is `memory_bytes` that no
///       other running block uses, aligned to 64.
/// Tensors come in the order of the function's params, dense and row-major, aligned to 16, and do not overlap.
struct Entry {
  std::string symbol;
  int64_t blocks = 0;
  int64_t threads = 1;
  int64_t memory_bytes = 0;
};

struct CompileOptions {
  Target target;
  /// Lower in the simplest way, with no intrinsics, pipelining or reordering: for making a reference answer on the CPU.
  bool plain = false;
  /// The intrinsics to choose from; null means `builtin_intrinsics()`.
  const tile::IntrinRegistry* intrinsics = nullptr;
  std::vector<passes::Instrument*> instruments;
};

struct CompiledKernel {
  language::TracedKernel traced;
  ir::Module core;
  std::string source;  ///< C++ or CUDA that includes no header. Equal inputs give equal text.
  std::vector<Entry> entries;
  bool uses_tf32 = false;  ///< Whether float32 operands lose all but 10 fraction bits in some product.
};

/// The one way from a kernel to source text. `arguments` holds the problem and the config, `compiler.*` knobs included.
/// Throws Unfit if the config cannot run on the target, and Error for bad input.
CompiledKernel compile(const language::Kernel& kernel, const language::Arguments& arguments,
                       const CompileOptions& options);

/// The first step of `compile` alone: checks the knobs, and reads the kernel with the other arguments.
language::TracedKernel trace(const language::Kernel& kernel, const language::Arguments& arguments,
                             const Target& target);

/// The names of the knobs, such as "compiler.unroll".
std::vector<std::string> knob_names();

const tile::IntrinRegistry& builtin_intrinsics();

/// The IR as text, in either dialect.
std::string to_text(const ir::Module& module);

}  // namespace tw

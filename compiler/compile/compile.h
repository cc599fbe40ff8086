#pragma once

#include <exception>
#include <string>
#include <vector>

#include <functional>
#include "compiler/emit/program.h"
#include "compiler/language/kernel.h"
#include "compiler/passes/instruments.h"

namespace tw {

struct CompileOptions {
  Target target;
  /// Lower in the simplest way, with no intrinsics, pipelining or reordering: for making a reference answer on the CPU.
  /// Asserts, prints and the pass configs are left out.
  bool plain = false;
  /// The intrinsics to choose from; null means `builtin_intrinsics()`.
  const tile::IntrinRegistry* intrinsics = nullptr;
  std::vector<passes::Instrument*> instruments;
  bool line_directives = false;  ///< As `--debug source` gives, whatever the pass configs say.
  /// If set, what it makes of the traced kernel is lowered in its place. It must keep the params.
  std::function<ir::Module(const ir::Module&)> edit;
  std::vector<ir::Size> sizes;  ///< The arguments that the code takes at run time; see language::Watching.
};

/// What the pass configs asked to see.
struct Findings {
  std::vector<Warning> warnings;
  std::vector<passes::PassTime> pass_times;  ///< In the order of the passes.
  std::string folder;                        ///< Where IR was written; empty if none was.
};

/// What a compilation had found when a pass threw `failure`; nothing for any other exception.
Findings findings_of(const std::exception& failure);

struct CompiledKernel {
  language::TracedKernel traced;
  ir::Module core;
  std::string source;  ///< C++ or CUDA that includes no header. Equal inputs give equal text.
  std::vector<Entry> entries;
  bool uses_tf32 = false;  ///< Whether float32 operands lose all but 10 fraction bits in some product.
  std::vector<Assertion> assertions;
  Findings findings;
};

/// The one way from a kernel to source text. `arguments` holds the problem and the config, `compiler.*` knobs included.
/// Throws Unfit if the config cannot run on the target, and Error for bad input.
CompiledKernel compile(const language::Kernel& kernel, const language::Arguments& arguments,
                       const CompileOptions& options);

/// `compile` with no passes, for the interpreter: both modules are the kernel as it was read, and `source` is its text.
CompiledKernel compile_without_passes(const language::Kernel& kernel, const language::Arguments& arguments,
                                      const Target& target);

/// The first step of `compile` alone: checks the knobs, and reads the kernel with the other arguments. It writes
/// no dump.
language::TracedKernel trace(const language::Kernel& kernel, const language::Arguments& arguments, const Target& target,
                             const language::Watching& watching = {});

/// The names of the knobs, such as "compiler.unroll".
std::vector<std::string> knob_names();

/// The values of a knob that are worth searching on that target: its default, then the others, likeliest first.
std::vector<int> knob_values(const std::string& name, const Target& target);

const tile::IntrinRegistry& builtin_intrinsics();

/// The IR as text, in either dialect.
std::string to_text(const ir::Module& module);

}  // namespace tw

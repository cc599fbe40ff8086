#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/ir/sizes.h"
#include "compiler/ir/stmt.h"
#include "compiler/python/literal.h"
#include "compiler/python/watch.h"
#include "compiler/target/target.h"

namespace tw::language {

using python::Arguments;

/// A kernel built for one problem and config.
struct TracedKernel {
  ir::Module module;       ///< In the tile dialect.
  Arguments pass_configs;  ///< The kernel's own, with the reserved argument "pass_configs" merged over them.
  std::string source;      ///< The text of the definitions that tracing touched, in any file.

  // Of the arguments that were watched.
  std::vector<python::Decision> decisions;
  std::map<std::string, std::vector<std::string>> shapes;  ///< The formulas of the tensors whose shapes follow them.
  std::set<std::string> declared_dynamic;                  ///< By T.dynamic, watched or not.
};

/// The int arguments and globals whose uses a trace follows; see compiler/python/watch.h.
struct Watching {
  std::vector<ir::Size> sizes;
  /// Whether the module takes them at run time. It then serves all values in their ranges for which the decisions hold,
  /// unless some use of them was not followed: a trace with another value shows that, by differing.
  bool at_run_time = false;
};

/// A static argument of the kernel's function.
struct Parameter {
  std::string name;
  bool has_default = false;  ///< A default of None counts as none.
};

class StoredKernel;

/// A TileLang function in a parsed file, or IR in a JSON file. Copies are cheap, and every method may be called from
/// many threads.
class Kernel {
 public:
  /// `reference` is `FILE.py:FUNCTION`, `FILE.py` where the file holds one kernel, or `FILE.json`. `globals` stand in
  /// for module-level names. Throws Error.
  explicit Kernel(const std::string& reference, Arguments globals = {});

  const std::string& path() const;
  const std::string& name() const;

  /// Every name that `trace` accepts: the static parameters, and the `T.const` and `T.dynamic` sizes.
  std::vector<Parameter> parameters(const Target& target) const;

  /// The parameters' defaults, where they are plain data.
  Arguments defaults(const Target& target) const;

  /// The `@autotune` configs for a call with these arguments; empty if the kernel has none. Throws Error.
  std::vector<Arguments> autotune_configs(const Arguments& arguments, const Target& target) const;

  /// Throws Unfit if the kernel's own `assert` or `raise` refuses the arguments, and Error for any other fault.
  TracedKernel trace(const Arguments& arguments, const Target& target) const { return trace(arguments, target, {}); }
  TracedKernel trace(const Arguments& arguments, const Target& target, const Watching& watching) const;

  /// The modules that have been looked for on disk so far, found or not; nothing if one could not be read.
  std::optional<std::vector<std::string>> imports() const;

  /// Its file's text, and what each of those modules is and holds. With the globals, the arguments and the target, that
  /// is all that tracing reads. Throws Error.
  std::vector<std::string> texts(const std::vector<std::string>& imports) const;
  /// Its file, and then those of the modules that have been imported so far.
  std::vector<std::shared_ptr<const SourceFile>> files() const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
  std::shared_ptr<const StoredKernel> stored_;  ///< In place of `parsed_`.
};

}  // namespace tw::language

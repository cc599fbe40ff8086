#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "compiler/target/target.h"
#include "runner/toolchain/interruption.h"

namespace tw::toolchain {

/// What ptxas reports, at its largest over the entry points. All 0 for the CPU.
struct Resources {
  int registers = 0;
  int64_t spill_bytes = 0;  ///< Stores and loads together.
  int64_t stack_bytes = 0;
};

struct Binary {
  std::string image;  ///< The contents of a shared object, or a cubin.
  std::string ptx;    ///< Empty for the CPU.
  std::string log;
  Resources resources;
  double seconds = 0;  ///< What the toolchain took to build it, even if it now comes from the cache.
};

/// The compiler refused the source, or did not finish in time. `what()` holds its diagnostics.
class BuildFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr double kBuildSeconds = 120;

/// How long one build may take: $TILEWRIGHT_BUILD_SECONDS, or else kBuildSeconds. Throws Error.
double build_seconds();

/// An environment variable's number, which may not be negative; `otherwise` if it is unset or empty. Throws Error.
double number_from_environment(const char* name, double otherwise);

/// A file's real path, size and time of change; empty if there is no such file.
std::string stamp_of(const std::string& path);

inline bool has_line_directives(const std::string& source) { return source.find("\n#line ") != std::string::npos; }

/// Turns source text into a binary for one target.
class Toolchain {
 public:
  virtual ~Toolchain() = default;

  /// The compiler, its version and its flags, on one line: all that decides the binary, beside the source.
  virtual std::string identity() const = 0;

  /// The identity, and what tells this installation from others that have it too. Equal ones may share binaries.
  virtual std::string fingerprint() const { return identity(); }

  /// A source with line directives gets a line table and what else a debugger can use, and is optimised as any other.
  /// May be called from many threads at once. Throws BuildFailure, Interrupted, and Error if the machine is at fault.
  virtual Binary build(const std::string& source) const = 0;
};

/// The host's C++ compiler for a CPU, NVRTC for a GPU; neither needs the device. Throws Error if it is missing.
std::unique_ptr<Toolchain> open_toolchain(const Target& target, Interruption interruption = {});

}  // namespace tw::toolchain

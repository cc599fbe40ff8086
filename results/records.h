#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the store holds. Arguments are JSON objects as text, with sorted keys and no spaces, so equal ones compare
// equal.
namespace tw::results {

enum class Status { Ok, Pruned, CompileError, Wrong, Crashed, Timeout };

inline constexpr std::array kStatuses = {Status::Ok,    Status::Pruned,  Status::CompileError,
                                         Status::Wrong, Status::Crashed, Status::Timeout};

/// "ok", "compile_error": the spelling of the store and of JSON output.
std::string_view to_string(Status status);
std::optional<Status> parse_status(std::string_view name);

/// A kernel's problem on one kind of device. Times are ranked only within one of these.
struct Problem {
  std::string kernel;     ///< The function's name. Two kernels may share it; their trials differ in `Trial::code`.
  std::string arguments;  ///< As the user gave them.
  std::string globals;
  std::string device;  ///< The model.
  int threads = 0;     ///< Of a CPU kernel; 0 on a GPU.

  bool operator==(const Problem&) const = default;
};

/// The basis of an answer that the kernel itself gave.
inline constexpr std::string_view kSelfConsistent = "self-consistent";

/// The reason of an outcome that is Ok in the blocks that an emulator ran; its message counts them. None is stored.
inline constexpr std::string_view kSampled = "sampled";

/// What is kept of a reference answer.
struct Answer {
  std::string key;       ///< A hash of the kernel under the reference config, the inputs and the tolerances.
  std::string basis;     ///< "self-consistent" or "checked against expected outputs".
  std::string warnings;  ///< Why matching it proves less than it should, one reason a line.
  int64_t flops = 0;     ///< The useful operations of one run; 0 if they were not counted.

  bool operator==(const Answer&) const = default;
};

/// What a program takes of a GPU. Of several launches, each figure is that of the launch where it is worst.
struct Resources {
  int64_t registers = 0;    ///< Of a thread, as it starts.
  int64_t spill_bytes = 0;  ///< Stores and loads together.
  int64_t stack_bytes = 0;
  int64_t shared_bytes = 0;     ///< Of a block.
  int64_t resident_blocks = 0;  ///< That an SM can hold at once.
  double occupancy = 0;         ///< Their warps over the most that an SM holds.

  bool operator==(const Resources&) const = default;
};

/// The wall time that a trial took.
struct Cost {
  double build_seconds = 0;  ///< In the toolchain.
  double run_seconds = 0;    ///< To check it, and for its first round of timing.

  bool operator==(const Cost&) const = default;
};

/// Figures by name. docs/timing.md lists them.
using Readings = std::map<std::string, double>;

/// What came of one program under one answer. Trials whose programs are the same share it.
struct Outcome {
  std::string key;  ///< A hash of all that decides the outcome, except the answer.
  Status status = Status::Ok;
  std::string reason;    ///< For a failure, a few words to group it by.
  std::string message;   ///< For a failure, the diagnostic.
  std::string mismatch;  ///< For a wrong output, JSON with some of the wrong elements.
  Answer answer;         ///< What it was compared with; empty if it never ran.
  std::string toolchain;
  std::string timing;                          ///< The timing method.
  std::vector<std::vector<double>> rounds_us;  ///< The raw samples of each time that it was timed; none is empty.
  std::optional<Resources> resources;          ///< If it was built for a GPU.
  std::optional<Cost> cost;                    ///< If it was built.
  std::string station;                         ///< The host and the device that took its first round, or its final's.
  std::vector<Readings> conditions;            ///< The device's in each round; empty if none was read.
  Readings counters;
  /// Names the last final that it ran in, which gave all its rounds but the first; empty if there was none.
  std::string final;
  bool beaten = false;  ///< The last final of a search that it was part of had another winner.

  bool operator==(const Outcome&) const = default;
};

/// `values` is not empty.
double median(const std::vector<double>& values);

/// The medians of the rounds that count: its final's if it has had one, and else all.
std::vector<double> round_medians(const Outcome& outcome);

/// The device's conditions in those rounds; empty unless each has its own.
std::vector<Readings> round_conditions(const Outcome& outcome);

/// The median of the rounds' medians; nothing if it was never timed.
std::optional<double> time_us(const Outcome& outcome);

/// The interquartile range of their samples as a share of their median; nothing if it was never timed.
std::optional<double> spread(const Outcome& outcome);

/// A config's outcome for a problem.
struct Trial {
  std::string config;
  std::string code;      ///< A hash of the generated code, its recipe and its tensors; empty if none was generated.
  std::string path;      ///< Where the kernel's file was.
  std::string source;    ///< The text of the definitions that the kernel used.
  std::string compiler;  ///< Tilewright's version.
  Outcome outcome;

  bool operator==(const Trial&) const = default;
};

/// What a search can learn from a stored trial.
struct Sketch {
  std::string config;
  std::string key;  ///< Its outcome's.
  Status status = Status::Ok;
  std::optional<double> time_us;
  /// Trials with one number share the kernel's text, the compilers, the timing method and the answer. Later is larger.
  int64_t version = 0;
  bool beaten = false;

  bool operator==(const Sketch&) const = default;
};

/// What the compiler once made of some input, kept to spare it the work. The store gives no meaning to the texts.
struct Shortcut {
  std::string slot;     ///< What was asked. A later shortcut for it replaces this one.
  std::string basis;    ///< A hash of all that the result depends on.
  std::string imports;  ///< The files that must be read to check that.
  std::string source;   ///< As `Trial::source`.
  std::string result;

  bool operator==(const Shortcut&) const = default;
};

}  // namespace tw::results

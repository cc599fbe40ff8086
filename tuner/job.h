#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/language/kernel.h"
#include "compiler/python/expression.h"
#include "compiler/target/target.h"
#include "runner/problem.h"
#include "tuner/baseline.h"
#include "tuner/dynamic_sizes.h"
#include "tuner/job_data.h"
#include "tuner/space.h"

namespace tw::tuner {

inline constexpr size_t kMaxJobBytes = size_t{1} << 20;

/// For each problem. Pruned configs cost no candidate; reused ones do, so that a second run covers the same configs.
struct Budget {
  std::optional<int64_t> candidates;
  std::optional<double> seconds;
};

/// An expression that every config must satisfy.
struct Rule {
  python::Expression expression;
  Span place;
};

/// When a space is derived from the kernel, for a job that has no axes.
enum class Derive : uint8_t {
  Never,
  UnlessAutotuned,  ///< The kernel's own `@autotune` configs come first.
  Always,
};

/// What a job file and the command line can both say.
struct Settings {
  std::vector<Axis> space;  ///< If empty, the kernel's own `@autotune` configs, or as `derive` says.
  std::vector<Rule> where;
  Budget budget;
  std::optional<std::string> strategy;
  std::optional<uint64_t> seed;
  Arguments globals;
  Arguments pass_configs;
  std::optional<bool> cold;      ///< Whether stored trials are kept from guiding the search.
  std::optional<Derive> derive;  ///< Unset counts as Never.
  std::optional<Baseline> baseline;
  Arguments answer_with;  ///< If not empty, the config that a self-made answer is made with.
  DynamicSizes dynamic;
};

struct Job {
  std::string kernel;  ///< `FILE.py` or `FILE.py:FUNCTION`.
  std::vector<Arguments> problems = {Arguments()};
  Settings settings;
  runner::ProblemOptions data;

  Span kernel_place;
  std::map<std::string, Span> argument_places;  ///< Where the file first names each argument.
  DataForms data_forms;                         ///< What each problem adds to `data`.
  std::vector<Span> rows;                       ///< Of each problem, if they are from a table.
  std::map<std::string, Span> dynamic_places;
};

/// The job as it stands for `target`, with its paths made relative to the working folder.
/// Throws Error for a fault in any part of the file, other targets' sections included.
Job read_job(const std::string& path, const Target& target);

/// What the command line says that bears on a table of problems.
struct TableFlags {
  std::shared_ptr<const SourceFile> table;  ///< If set, from `read_problem_file`; it replaces the job's problems.
  Arguments globals;                        ///< The kernel may need them to name its arguments.
};

Job read_job(const std::string& path, const Target& target, const TableFlags& flags);

/// The job with the problems of `flags.table`, if there is one, in place of its own. Throws Error.
Job with_table(Job job, const Target& target, const TableFlags& flags);

/// Throws Error, at the place where the job names it.
language::Kernel open_kernel(const Job& job);

/// The job under the command line's flags. `fixed` goes into every problem and pins the axes that it names; an axis of
/// `flags` takes its name out of the problems; rules add up; every other flag replaces the job's value, but for
/// Derive::UnlessAutotuned, which holds only where the job has no word on its space.
Job with_flags(Job job, const Arguments& fixed, const Settings& flags);

}  // namespace tw::tuner

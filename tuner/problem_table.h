#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/language/kernel.h"

// A job's problems as a CSV file, one in each row. docs/jobs.md has the format.
namespace tw::tuner {

struct ProblemTable {
  std::vector<python::Arguments> problems;
  std::vector<Span> rows;              ///< Of each problem.
  std::map<std::string, Span> places;  ///< Of each argument's heading.
};

/// Throws Error if the file is unreadable, too large or no text.
std::shared_ptr<const SourceFile> read_problem_file(const std::string& path);

/// The kernel's arguments tell the header from a title, and their defaults how to read a cell. Throws Error.
ProblemTable parse_problem_table(const std::shared_ptr<const SourceFile>& file, const language::Kernel& kernel,
                                 const Target& target);

}  // namespace tw::tuner

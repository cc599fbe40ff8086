#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/problem.h"
#include "tuner/input_form.h"

// A job's `inputs`, `expected`, `rtol` and `atol`.
namespace tw::tuner {

/// The part of them that may differ from problem to problem.
struct DataForms {
  std::map<std::string, InputForm> inputs;
  // By output; the empty name stands for all.
  std::map<std::string, Formula> rtol;
  std::map<std::string, Formula> atol;
  std::map<std::string, Span> places;  ///< Where the job names each tensor.
  // As they were written, for a job file that repeats them.
  Arguments written_inputs;      ///< The descriptions, by tensor.
  Arguments written_tolerances;  ///< By key.
};

/// Each of the four keys that `section` has replaces what `data` and `forms` held for it. Throws Error.
void read_data(const JsonNode& section, runner::ProblemOptions& data, DataForms& forms);

/// Replaces what is said of one tensor's first contents.
void set_input(const std::string& name, const Input& input, runner::ProblemOptions& data, DataForms& forms);

/// `data` with the forms' numbers for one problem. Throws Error.
runner::ProblemOptions data_for_problem(runner::ProblemOptions data, const DataForms& forms, const Arguments& problem);

/// Throws Error for a tensor that the kernel lacks, and for a description that does not fit its tensor.
void require_fit(const runner::ProblemOptions& data, const DataForms& forms,
                 const std::vector<tensors::Parameter>& params);

}  // namespace tw::tuner

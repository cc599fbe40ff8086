#include "results/report/wording.h"

#include <fmt/core.h>

#include "results/report/json_values.h"

namespace tw::results {

std::string format_time(double time_us) {
  if (time_us >= 1e6) return fmt::format("{:.3f} s", time_us / 1e6);
  if (time_us >= 1e3) return fmt::format("{:.3f} ms", time_us / 1e3);
  return fmt::format("{:.2f} us", time_us);
}

std::string describe_arguments(const std::string& json) { return describe_members(stored_json(json)); }

std::string describe_problem(const Problem& problem) {
  std::string text = problem.kernel;
  for (const std::string& part : {describe_arguments(problem.arguments), describe_arguments(problem.globals)}) {
    if (!part.empty()) text += " " + part;
  }
  return text;
}

std::string describe_device(const Problem& problem) {
  if (problem.threads == 0) return problem.device;
  return fmt::format("{}, {} thread{}", problem.device, problem.threads, problem.threads == 1 ? "" : "s");
}

}  // namespace tw::results

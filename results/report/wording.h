#pragma once

#include <string>

#include "results/survey.h"

namespace tw::results {

/// "812.00 us", "1.430 ms".
std::string format_time(double time_us);
/// A JSON object as "block_M=64 dtype='float16'".
std::string describe_arguments(const std::string& json);
/// "gemm K=64 M=64 N=64".
std::string describe_problem(const Problem& problem);
/// "Some CPU, 512-bit vectors, 8 threads".
std::string describe_device(const Problem& problem);

}  // namespace tw::results

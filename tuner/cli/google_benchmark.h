#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

// Google Benchmark, which selects, repeats and reports the rounds of `tune bench`.
namespace tw::tuner::cli {

/// One repetition of a benchmark.
struct Repetition {
  double time_us = 0;
  std::string label;
  std::map<std::string, double> counters;
  std::string error;  ///< In place of the rest.
};

/// A process may have only one.
class GoogleBenchmark {
 public:
  /// `flags` are its own, each as --benchmark_NAME=VALUE. With `spare_stdout`, it prints to stderr. Throws Error.
  GoogleBenchmark(const std::vector<std::string>& flags, bool spare_stdout);

  int repetitions() const { return repetitions_; }
  /// Whether it prints JSON on stdout, which then has room for nothing else.
  bool prints_json() const { return prints_json_ && !spare_stdout_; }

  void add_context(const std::string& name, const std::string& value);
  /// `repetition` gets the number of each, from 0.
  void add(const std::string& name, std::function<Repetition(size_t)> repetition);
  /// Throws what a repetition threw, and Error if the filter selects nothing.
  void run();

 private:
  bool spare_stdout_;
  int repetitions_ = 10;
  bool prints_json_ = false;
  bool writes_json_ = false;
  std::exception_ptr failure_;
};

}  // namespace tw::tuner::cli

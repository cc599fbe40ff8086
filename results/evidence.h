#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/records.h"

// What the store holds beside trials, so that a report needs nothing else.
namespace tw::results {

/// A file that a run read.
struct Attachment {
  std::string name;  ///< Relative, and with no "..": where it goes when the run is unpacked.
  std::string path;  ///< Where it was.
  std::string hash;
  std::optional<std::string> bytes;  ///< To be kept under the hash. They are read only by `Store::attachment`.

  bool operator==(const Attachment&) const = default;
};

/// How a problem was last tuned, from a file of one name and by one timing method.
struct Manifest {
  std::string path;  ///< As `Trial::path`.
  std::string compiler;
  std::string timing;
  std::string job;          ///< JSON: a job of this one problem, whose paths are names of `files`. Empty if unknown.
  std::string environment;  ///< A JSON object of strings; empty if unknown.
  std::vector<Attachment> files;
  std::vector<std::string> sources;  ///< Each `Trial::source` of the kernel as it then was, in rising order.
  int64_t written_us = 0;            ///< Since 1970; 0 for now.

  bool operator==(const Manifest&) const = default;
};

/// A winner's generated code, and the work of one run as the compiler counts it.
struct Listing {
  std::string code;  ///< As `Trial::code`.
  std::string text;
  double operations = 0;     ///< Padding included.
  double tensor_bytes = 0;   ///< What must move at the least: each tensor once, or twice if it is read and written.
  double traffic_bytes = 0;  ///< What its blocks load and store, most of it from caches.
  std::string peak;  ///< The name of the peak that bounds its operations; empty if its work depends on its data.

  bool operator==(const Listing&) const = default;
};

/// What a winner and its runners-up say of problems that were never tuned; see deploy/advice.h.
struct Advice {
  std::string code;  ///< The winner's.
  std::string timing;
  std::string basis;  ///< A hash of all that it was made from.
  std::string text;
  int64_t written_us = 0;  ///< Since 1970; 0 for now.

  bool operator==(const Advice&) const = default;
};

/// A winner timed again, in rounds that alternate with its baseline's.
struct Rematch {
  std::string code;
  std::string timing;
  std::string environment;        ///< As a manifest's.
  std::vector<double> rounds_us;  ///< Each round's median.
  std::vector<Readings> conditions;
  std::string baseline;                    ///< What ran, such as a library and its version; or else why nothing could.
  std::string baseline_job;                ///< JSON: the value of a job's "baseline" that repeats it.
  std::vector<Attachment> baseline_files;  ///< Those that it names.
  std::vector<double> baseline_rounds_us;  ///< One for each of `rounds_us`, or none.
  int64_t written_us = 0;                  ///< Since 1970; 0 for now.

  bool operator==(const Rematch&) const = default;
};

/// Each round's baseline time over the winner's.
inline std::vector<double> speedups(const std::vector<double>& own_us, const std::vector<double>& other_us) {
  std::vector<double> ratios;
  for (size_t round = 0; round < own_us.size() && round < other_us.size(); ++round) {
    ratios.push_back(other_us[round] / own_us[round]);
  }
  return ratios;
}

// A device's peaks are Readings. These are in bytes a second, read and written together. The others are in operations
// a second, and are named by the type of a matrix product's operands on tensor cores.
inline constexpr const char* kMemoryPeak = "memory";
inline constexpr const char* kCachePeak = "cache";
/// That of float32 multiply-adds outside tensor cores.
inline constexpr const char* kVectorPeak = "vector";

}  // namespace tw::results

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/check/compare.h"

namespace tw::runner {

enum class Status : uint8_t { Ok, Wrong, Crashed, Timeout };

/// Figures by name. docs/timing.md lists them.
using Readings = std::map<std::string, double>;

/// What became of running a candidate. A fault of the machine and not of the candidate is an Error instead.
struct Outcome {
  Status status = Status::Ok;
  std::string message;                      ///< Why it is not Ok.
  std::vector<double> samples_us;           ///< In the order taken; empty unless it is Ok and was timed.
  std::optional<check::Mismatch> mismatch;  ///< Set if it is Wrong because an output differs from the answer.
  bool failed_assert = false;               ///< It Crashed by a device assert, whose report is the message.
  std::string reason;                       ///< If the emulator stopped it, a few words that hold no number.
  int64_t blocks = 0;                       ///< Of all its launches; counted only by the emulator.
  int64_t skipped_blocks = 0;               ///< Those that a sampled run left out.
  int64_t bank_conflicts = 0;               ///< In the blocks that the emulator ran.
  std::string most_conflicts_at;            ///< "FILE:LINE (OPCODE)", if there are any.
  Readings conditions;                      ///< Of the device, while the samples were taken.
  Readings counters;                        ///< Only from Bench::count.
  double untimed_us = 0;  ///< Of one batch of samples: what a CPU spent restoring tensors and flushing caches.

  bool ok() const { return status == Status::Ok; }
};

}  // namespace tw::runner

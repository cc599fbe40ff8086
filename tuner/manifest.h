#pragma once

#include <set>
#include <string>
#include <vector>

#include "results/evidence.h"
#include "tuner/plan.h"

// What the store keeps beside trials, so that a report can explain a result and another machine can repeat it.
namespace tw::tuner {

/// A larger data file is known only by its hash.
inline constexpr size_t kMostAttachedBytes = size_t{4} << 20;

/// A JSON object of strings: all about this machine and program that may change a time.
std::string environment_of(const runner::Device& device);

/// The kernel's file, and then the modules that it has imported so far, with names under `folder`.
std::vector<results::Attachment> attachments_of(const language::Kernel& kernel, const std::string& folder);

/// `sources` are those of its trials so far. Throws Error if a file can no longer be read.
results::Manifest manifest_of(const Plan& plan, const runner::Device& device, std::set<std::string> sources);

results::Listing listing_of(const CompiledKernel& compiled, const Target& target);

}  // namespace tw::tuner

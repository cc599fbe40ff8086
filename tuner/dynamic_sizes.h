#pragma once

#include <map>
#include <string>

#include "compiler/ir/sizes.h"
#include "tuner/json.h"

// A job's `dynamic`: the sizes that a bundle's binaries take at run time.
namespace tw::tuner {

inline constexpr int64_t kLargestDynamicSize = int64_t{1} << 30;

using DynamicSizes = std::map<std::string, ir::Size>;

/// Throws Error.
DynamicSizes read_dynamic(const JsonNode& node);
/// What follows `--dynamic`: `NAME=LOW,HIGH` or `NAME=LOW,HIGH,MULTIPLE`. Throws Error.
ir::Size parse_dynamic(const std::string& text);
/// As a job says it.
Literal to_literal(const DynamicSizes& sizes);

}  // namespace tw::tuner

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/source/span.h"
#include "tuner/csv.h"
#include "tuner/strategy.h"

// The formats behind read_measured_space. Each function throws Error.
namespace tw::tuner {

struct MeasuredRow {
  Prior::Trial trial;
  int line = 0;       ///< In a CSV file.
  std::string entry;  ///< In a JSON file: "result 3".
};

std::vector<MeasuredRow> read_measured_csv(const std::shared_ptr<const SourceFile>& file);
std::vector<MeasuredRow> read_measured_json(const std::shared_ptr<const SourceFile>& file);

}  // namespace tw::tuner

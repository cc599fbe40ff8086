#pragma once

#include <string>
#include <vector>

#include "results/database.h"
#include "results/records.h"

// What a search reads of earlier trials, as `Store` describes it. Problems are given by id.
namespace tw::results {

std::vector<Sketch> read_history(const Database& database, int64_t problem);
std::vector<int64_t> read_series(const Database& database, int64_t problem, int64_t most);
std::vector<Sketch> read_sample(const Database& database, int64_t series, int64_t most);
std::vector<Sketch> read_sample(const Database& database, int64_t series, const std::vector<std::string>& configs);

}  // namespace tw::results

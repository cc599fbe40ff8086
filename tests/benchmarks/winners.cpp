#include "tests/benchmarks/winners.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/source/error.h"

namespace tw::benchmarks {
namespace {

python::Literal to_literal(const nlohmann::json& value) {
  if (value.is_boolean()) return {value.get<bool>()};
  if (value.is_number_integer()) return {value.get<int64_t>()};
  if (value.is_number()) return {value.get<double>()};
  return {value.get<std::string>()};
}

language::Arguments winner_of(const nlohmann::json& result) {
  if (result.at("best").is_null()) throw Error({}, "there is no winner for " + result.at("problem").dump());
  language::Arguments arguments;
  for (const nlohmann::json& part : {result.at("problem"), result.at("best").at("config")}) {
    for (const auto& item : part.items()) arguments[item.key()] = to_literal(item.value());
  }
  return arguments;
}

}  // namespace

std::vector<language::Arguments> read_winners(const std::string& path) {
  const nlohmann::json document = nlohmann::json::parse(read_source_file(path)->text);
  std::vector<language::Arguments> winners;
  for (const nlohmann::json& result : document.at("results")) winners.push_back(winner_of(result));
  return winners;
}

std::vector<tensors::TensorSpec> matrices_of(const runner::Program& program) {
  std::vector<tensors::TensorSpec> all;
  all.reserve(program.params.size());
  for (const tensors::Parameter& param : program.params) all.push_back(param.spec);
  const bool is_gemm = all.size() == 3 && all[0].shape.size() == 2 && all[1].shape.size() == 2 &&
                       all[0].shape[1] == all[1].shape[0] &&
                       all[2].shape == std::vector{all[0].shape[0], all[1].shape[1]};
  if (!is_gemm) throw Error({}, "the kernel's tensors are not A[M, K], B[K, N] and C[M, N]");
  return all;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace tw::benchmarks

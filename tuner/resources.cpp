#include "tuner/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string_view>

#include "runner/occupancy.h"

namespace tw::tuner {
namespace {

/// One entry point's, or the most of any if the report does not name it.
int registers_of(const std::string& symbol, const toolchain::Binary& binary) {
  constexpr std::string_view kUsed = "Used ";
  const std::string& log = binary.log;
  int registers = binary.resources.registers;
  const size_t used = log.find(kUsed, log.find(fmt::format("entry function '{}'", symbol)));
  if (used != std::string::npos) std::from_chars(&log[used + kUsed.size()], log.data() + log.size(), registers);
  return registers;
}

}  // namespace

std::optional<results::Resources> resources_of(const runner::Program& program, const Target& target) {
  if (!target.is_cuda() || program.recipe.steps.empty()) return std::nullopt;
  const toolchain::Resources& reported = program.binary.resources;
  results::Resources resources{
      .registers = reported.registers, .spill_bytes = reported.spill_bytes, .stack_bytes = reported.stack_bytes};
  std::optional<runner::Occupancy> lowest;
  for (const launch::Step& step : program.recipe.steps) {
    const runner::Occupancy occupancy =
        runner::occupancy_of(target, step.threads, registers_of(step.symbol, program.binary), step.memory_bytes);
    if (!lowest || occupancy.share < lowest->share) lowest = occupancy;
    resources.shared_bytes = std::max(resources.shared_bytes, step.memory_bytes);
  }
  resources.resident_blocks = lowest->blocks;
  resources.occupancy = lowest->share;
  return resources;
}

}  // namespace tw::tuner

#include "tuner/identity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "compiler/emit/line_directives.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"
#include "results/hash.h"
#include "tuner/json.h"
#include "tuner/pass_configs.h"

namespace tw::tuner {
namespace {

int kernel_threads(const runner::DeviceInfo& device) { return device.target.is_cuda() ? 0 : device.target.processors; }

}  // namespace

std::string tilewright_version() { return TILEWRIGHT_VERSION; }

std::string hash_of(const std::vector<std::string>& parts) { return results::hash_of(parts); }

std::string file_hash(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string chunk(size_t{1} << 20, '\0');
  std::vector<std::string> digests;
  while (file.read(chunk.data(), static_cast<std::streamsize>(chunk.size())).gcount() > 0) {
    digests.push_back(results::hex_digest(std::string_view(chunk).substr(0, file.gcount())));
  }
  if (!file.eof()) throw Error({}, fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  return hash_of(digests);
}

std::string code_hash(const CompiledKernel& compiled) {
  std::vector<std::string> parts = {emit::without_line_directives(compiled.source)};
  for (const Assertion& assertion : compiled.assertions) parts.push_back(assertion.message);
  for (const launch::Step& step : runner::recipe_of(compiled).steps) {
    parts.push_back(fmt::format("{} {} {} {}", step.symbol, step.blocks, step.threads, step.memory_bytes));
    for (const launch::TensorMap& map : step.tensor_maps) {
      parts.push_back(fmt::format("map {} {}", map.param, fmt::join(map.box, " ")));
    }
  }
  for (const tensors::Parameter& param : tensors::parameters_of(whole_program(compiled.traced.module))) {
    parts.push_back(fmt::format("{} {} {}", param.spec.name, type_and_shape(param.spec), static_cast<int>(param.role)));
  }
  return hash_of(parts);
}

std::string places_hash(const CompiledKernel& compiled) {
  std::vector<std::string> parts;
  for_each_stmt(whole_program(compiled.traced.module).body, [&](const ir::Stmt& stmt) {
    const auto* trap = stmt.as<ir::Trap>();
    parts.push_back(trap ? report_of(*trap) : stack_text(stmt.span()));
  });
  return hash_of(parts);
}

std::string data_hash(const runner::ProblemOptions& data) {
  std::vector<std::string> parts = {fmt::format("seed {}", data.seed)};
  for (const auto& [name, path] : data.inputs) parts.push_back(fmt::format("input {} {}", name, file_hash(path)));
  for (const auto& [name, path] : data.expected) parts.push_back(fmt::format("expected {} {}", name, file_hash(path)));
  if (data.rtol) parts.push_back(fmt::format("rtol {}", *data.rtol));
  if (data.atol) parts.push_back(fmt::format("atol {}", *data.atol));
  for (const auto& [name, description] : data.described) {
    parts.push_back(fmt::format("described {} {}", name, to_string(description)));
  }
  for (const auto& [name, rtol] : data.output_rtol) parts.push_back(fmt::format("rtol {} {}", name, rtol));
  for (const auto& [name, atol] : data.output_atol) parts.push_back(fmt::format("atol {} {}", name, atol));
  return hash_of(parts);
}

std::string answer_hash(const ir::Module& reference, const std::string& data) {
  return hash_of({to_text(reference), data});
}

std::string setting_hash(const runner::Device& device, const std::string& data) {
  const runner::DeviceInfo& info = device.info();
  return hash_of({device.toolchain_identity(), device_model(info), std::to_string(kernel_threads(info)),
                  info.timing_method, data});
}

results::Problem stored_problem(const language::Kernel& kernel, const Arguments& arguments, const Arguments& globals,
                                const runner::DeviceInfo& device) {
  return {.kernel = kernel.name(),
          .arguments = to_json(to_literal(without_inspection(arguments))),
          .globals = to_json(to_literal(globals)),
          .device = device_model(device),
          .threads = kernel_threads(device)};
}

std::string device_model(const runner::DeviceInfo& device) {
  if (device.target.is_cuda()) return fmt::format("{}, {}", device.model, device.target.name);
  return fmt::format("{}, {}-bit vectors", device.model, device.target.vector_bytes * 8);
}

}  // namespace tw::tuner

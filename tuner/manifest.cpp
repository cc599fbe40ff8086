#include "tuner/manifest.h"

#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <filesystem>
#include <fstream>

#include "compiler/ir/inliner.h"
#include "compiler/ir/traverse.h"
#include "compiler/python/encoding.h"
#include "compiler/tile/operations.h"
#include "runner/peaks.h"
#include "tuner/candidate.h"
#include "tuner/identity.h"
#include "tuner/job_text.h"
#include "tuner/workload.h"

namespace tw::tuner {
namespace {

std::filesystem::path normal_path(const std::filesystem::path& path) {
  return std::filesystem::absolute(path).lexically_normal();
}

std::string first_word_of(const std::string& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

/// A virtual machine tells neither.
std::string cpu_clock() {
  const std::string folder = "/sys/devices/system/cpu/cpu0/cpufreq/";
  const std::string khz = first_word_of(folder + "scaling_max_freq");
  if (khz.empty()) return "not exposed";
  return fmt::format("up to {} MHz, {}", std::atol(khz.c_str()) / 1000, first_word_of(folder + "scaling_governor"));
}

results::Attachment data_attachment(const std::string& name, const std::string& path) {
  results::Attachment file{name, normal_path(path), file_hash(path)};
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) <= kMostAttachedBytes) {
    std::ifstream bytes(path, std::ios::binary);
    file.bytes.emplace(std::istreambuf_iterator<char>(bytes), std::istreambuf_iterator<char>());
  }
  return file;
}

/// In its own encoding, where that is not UTF-8.
std::string saved_text(const SourceFile& file) {
  try {
    const auto saved = read_source_file(file.path);
    if (python::decoded(saved)->text == file.text) return saved->text;
  } catch (const Error&) {
  }
  return file.text;
}

}  // namespace

std::string environment_of(const runner::Device& device) {
  const runner::DeviceInfo& info = device.info();
  utsname system{};
  uname(&system);
  Literal::Dict facts = {{"tilewright", {tilewright_version()}},
                         {"toolchain", {device.toolchain_identity()}},
                         {"device", {device_model(info)}},
                         {info.target.is_cuda() ? "SMs" : "threads", {std::to_string(info.target.processors)}},
                         {"timing", {info.timing_method}},
                         {"system", {fmt::format("{} {} {}", system.sysname, system.release, system.machine)}},
                         {"libc", {std::string(gnu_get_libc_version())}}};
  facts.push_back(info.target.is_cuda() ? std::pair{"driver", Literal{info.driver}}
                                        : std::pair{"clock", Literal{cpu_clock()}});
  return to_json({facts});
}

std::vector<results::Attachment> attachments_of(const language::Kernel& kernel, const std::string& folder) {
  const std::vector<std::shared_ptr<const SourceFile>> files = kernel.files();
  std::filesystem::path root = normal_path(files.front()->path).parent_path();
  for (const auto& file : files) {
    while (*normal_path(file->path).lexically_relative(root).begin() == "..") root = root.parent_path();
  }
  std::vector<results::Attachment> attachments;
  for (const auto& file : files) {
    const std::filesystem::path path = normal_path(file->path);
    const bool is_ascii = std::ranges::all_of(file->text, [](unsigned char letter) { return letter < 0x80; });
    const std::string text = is_ascii ? file->text : saved_text(*file);
    attachments.push_back({folder / path.lexically_relative(root), path, hash_of({text}), text});
  }
  return attachments;
}

results::Manifest manifest_of(const Plan& plan, const runner::Device& device, std::set<std::string> sources) {
  sources.insert(plan.reference ? plan.reference->source : "");
  results::Manifest manifest{.path = stored_path(plan.kernel),
                             .compiler = tilewright_version(),
                             .timing = device.info().timing_method,
                             .environment = environment_of(device),
                             .files = attachments_of(plan.kernel, "kernel"),
                             .sources = {sources.begin(), sources.end()}};
  std::map<std::string, std::string> names = {{plan.kernel.path(), manifest.files.front().name}};
  for (const auto* by_tensor : {&plan.data.inputs, &plan.data.expected}) {
    for (const auto& [tensor, path] : *by_tensor) {
      const std::string name = fmt::format("data/{}/{}", names.size(), std::filesystem::path(path).filename().string());
      if (names.emplace(path, name).second) manifest.files.push_back(data_attachment(name, path));
    }
  }
  manifest.job = to_json(job_of(plan, [&](const std::string& path) { return names.at(path); }));
  return manifest;
}

results::Listing listing_of(const CompiledKernel& compiled, const Target& target) {
  results::Listing listing{.code = code_hash(compiled), .text = compiled.source, .peak = results::kVectorPeak};
  const Workload workload = workload_of(compiled.traced.module, target);
  for (const LaunchWorkload& launch : workload) {
    listing.operations += launch.blocks() * launch.arithmetic;
    listing.traffic_bytes += launch.blocks() * launch.sum(Measure::TrafficBytes);
  }
  const ir::Function function = whole_program(compiled.traced.module);
  for (const tensors::Parameter& param : tensors::parameters_of(function)) {
    listing.tensor_bytes += static_cast<double>(param.spec.bytes()) * (param.role == tensors::Role::Updated ? 2 : 1);
    if (param.spec.type == ir::kFloat64) listing.peak = runner::peak_name(target, ir::kFloat64);
  }
  if (std::ranges::any_of(workload, &LaunchWorkload::is_guessed))
    return {listing.code, listing.text, 0, listing.tensor_bytes};
  // A gather reads only a part of its table.
  listing.tensor_bytes = std::min(listing.tensor_bytes, listing.traffic_bytes);
  int64_t largest = 0;
  for_each_stmt(function.body, [&](const ir::Stmt& stmt) {
    const auto* gemm = stmt.as<tile::Gemm>();
    if (!gemm || gemm->m() * gemm->n() * gemm->k() <= largest) return;
    largest = gemm->m() * gemm->n() * gemm->k();
    listing.peak = runner::peak_name(target, gemm->a.type());
  });
  return listing;
}

}  // namespace tw::tuner

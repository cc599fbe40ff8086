#include <fmt/core.h>

#include "deploy/bundle.h"
#include "results/report/report.h"
#include "results/schema.h"
#include "tuner/cli/commands.h"
#include "tuner/identity.h"

namespace tw::tuner::cli {
namespace {

std::string toolchain_of(const std::string& target) {
  try {
    return toolchain::open_toolchain(parse_target(target))->identity();
  } catch (const Error& error) {
    return "none: " + error.cause();
  }
}

}  // namespace

Reply run_version(const Flags& /*flags*/) {
  const std::string host = toolchain_of("cpu");
  const std::string cuda = toolchain_of("sm_90a");
  return {
      .json = {{"version", {tilewright_version()}},
               {"host_compiler", {host}},
               {"cuda_compiler", {cuda}},
               {"store", {int64_t{results::kSchemaVersion}}},
               {"bundle", {int64_t{deploy::kBundleVersion}}},
               {"report", {int64_t{results::kReportVersion}}}},
      .text = fmt::format(
          "Tilewright {}\nhost compiler: {}\nCUDA compiler: {}\nformats: store {}, bundle {}, report {}\n",
          tilewright_version(), host, cuda, results::kSchemaVersion, deploy::kBundleVersion, results::kReportVersion)};
}

}  // namespace tw::tuner::cli

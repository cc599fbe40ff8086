#include "tuner/candidate.h"

#include <fmt/core.h>

#include <filesystem>

#include "compiler/ir/inliner.h"
#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"
#include "tuner/arguments.h"
#include "tuner/identity.h"
#include "tuner/json.h"
#include "tuner/pass_configs.h"
#include "tuner/referee.h"
#include "tuner/scratch.h"

namespace tw::tuner {
namespace {

using results::Status;

/// Failures at one line of the kernel are one cause, whatever numbers their messages hold.
std::string line_of(const Place& place) {
  return fmt::format("{}:{}", std::filesystem::path(place.file->path).filename().string(), place.line);
}

std::string reason_of(const Error& error) { return error.span() ? line_of(*error.span()) : "error"; }

void fail(Candidate& candidate, const Error& error, std::exception_ptr thrown) {
  candidate.compiled.reset();
  candidate.error = std::move(thrown);
  candidate.trial.code.clear();
  candidate.trial.outcome = {.status = Status::CompileError, .reason = reason_of(error), .message = error.what()};
}

}  // namespace

std::string stored_path(const language::Kernel& kernel) {
  return std::filesystem::absolute(kernel.path()).lexically_normal();
}

Candidate blank_candidate(const Plan& plan, const Arguments& config) {
  return {.config = config,
          .trial = {.config = to_json(to_literal(config)),
                    .path = stored_path(plan.kernel),
                    .source = plan.reference ? plan.reference->source : "",
                    .compiler = tilewright_version()}};
}

Candidate generate_candidate(const Plan& plan, const runner::Device& device, const Arguments& config, Dumps dumps) {
  Candidate candidate = blank_candidate(plan, config);
  const Arguments arguments =
      dumps == Dumps::Skipped
          ? with_no_dumps(plan.arguments(config))
          : with_pass_configs(plan.arguments(config), {{language::kCandidateFolder, {dump_subfolder(plan, config)}}});
  try {
    auto compiled = std::make_shared<const CompiledKernel>(
        device.generate(plan.kernel, plan.space.size() == 1 ? as_only_config(arguments) : arguments));
    candidate.trial.code = code_hash(*compiled);
    candidate.trial.source = compiled->traced.source;
    candidate.findings = compiled->findings;
    candidate.compiled = std::move(compiled);
  } catch (const passes::DumpFailure&) {
    throw;
  } catch (const Unfit& unfit) {
    candidate.findings = findings_of(unfit);
    candidate.trial.outcome = {.status = Status::Pruned, .reason = unfit.reason(), .message = unfit.what()};
  } catch (const Error& error) {
    candidate.findings = findings_of(error);
    fail(candidate, error, std::current_exception());
  } catch (const std::exception& fault) {
    candidate.findings = findings_of(fault);
    candidate.trial.outcome = {.status = Status::CompileError,
                               .reason = "internal error",
                               .message = fmt::format("internal error in Tilewright: {}", fault.what())};
  }
  return candidate;
}

std::string assert_reason(const Candidate& candidate, const std::string& report) {
  Span place;
  for_each_stmt(whole_program(candidate.compiled->traced.module).body, [&](const ir::Stmt& stmt) {
    const auto* trap = stmt.as<ir::Trap>();
    if (!place && trap && report_of(*trap) == report) place = trap->stack ? trap->stack : stmt.span();
  });
  return place ? fmt::format("{} at {}", kDeviceAssert, line_of(*place)) : kDeviceAssert;
}

void require_same_tensors(Candidate& candidate, const Reference& reference) {
  if (!candidate.compiled) return;
  try {
    candidate.scratch = match_tensors(whole_program(candidate.compiled->traced.module), reference);
  } catch (const Error& error) {
    fail(candidate, error, std::current_exception());
    candidate.trial.outcome.status = Status::Pruned;
    candidate.trial.outcome.reason = "other tensors";
  }
}

}  // namespace tw::tuner

#include "tuner/shortcuts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "compiler/source/error.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

std::string target_facts(const Target& target) {
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}", target.name, target.processors, target.vector_bytes,
                     target.vector_registers, target.has_int8_dot, target.has_bfloat16_dot, target.has_amx,
                     target.capability, target.max_shared_bytes, target.max_threads, target.registers_per_block,
                     target.registers_per_thread);
}

bool has_findings(const Findings& findings) {
  return !findings.warnings.empty() || !findings.pass_times.empty() || !findings.folder.empty();
}

}  // namespace

Shortcuts::Shortcuts(const Plan& plan, const Target& target, const results::Store* store, const std::string& build,
                     const std::string& setting)
    : plan_(plan),
      store_(build.empty() ? nullptr : store),
      task_(hash_of({stored_path(plan.kernel), plan.kernel.name(), describe(plan.settings.globals), setting})),
      circumstances_(hash_of({build, plan.kernel.path(), target_facts(target), std::to_string(plan.space.size() == 1),
                              fmt::format("{}", fmt::join(plan.data.scratch, " "))})) {}

std::string Shortcuts::slot_of(const Arguments& config) const {
  return hash_of({task_, describe(plan_.arguments(config))});
}

/// Throws Error if a file can no longer be read.
std::string Shortcuts::basis_of(const std::string& imports) {
  if (!texts_.contains(imports)) {
    const std::vector<std::string> paths = nlohmann::json::parse(imports);
    texts_.emplace(imports, hash_of(plan_.kernel.texts(paths)));
  }
  return hash_of({circumstances_, plan_.reference->answer, imports, texts_.at(imports)});
}

std::optional<Candidate> Shortcuts::recall(const Arguments& config) {
  if (!store_ || !plan_.reference) return std::nullopt;
  const std::optional<results::Shortcut> shortcut = store_->find_shortcut(slot_of(config));
  try {
    if (!shortcut || shortcut->basis != basis_of(shortcut->imports)) return std::nullopt;
    const nlohmann::json result = nlohmann::json::parse(shortcut->result);
    Candidate candidate = blank_candidate(plan_, config);
    candidate.trial.source = shortcut->source;
    result.at("code").get_to(candidate.trial.code);
    result.at("status").get_to(candidate.trial.outcome.status);
    result.at("reason").get_to(candidate.trial.outcome.reason);
    result.at("message").get_to(candidate.trial.outcome.message);
    result.at("scratch").get_to(candidate.scratch);
    return candidate;
  } catch (const Error&) {
    return std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::optional<results::Shortcut> Shortcuts::make(const Candidate& candidate) {
  const results::Outcome& outcome = candidate.trial.outcome;
  const bool is_plain = candidate.compiled || outcome.status == results::Status::Pruned;
  if (!store_ || !plan_.reference || !is_plain || has_findings(candidate.findings)) return std::nullopt;
  const std::optional<std::vector<std::string>> paths = plan_.kernel.imports();
  if (!paths) return std::nullopt;
  try {
    const std::string imports = nlohmann::json(*paths).dump();
    const nlohmann::json result = {{"code", candidate.trial.code},
                                   {"status", outcome.status},
                                   {"reason", outcome.reason},
                                   {"message", outcome.message},
                                   {"scratch", candidate.scratch}};
    return results::Shortcut{slot_of(candidate.config), basis_of(imports), imports, candidate.trial.source,
                             result.dump()};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;  // A path is not UTF-8.
  }
}

}  // namespace tw::tuner

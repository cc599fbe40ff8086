#include "tuner/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tuner/csv.h"
#include "tuner/json_fields.h"

namespace tw::tuner {
namespace {

/// In the order of Baseline::Kind.
constexpr std::array<std::string_view, 4> kBaselineNames = {"auto", "none", "blas", "copy"};

Baseline baseline_named(const std::string& text, const std::string& as_path, const Span& place) {
  std::string word = lower_case(text);
  if (word == "cublas" || word == "cublaslt") word = "blas";
  if (const auto* name = std::ranges::find(kBaselineNames, word); name != kBaselineNames.end()) {
    return {.kind = static_cast<Baseline::Kind>(name - kBaselineNames.begin()), .place = place};
  }
  if (text.find('.') != std::string::npos) return {.kind = Baseline::Kind::Kernel, .kernel = as_path, .place = place};
  const std::string nearest = suggest(word, {kBaselineNames.begin(), kBaselineNames.end()});
  throw Error(place, fmt::format("unknown baseline '{}'", text),
              nearest.empty() ? "name blas, copy, none, auto, or a kernel as FILE.py:FUNCTION" : nearest);
}

}  // namespace

Baseline read_baseline(const JsonNode& node) {
  if (node.kind != JsonNode::Kind::Object) {
    const std::string& text = fields::text(node, "'baseline'");
    return baseline_named(text, text.empty() ? text : fields::path_from_job(node), node.span);
  }
  fields::require_known_keys(node, "'baseline'", {"kernel", "config"});
  const JsonNode* kernel = fields::find(node, "kernel");
  if (kernel == nullptr) throw Error(node.span, "the baseline has no 'kernel'", R"(add "kernel": "FILE.py:FUNCTION")");
  Baseline baseline{.kind = Baseline::Kind::Kernel, .kernel = fields::path_from_job(*kernel), .place = kernel->span};
  if (const JsonNode* config = fields::find(node, "config")) {
    for (const JsonNode& item : fields::members(*config)) baseline.config[item.key] = to_literal(item);
  }
  return baseline;
}

Baseline parse_baseline(const std::string& text) { return baseline_named(text, text, {}); }

Literal to_literal(const Baseline& baseline, const std::string& kernel) {
  if (baseline.kind != Baseline::Kind::Kernel)
    return {std::string(kBaselineNames.at(static_cast<size_t>(baseline.kind)))};
  if (baseline.config.empty()) return {kernel};
  return {Literal::Dict{{"kernel", {kernel}}, {"config", to_literal(baseline.config)}}};
}

}  // namespace tw::tuner

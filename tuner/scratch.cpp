#include "tuner/scratch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/ir/inliner.h"
#include "compiler/source/error.h"
#include "runner/tensors/dataflow.h"
#include "tuner/proposals.h"

namespace tw::tuner {
namespace {

using tensors::Parameter;
using tensors::Role;

constexpr int kConfigsCompared = 32;
constexpr uint64_t kRejections = 10'000;

std::string signature(const std::vector<Parameter>& params) {
  std::string text;
  for (const Parameter& param : params) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", param.spec.name, type_and_shape(param.spec));
  }
  return text;
}

bool is_same_but_for_shape(const Parameter& a, const Parameter& b) {
  return a.spec.name == b.spec.name && a.spec.type == b.spec.type;
}

/// Less those at the end that have one of the names.
std::vector<Parameter> without(std::vector<Parameter> params, const std::set<std::string>& names) {
  while (!params.empty() && names.contains(params.back().spec.name)) params.pop_back();
  return params;
}

}  // namespace

std::set<std::string> own_scratch(const ir::Function& function, const Reference& reference) {
  std::vector<Parameter> params = tensors::parameters_of(function);
  std::vector<Parameter> known_params = reference.params;
  if (params == known_params) return {};
  std::set<std::string> scratch;
  if (!std::ranges::equal(params, known_params, is_same_but_for_shape)) {
    // What a kernel allocates for itself may come and go, as where a split of 1 needs no partial sums.
    scratch = reference.allocated;
    for (const ir::Buffer& buffer : function.scratch) scratch.insert(buffer->name);
    std::erase_if(scratch, [&](const std::string& name) { return reference.compared.contains(name); });
    params = without(params, scratch);
    known_params = without(known_params, scratch);
    if (!std::ranges::equal(params, known_params, is_same_but_for_shape)) return {};
  }
  const std::vector<ir::Buffer> read_first = tensors::params_read_first(function);
  for (size_t n = 0; n < params.size(); ++n) {
    const Parameter& own = params[n];
    const Parameter& known = known_params[n];
    if (std::ranges::count(read_first, function.params[n]) > 0) continue;
    const bool is_idle_input = own.role == Role::Input && known.role == Role::Input;
    if (reference.read_first.contains(own.spec.name) && !is_idle_input) continue;
    if (own.spec != known.spec || (own.role != Role::Input && known.role == Role::Input)) scratch.insert(own.spec.name);
  }
  return scratch;
}

std::set<std::string> match_tensors(const ir::Function& function, const Reference& reference) {
  const std::vector<Parameter> params = tensors::parameters_of(function);
  std::set<std::string> scratch = own_scratch(function, reference);
  const auto matches = [&](const Parameter& own, const Parameter& known) {
    return own.spec == known.spec || scratch.contains(own.spec.name);
  };
  if (!std::ranges::equal(without(params, scratch), without(reference.params, scratch), matches)) {
    throw Error(
        function.span,
        fmt::format("this config's tensors ({}) are not those of the reference answer ({})", signature(params),
                    signature(reference.params)),
        "an argument that changes a tensor's type or an input's shape belongs in the problem, not in the space");
  }
  if (!reference.compared.empty() && std::ranges::includes(scratch, reference.compared)) {
    throw Error(function.span,
                fmt::format("this config changes the shape of every output that is compared ({}), so nothing would "
                            "show that it is right",
                            fmt::join(reference.compared, ", ")),
                "an argument that changes a result's shape belongs in the problem, not in the space");
  }
  return scratch;
}

std::set<std::string> find_scratch(const Plan& plan, const Target& target, runner::Interruption interruption) {
  std::set<std::string> scratch;
  if (!plan.reference || !plan.data.expected.empty()) return scratch;
  Reference reference = *plan.reference;
  Proposals sample(plan, plan.space.size() <= kConfigsCompared ? "exhaustive" : "random", kRejections);
  for (int tried = 0; tried < kConfigsCompared && reference.compared.size() > 1; ++tried) {
    interruption.throw_if_requested();
    const std::optional<Arguments> config = sample.next();
    if (!config) break;
    try {
      const ir::Function function = whole_program(trace(plan.kernel, plan.arguments(*config), target).module);
      for (const std::string& name : match_tensors(function, reference)) {
        if (reference.compared.erase(name) > 0) scratch.insert(name);
      }
    } catch (const std::exception&) {
      continue;  // Its trial will say what is wrong.
    }
  }
  return scratch;
}

}  // namespace tw::tuner

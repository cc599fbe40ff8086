#include "runner/tensors/parameters.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/source/error.h"
#include "compiler/tile/effects.h"
#include "runner/tensors/fill.h"

namespace tw::tensors {
namespace {

TensorSpec spec_of(const ir::Buffer& buffer) {
  TensorSpec spec{buffer->name, buffer->type, ir::static_shape(buffer)};
  double bytes = spec.type.bytes();
  for (const int64_t extent : spec.shape) {
    if (extent < 0) {
      throw Error(buffer->span, fmt::format("'{}' has a negative size: {}", spec.name, type_and_shape(spec)));
    }
    bytes *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (bytes > 0x1p48) {
    throw Error(buffer->span, fmt::format("'{}' is too large for any memory: {}", spec.name, type_and_shape(spec)));
  }
  return spec;
}

}  // namespace

std::vector<Use> uses_of(const std::vector<ir::Buffer>& buffers, const ir::Stmt& stmt) {
  const tile::Effects effects = tile::effects_of(stmt);
  std::vector<Use> uses;
  uses.reserve(buffers.size());
  for (const ir::Buffer& buffer : buffers) uses.push_back({effects.reads(buffer), effects.writes(buffer)});
  return uses;
}

std::vector<Parameter> parameters_of(const ir::Function& function) {
  const std::vector<Use> uses = uses_of(function.params, function.body);
  std::vector<Parameter> parameters;
  for (size_t n = 0; n < uses.size(); ++n) {
    const ir::Buffer& buffer = function.params[n];
    Role role = !uses[n].written ? Role::Input : uses[n].read ? Role::Updated : Role::Output;
    if (std::count(function.outputs.begin(), function.outputs.end(), buffer) > 0 ||
        std::ranges::count(function.scratch, buffer) > 0)
      role = Role::Output;
    parameters.push_back({spec_of(buffer), role});
  }
  return parameters;
}

void fill_initial(const TensorView& tensor, Role role, uint64_t seed) {
  if (role == Role::Output) return fill_poison(tensor);
  fill_random(tensor, seed);
}

}  // namespace tw::tensors

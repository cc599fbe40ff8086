#include "tuner/sizes.h"

#include <algorithm>
#include <array>

#include "compiler/compile/compile.h"
#include "compiler/language/user_arguments.h"
#include "runner/tensors/npy.h"

namespace tw::tuner {
namespace {

/// Values that tiles divide, and that a size made from others is unlikely to hit.
constexpr int64_t kProbeUnit = 128;
constexpr std::array<int64_t, 12> kProbes = {11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};

/// The kernel with a probe for each missing argument, which `names` gains; nothing if it takes no such values.
std::optional<ir::Function> probed(const language::Kernel& kernel, const Target& target, Arguments arguments,
                                   std::map<int64_t, std::string>& names) {
  while (true) {
    try {
      return trace(kernel, arguments, target).module.functions.front();
    } catch (const language::MissingArguments& missing) {
      for (const std::string& name : missing.names()) {
        if (names.size() == kProbes.size()) return std::nullopt;
        const int64_t probe = kProbeUnit * kProbes[names.size()];
        arguments[names[probe] = name] = {probe};
      }
    } catch (const Error&) {
      return std::nullopt;
    }
  }
}

}  // namespace

Arguments with_sizes_from_files(const language::Kernel& kernel, const Target& target, const Arguments& arguments,
                                const std::map<std::string, std::string>& files) {
  std::map<int64_t, std::string> names;
  const std::optional<ir::Function> function = probed(kernel, target, arguments, names);
  if (!function || names.empty()) return arguments;
  Arguments all = arguments;
  for (const ir::Buffer& param : function->params) {
    if (!files.contains(param->name)) continue;
    const auto striding = std::ranges::find(function->strided, param, &ir::Striding::storage);
    const std::vector<int64_t> shape = striding == function->strided.end() ? static_shape(param) : striding->shape;
    const std::vector<int64_t> given = tensors::npy_shape(files.at(param->name));
    for (size_t axis = 0; axis < shape.size() && shape.size() == given.size(); ++axis) {
      if (names.contains(shape[axis])) all.try_emplace(names[shape[axis]], python::Literal{given[axis]});
    }
  }
  return all;
}

}  // namespace tw::tuner

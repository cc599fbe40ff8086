#include "tuner/cli/store_access.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "compiler/source/error.h"

namespace tw::tuner::cli {

results::Store open_named_store(const std::string& path, const Flags& flags) {
  std::optional<results::Store> store = results::Store::open_existing(path, store_options(flags));
  if (store) return std::move(*store);
  std::error_code missing;
  throw Error({}, std::filesystem::exists(path, missing) ? fmt::format("{} is empty, and so is no store", path)
                                                         : fmt::format("there is no store {}", path));
}

results::Survey survey_of(const Flags& flags, results::Survey::Detail detail) {
  return {detail, [&flags](const results::Problem& problem) {
            if (flags.kernel.value_or(problem.kernel) != problem.kernel) return false;
            const Arguments arguments =
                flags.fixed.empty() ? Arguments() : arguments_from_json(problem.arguments, "arguments in the store");
            return std::ranges::all_of(flags.fixed, [&](const auto& wanted) {
              return arguments.contains(wanted.first) && arguments.at(wanted.first) == wanted.second;
            });
          }};
}

}  // namespace tw::tuner::cli

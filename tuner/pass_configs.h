#pragma once

#include <string>

#include "compiler/language/pass_configs.h"
#include "tuner/plan.h"

// The pass configs of jobs, flags and candidates.
namespace tw::tuner {

/// Throws Error for a key that is not registered, and for a value of the wrong type.
void require_valid_pass_config(const std::string& key, const Literal& value, const Span& key_place,
                               const Span& value_place);

// The same for all that the reserved argument holds, where it is fixed or searched like any other.
void require_valid_pass_configs(const Arguments& fixed, const Span& place = {});
void require_valid_pass_configs(const Job& job);

/// `arguments` less the pass configs that only inspect: a problem's name in the store.
Arguments without_inspection(Arguments arguments);

/// `arguments` for a compilation that is no candidate's own, and so writes no file, whatever the kernel asks for.
Arguments with_no_dumps(Arguments arguments);

/// A folder's name that no other kernel, problem or config shares, such as "gemm-block=64-stages=2-5d41402a".
std::string dump_subfolder(const Plan& plan, const Arguments& config);

}  // namespace tw::tuner

#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/language/kernel.h"
#include "compiler/language/pass_configs.h"

// From what the user gave to the arguments that the compiler takes.
namespace tw::tuner {

using language::kPassConfigs;
using python::Arguments;

/// Throws Error for a name that is neither the kernel's nor a knob, at its entry in `places` if it has one.
void require_known_names(const language::Kernel& kernel, const Target& target, const std::vector<std::string>& names,
                         const std::map<std::string, Span>& places = {});

std::vector<std::string> names_of(const Arguments& arguments);

/// `arguments` with `pass_configs` merged over any that it already carries.
Arguments with_pass_configs(Arguments arguments, const Arguments& pass_configs);

/// For a config that has no rival, which is better run slowly than pruned: allows spills, unless it says otherwise.
Arguments as_only_config(Arguments arguments);

/// The kernel's `@autotune` configs for a problem. Where `fixed` sets a name that a config has, its value wins.
std::vector<Arguments> own_configs(const language::Kernel& kernel, const Target& target, const Arguments& fixed);

/// The arguments of a command that takes one config: `fixed`, and the first `@autotune` config's value for each
/// parameter that is left with no default. Throws Error for an unknown name.
Arguments one_config(const language::Kernel& kernel, const Target& target, Arguments fixed);

}  // namespace tw::tuner

#pragma once

#include <set>
#include <string>

#include "tuner/plan.h"

// Scratch tensors: those that a config may have in a shape of its own, since nothing depends on their first contents.
namespace tw::tuner {

/// The scratch tensors that `function` shapes otherwise than the reference does, or writes where that does not. Where
/// the two allocate other tensors for themselves, all of those.
std::set<std::string> own_scratch(const ir::Function& function, const Reference& reference);

/// `own_scratch`, after checking that the other tensors are the reference's and that an output is left to compare.
/// Throws Error.
std::set<std::string> match_tensors(const ir::Function& function, const Reference& reference);

/// The outputs of the plan's reference that are scratch in a sample of its configs. A config that happens to keep
/// their shape may still divide the work among their elements in another way, so no config's are compared.
std::set<std::string> find_scratch(const Plan& plan, const Target& target, runner::Interruption interruption);

}  // namespace tw::tuner

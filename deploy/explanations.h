#pragma once

#include "deploy/binding.h"
#include "deploy/refusal.h"

// Why a question got no answer.
namespace tw::deploy {

/// For a source whose status is not TW_OK.
std::string explain_status(const Binding& binding, const Binding::Source& source);
std::string explain_miss(const Binding& binding, const Request& request, Problem problem);
/// For a launch whose tensors and arguments fit no signature.
Refusal refusal_of_tensors(const Binding& binding, const Request& request, Tensors tensors, Problem problem);

}  // namespace tw::deploy

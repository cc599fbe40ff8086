#pragma once

#include "compiler/language/buffers.h"

// The names that make views: T.reshape, T.view, and the annotations of tensors.
namespace tw::language {

/// Makes `value` stand for a new view of `view.base`, and keeps the view for when the launch ends.
BufferValue* as_view(Interpreter& py, BufferValue* value, View view);

/// The view that the call's `shape` and `dtype` give of the buffer under `parameter`.
Value view_of(Call& c, std::string_view parameter);

std::span<const Builtin> alias_names();

}  // namespace tw::language

#pragma once

#include "compiler/python/interpreter.h"

namespace tw::python {

/// Counts the work of an error that evaluation goes on after. Making one searches the file for its line.
inline void spend_on_error(Interpreter& py, const Error& error) {
  constexpr size_t kStepsToUnwind = 2000;
  py.spend(kStepsToUnwind + (error.span() ? error.span()->file->text.size() / 8 : 0));
}

/// The result of `compute`, or else a value that throws its Error when it is read.
template <class Compute>
Value or_postponed_error(Interpreter& py, const Compute& compute) {
  try {
    return compute();
  } catch (const Error& error) {
    spend_on_error(py, error);
    py.reserve(std::string_view(error.what()).size(), 2);
    return py.defer([thrown = std::current_exception()]() -> Value { std::rethrow_exception(thrown); });
  }
}

}  // namespace tw::python

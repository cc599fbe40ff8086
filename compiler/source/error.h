#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/source/span.h"

namespace tw {

/// A fault in what the user gave us. `what()` reads like a compiler's diagnostic: `file:line:column: error: cause`,
/// the source line, a caret, the calls that led there, and the hint. Our own faults are std::logic_error.
class Error : public std::runtime_error {
 public:
  Error(Span span, std::string cause, std::string hint = {});

  const Span& span() const { return span_; }
  const std::string& cause() const { return cause_; }
  const std::string& hint() const { return hint_; }

 private:
  Span span_;
  std::string cause_;
  std::string hint_;
};

/// The kernel is sound but this config is ruled out: it does not fit the device, or the kernel's own `assert` or
/// `raise` refuses it. The tuner prunes such a candidate and groups it by `reason()`.
class Unfit : public Error {
 public:
  Unfit(Span span, std::string reason, std::string cause, std::string hint = {})
      : Error(std::move(span), std::move(cause), std::move(hint)), reason_(std::move(reason)) {}

  /// A few words that hold no number, such as "shared memory".
  const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
};

/// Throws the Error or Unfit again, with the frames of `call` around its own.
[[noreturn]] void throw_called_from(const Error& error, const Span& call);

/// What may be a fault in a kernel.
struct Warning {
  Span span;
  std::string cause;
  std::string hint;
};

/// In the form of an Error's text.
std::string to_string(const Warning& warning);

/// The hint "did you mean 'x'?" for the known name nearest to `name`; empty if none is near.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

}  // namespace tw

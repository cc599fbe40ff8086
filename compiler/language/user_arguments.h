#pragma once

#include <set>

#include "compiler/python/interpreter.h"

namespace tw::language {

/// Says which arguments the user must still give.
class MissingArguments : public Error {
 public:
  MissingArguments(Span span, std::vector<std::string> names);

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

/// The arguments that the user gave, and which of them the kernel has asked for.
class UserArguments {
 public:
  UserArguments(python::Interpreter& py, const python::Arguments& given) : py_(py), given_(given) {}

  /// The argument of that name, which then counts as used.
  std::optional<python::Value> take(const std::string& name);
  /// Throws MissingArguments, placed at `span`, if any of these is not given.
  void require(const std::vector<std::string>& names, const Span& span) const;
  /// Fails if an argument is neither used nor one of `known`.
  void reject_unknown(const std::vector<std::string>& known) const;

 private:
  python::Interpreter& py_;
  const python::Arguments& given_;
  std::set<std::string> used_;
};

/// The flags that would give these arguments: "--set M=VALUE --set N=VALUE".
std::string flags_for(const std::vector<std::string>& names);

}  // namespace tw::language

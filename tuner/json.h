#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/python/literal.h"
#include "compiler/source/span.h"

namespace tw::tuner {

using python::Arguments;
using python::Literal;

/// A JSON value that remembers where it was written.
struct JsonNode {
  enum class Kind { Scalar, List, Object };

  Kind kind = Kind::Scalar;
  Literal scalar;
  std::vector<JsonNode> items;  ///< Of a list or an object, in order.
  Span span;
  std::string key;  ///< For an object's item.
  Span key_span;
};

/// Reads JSON with comments. Throws Error for bad syntax, a repeated key, an integer past int64 and deep nesting.
JsonNode parse_json(const std::shared_ptr<const SourceFile>& file);

Literal to_literal(const JsonNode& node);
Literal to_literal(const Arguments& arguments);

/// On one line, with no spaces. Bytes that are not UTF-8 become U+FFFD, and numbers that are not finite become null.
std::string to_json(const Literal& value);

/// The inverse of `to_json` for arguments. Errors quote `text` under the name `origin`.
Arguments arguments_from_json(const std::string& text, const std::string& origin);

}  // namespace tw::tuner

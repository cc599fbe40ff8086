#pragma once

#include <map>
#include <vector>

#include "compiler/source/span.h"

namespace tw::serial {

/// Where the parts of a JSON document are, which nlohmann/json does not keep.
struct Outline {
  struct Member {
    Span place;
    std::vector<Span> items;  ///< If it is an array.
  };

  Span start;
  std::map<std::string, Member, std::less<>> members;  ///< Of the outermost object.
};

/// Throws Error for bad syntax, a repeated key, and a document too deep or too large to hold in memory.
Outline outline_of(const std::shared_ptr<const SourceFile>& file);

}  // namespace tw::serial

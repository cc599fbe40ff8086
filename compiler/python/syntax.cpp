#include "compiler/python/syntax.h"

#include <array>

namespace tw::python {

std::string_view spelling(Operator op) {
  constexpr auto kSpellings =
      std::to_array<std::string_view>({"+",  "-",  "*",      "/",  "//",     "%",  "**", "@",  "<<",
                                       ">>", "&",  "|",      "^",  "==",     "!=", "<",  "<=", ">",
                                       ">=", "is", "is not", "in", "not in", "-",  "+",  "~",  "not"});
  return kSpellings.at(static_cast<size_t>(op));
}

void walk(const Node& node, const std::function<bool(const Node&)>& enter) {
  if (!enter(node) || node.kind == Node::Kind::Class) return;
  for (const Node* child : node.children) {
    if (child) walk(*child, enter);
  }
}

}  // namespace tw::python

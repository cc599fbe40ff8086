#include "compiler/emit/line_directives.h"

namespace tw::emit {

std::string without_line_directives(std::string_view source) {
  std::string kept;
  for (size_t at = 0; (at = source.find("\n#line ")) != std::string_view::npos;) {
    kept += source.substr(0, at);
    source.remove_prefix(source.find('\n', at + 1));
  }
  return kept.append(source);
}

}  // namespace tw::emit

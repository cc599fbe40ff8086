#include "compiler/cuda/marks.h"

#include <algorithm>

#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {

ir::Stmt marked(std::string_view mark, const ir::Stmt& body, const Span& span) {
  return {ir::Marked{std::string(mark), body}, span};
}

bool has_mark(const ir::Stmt& stmt, std::string_view mark) {
  const auto* node = stmt.as<ir::Marked>();
  return node != nullptr && node->mark == mark;
}

bool holds_mark(const ir::Stmt& stmt, std::string_view mark) {
  bool found = false;
  for_each_stmt(stmt, [&](const ir::Stmt& part) { found = found || has_mark(part, mark); });
  return found;
}

ir::Stmt without(const ir::Stmt& stmt, std::initializer_list<std::string_view> marks) {
  return rewrite_stmts(stmt, [&](const ir::Stmt& part) {
    return std::ranges::any_of(marks, [&](std::string_view mark) { return has_mark(part, mark); }) ? ir::Stmt() : part;
  });
}

ir::Stmt reserve(const ir::Buffer& buffer, const Span& span) {
  return marked(kReserveMark, {ir::Evaluate{address_of_first(buffer, span)}, span}, span);
}

}  // namespace tw::cuda

#include "compiler/ir/probes.h"

namespace tw::ir {

std::string report_of(const Trap& trap) { return "Device assert failed: " + trap.message + stack_text(trap.stack); }

Print with_origin(const Print& print, const std::vector<Expr>& block, const Expr& thread) {
  Print result{.texts = std::vector<std::string>(block.size(), ", "), .values = block, .thread = print.thread};
  result.texts[0] = "block (";
  result.texts.emplace_back(") thread ");
  result.values.push_back(thread);
  result.texts.push_back(": " + print.texts[0]);
  result.texts.insert(result.texts.end(), print.texts.begin() + 1, print.texts.end());
  result.values.insert(result.values.end(), print.values.begin(), print.values.end());
  return result;
}

}  // namespace tw::ir

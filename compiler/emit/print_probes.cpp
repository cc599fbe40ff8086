// The CPrinter's asserts, prints and line directives: all that holds a user's text.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "compiler/emit/c_printer.h"
#include "compiler/ir/probes.h"
#include "compiler/source/quote.h"

namespace tw::emit {
namespace {

std::string literal_in_format(const std::string& text) {
  std::string doubled;
  for (const char letter : text) doubled.append(letter == '%' ? 2 : 1, letter);
  return doubled;
}

}  // namespace

void CPrinter::print_trap(const ir::Trap& trap) {
  const Assertion assertion{trap.message, report_of(trap)};
  auto known = std::ranges::find(assertions_, assertion.report, &Assertion::report);
  if (known == assertions_.end()) known = assertions_.insert(known, assertion);
  line(trap_statement(known - assertions_.begin() + 1));
}

void CPrinter::print_print(const ir::Print& print) {
  std::string format = literal_in_format(print.texts[0]);
  std::string values;
  for (size_t n = 0; n < print.values.size(); ++n) {
    const ir::Type type = print.values[n]->type;
    const bool is_unsigned = type.code == ir::Type::Code::UInt;
    format += type.is_float() ? fmt::format("%.{}g", printed_digits(type)) : is_unsigned ? "%llu" : "%lld";
    format += literal_in_format(print.texts[n + 1]);
    values += fmt::format(", ({})({})", scalar_name({type.is_bool() ? ir::Type::Code::Int : type.code, 64}),
                          text(print.values[n]));
  }
  require("tw_print");
  line(fmt::format("tw_print({}{});", quote(format + "\n"), values));
}

std::string CPrinter::line_directive() {
  if (place_->file == directive_file_) return fmt::format("#line {}\n", place_->line);
  directive_file_ = place_->file;
  return fmt::format("#line {} {}\n", place_->line,
                     quote(debugger_path(std::filesystem::absolute(place_->file->path).lexically_normal())));
}

}  // namespace tw::emit

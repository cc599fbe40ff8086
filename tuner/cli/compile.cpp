#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include "compiler/language/stored_kernel.h"
#include "compiler/source/error.h"
#include "tuner/arguments.h"
#include "tuner/cli/console.h"
#include "tuner/cli/offline.h"
#include "tuner/json.h"

namespace tw::tuner::cli {
namespace {

void require_possible_form(const Flags& flags, const Target& target) {
  constexpr std::array<std::string_view, 6> kForms = {"tile", "core", "json", "source", "ptx", "binary"};
  if (std::ranges::count(kForms, flags.emit) == 0) {
    throw Error({}, fmt::format("cannot emit '{}'", flags.emit),
                fmt::format("--emit takes {}", fmt::join(kForms, ", ")));
  }
  if (flags.emit == "ptx" && !target.is_cuda()) {
    throw Error({}, "a CPU has no PTX", "name a chip, such as --target sm_80");
  }
  if (flags.emit == "binary" && !flags.output_file && (flags.json || isatty(STDOUT_FILENO) != 0)) {
    throw Error({}, "a binary is not text", "name a file for it with -o");
  }
}

std::string emit(const Flags& flags, const language::Kernel& kernel, const Arguments& arguments, const Target& target) {
  const bool is_as_read = flags.emit == "tile" || flags.emit == "json";
  const CompiledKernel compiled =
      is_as_read ? compile_without_passes(kernel, arguments, target) : compile(kernel, arguments, {.target = target});
  say_findings(compiled.findings);
  if (flags.emit == "json") {
    // Read again, as under --debug ir the spans of `compiled` point into the IR's text.
    const std::filesystem::path file = flags.output_file.value_or("");
    return language::StoredKernel::text_of(trace(kernel, arguments, target), file.parent_path());
  }
  if (flags.emit == "tile" || flags.emit == "core") return to_text(compiled.core);
  if (flags.emit == "source") return compiled.source;
  const toolchain::Binary binary =
      toolchain::open_toolchain(target, flags.device_options.interruption)->build(compiled.source);
  if (target.is_cuda()) {
    say(fmt::format("{} registers, {} bytes of spills", binary.resources.registers, binary.resources.spill_bytes));
    std::istringstream log(binary.log);
    for (std::string line; std::getline(log, line);) {
      if (line.find("Potential Performance Loss") != std::string::npos) say(line);
    }
  }
  return flags.emit == "ptx" ? binary.ptx : binary.image;
}

}  // namespace

Reply run_compile(const Flags& flags) {
  const Target target = target_of(flags);
  require_possible_form(flags, target);
  const language::Kernel kernel(flags.operands.front(), flags.settings.globals);
  const Arguments arguments = one_config(kernel, target, flags.fixed);
  const std::string contents =
      emit(flags, kernel, as_only_config(with_pass_configs(arguments, flags.settings.pass_configs)), target);

  Reply reply{.json = {{"target", {target.name}}, {"emit", {flags.emit}}, {"arguments", to_literal(arguments)}}};
  if (flags.output_file) {
    write_file(*flags.output_file, contents);
    reply.json.push_back({"file", {*flags.output_file}});
  } else {
    reply.json.push_back({"text", {contents}});
    reply.text = contents;
  }
  return reply;
}

}  // namespace tw::tuner::cli

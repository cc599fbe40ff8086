#pragma once

#include <sstream>

#include "compiler/language/kernel.h"
#include "compiler/python/expression.h"
#include "compiler/source/error.h"
#include "compiler/tile/printer.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {

/// The kernel of a file whose first line imports tilelang and T, and which goes on with `text`.
inline language::Kernel kernel_of(const std::string& text, const std::string& suffix = "",
                                  python::Arguments globals = {}) {
  const ScratchFolder folder;
  return language::Kernel(folder.write("k.py", "import tilelang, tilelang.language as T" + text) + suffix,
                          std::move(globals));
}

/// Arguments from the entries of a Python dict.
inline python::Arguments arguments(const std::string& entries) {
  const auto dict = std::get<python::Literal::Dict>(python::parse_literal("{" + entries + "}").value().value);
  return {dict.begin(), dict.end()};
}

/// The IR as text, or the text of the Error.
inline std::string traced(const language::Kernel& kernel, const std::string& entries = "") {
  try {
    return tile::to_text(kernel.trace(arguments(entries), cuda_target(80)).module);
  } catch (const Error& error) {
    return error.what();
  }
}

/// A kernel of one launch, whose body starts on line 5 of its file. `definitions` stand after it.
inline language::Kernel launch_of(const std::string& body, const std::string& definitions = "") {
  std::string text = R"(
@tilelang.jit
def k(X: T.Tensor((2, 64, 32), "float16"), F: T.Tensor((8,), "float32"), I: T.Tensor((64,), "int32")):
  with T.Kernel(2) as b:
)";
  std::istringstream lines(body);
  for (std::string line; std::getline(lines, line);) text += "    " + line + "\n";
  return kernel_of(text + definitions);
}

/// The statements of `launch_of` as text, or the text of the Error.
inline std::string body_of(const std::string& body, const std::string& definitions = "") {
  std::string text = traced(launch_of(body, definitions));
  if (!text.starts_with("def k(")) return text;
  std::istringstream lines(text);
  text.clear();
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("    ")) text += (text.empty() ? "" : "\n") + line.substr(4);
  }
  return text;
}

}  // namespace tw::test

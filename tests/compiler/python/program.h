#pragma once

#include "compiler/python/format.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/modules.h"

namespace tw::test {

/// The repr of a module's global `result`, or the text of the Error.
inline std::string result_of(const std::string& text, const std::string& path = "main.py") {
  try {
    const python::ModuleCode code(python::parse_module(std::make_shared<const SourceFile>(SourceFile{path, text})));
    python::ModuleFiles files;
    python::Interpreter py(&files);
    const python::Interpreter::Activation top_level(py, {.module = &py.load(code)}, {});
    return python::repr(py, py.lookup("result"));
  } catch (const Error& error) {
    return error.what();
  }
}

inline std::string value_of(const std::string& expression) {
  return result_of("import functools, itertools, math\nresult = " + expression);
}

inline std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int n = 0; n < count; ++n) all += text;
  return all;
}

}  // namespace tw::test

#include <cstdio>
#include <filesystem>

#include "tests/compiler/python/program.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

using namespace tw;

namespace {

/// What python3 prints for the script; empty if there is no python3.
std::string printed_by(const std::string& script, const std::string& input = {}) {
  const test::ScratchFolder folder;
  const std::string command =
      "python3 -I '" + folder.write("script.py", script) + "' <'" + folder.write("input", input) + "' 2>/dev/null";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(popen(command.c_str(), "r"), &pclose);
  std::string text;
  for (int letter = 0; pipe && (letter = std::fgetc(pipe.get())) != EOF;) text += static_cast<char>(letter);
  return text;
}

/// Of the paths on its input, prints those that compile.
constexpr const char* kJudge = R"(
import sys
for path in sys.stdin.read().splitlines():
    try:
        compile(open(path, "rb").read(), path, "exec")
        print(path)
    except (SyntaxError, ValueError):
        pass
print("done", end="")
)";

}  // namespace

TEST_CASE("Every file of the standard library that CPython accepts parses") {
  const std::string root =
      printed_by("import sys, sysconfig\nif sys.version_info < (3, 14): print(sysconfig.get_path('stdlib'), end='')");
  if (root.empty()) {
    WARN("skipped: there is no python3 of version 3.13 or older");
    return;
  }
  int parsed = 0;
  std::string refused;
  std::string errors;
  for (std::filesystem::recursive_directory_iterator entry(root), end; entry != end; ++entry) {
    const std::filesystem::path& path = entry->path();
    if (path.filename() == "site-packages" || path.filename() == "__pycache__") entry.disable_recursion_pending();
    if (path.extension() != ".py" || !entry->is_regular_file()) continue;
    try {
      const python::ModuleCode code(python::parse_module(read_source_file(path)));
      ++parsed;
    } catch (const Error& error) {
      refused += path.string() + "\n";
      errors.append(error.what()).append("\n");
    }
  }
  CAPTURE(parsed, errors);
  CHECK(parsed > 100);
  CHECK(printed_by(kJudge, refused) == "done");
}

#include "compiler/python/limits.h"
#include "tests/compiler/python/every_syntax.h"
#include "tests/compiler/python/program.h"
#include "tests/compiler/python/random_program.h"
#include "tests/support/catch.h"
#include "tests/support/rounds.h"

using namespace tw;
using namespace tw::python;

namespace {

int rounds() { return test::rounds(1000); }

/// Whether the program has a result. Most of the limits are used up first, so that an endless loop ends soon.
bool runs(const std::string& text, std::mt19937& random) {
  CAPTURE(text);
  try {
    const ModuleCode code(parse_module(std::make_shared<const SourceFile>(SourceFile{"main.py", text})));
    Interpreter py;
    py.spend(kMaxSteps - (random() % 8 == 0 ? 100 + random() % 500 : 50'000));
    py.reserve(kMaxHeapBytes - (1 << 20), 1);
    const Interpreter::Activation top_level(py, {.module = &py.load(code), .node = code.tree->root}, {});
    repr(py, py.lookup("result"));
    return true;
  } catch (const Error& error) {
    CHECK_THAT(error.what(), HasText("main.py:"));
    return false;
  }
}

}  // namespace

TEST_CASE("A random program gives a value or an Error with a place") {
  std::mt19937 random(1);
  int results = 0;
  for (int round = 0; round < rounds(); ++round) results += runs(test::random_program(random), random) ? 1 : 0;
  CHECK(results >= rounds() / 3);
}

TEST_CASE("A mutated program gives a value or an Error with a place") {
  std::mt19937 random(2);
  for (int round = 0; round < 2 * rounds(); ++round) {
    runs(test::mutated(round % 4 == 0 ? test::kEverySyntax : test::random_program(random), random), random);
  }
}

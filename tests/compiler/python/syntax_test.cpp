#include "tests/compiler/python/every_syntax.h"
#include "tests/compiler/python/program.h"
#include "tests/support/catch.h"

using tw::test::kEverySyntax;
using tw::test::repeated;
using tw::test::result_of;
using tw::test::value_of;

TEST_CASE("All of Python 3.13's syntax parses") { CHECK(result_of(kEverySyntax) == "3"); }

TEST_CASE("An f-string may reuse its quotes in a field") {
  CHECK(value_of(R"(f"{", ".join([f"{n:02}" for n in (1, 2)])}")") == "'01, 02'");
}

TEST_CASE("Line ends, tabs and form feeds do not change the meaning") {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    std::string text;
    for (const char* line : {"\f", "def f():", "\tif 1: # é", "  # odd comment", "", "\t\treturn '''a", "b\\",
                             "c''' \\", " + 'd'", "result = f()"}) {
      text += end + line;
    }
    CHECK(result_of(text) == "'a\\nbcd'");
  }
}

TEST_CASE("A syntax error names its place and cause") {
  const std::pair<std::string, std::string> cases[] = {
      {"x = (1,\ny = 2", "1:5: error: '(' is never closed"},
      {"x = [1)", "1:7: error: ')' does not match the '[' on line 1"},
      {"x = 'abc\n'", "1:5: error: the string is never closed"},
      {"if x\n  pass", "1:5: error: invalid syntax: expected ':', not the end of the line"},
      {"def f():\npass", "2:1: error: invalid syntax: expected an indented block"},
      {"x = 1\n  y = 2", "2:3: error: unexpected indentation"},
      {"if x:\n    a\n  b", "3:3: error: this indentation matches no outer block"},
      {"if x:\n        a\n\tb", "3:2: error: the indentation mixes tabs and spaces"},
      {"f(a b)", "1:5: error: invalid syntax: expected ',' or ')', not 'b'"},
      {"f(a=1, b)", "1:8: error: a positional argument follows a keyword argument"},
      {"def f(a, a): pass", "1:10: error: the parameter 'a' is repeated"},
      {"f() = 1", "1:1: error: cannot assign"},
      {"*a, *b = c", "1:1: error: only one target may be starred"},
      {repeated("x", 1001), "the name is past the limit of 1000 bytes"},
      {"x = 012", "1:5: error: a decimal integer cannot start with 0"},
      {"x = 1k", "1:5: error: invalid number"},
      {"x = “a”", "1:5: error: invalid character '“' (U+201C)"},
      {"x = 1 # caf\xE9", "1:12: error: the file is not valid UTF-8"},
      {"x = f'{a'", "the string is never closed"},
      {"x = '\\x4'", "invalid \\x escape"},
      {"break", "1:1: error: 'break' is outside a loop"},
  };
  for (const auto& [text, message] : cases) CHECK_THAT(result_of(text), HasText(message));
}

TEST_CASE("Deep nesting is refused, and long flat code is not") {
  CHECK(value_of(repeated("(", 150) + "1" + repeated(")", 150)) == "1");
  CHECK(value_of("1" + repeated("+1", 900)) == "901");
  CHECK(result_of("if 0: pass\n" + repeated("elif 0: pass\n", 5000) + "else: result = 1") == "1");
  for (const char* opener : {"(", "[", "-", "not ", "lambda: ", "2**", "1 if 1 else ", "f'{", "1+", "a.", "f'{1:{"}) {
    CHECK_THAT(value_of(repeated(opener, 20000) + "a"), HasText("past the limit"));
  }
}

TEST_CASE("A file may declare its encoding on its first two lines") {
  CHECK(result_of("# -*- coding: latin-1 -*-\nresult = 'caf\xE9'") == "'café'");
  CHECK(result_of("#!/usr/bin/python\r\n# vim: fileencoding=CP1252\r\nresult = '\x80'") == "'€'");
  CHECK(result_of("# coding: utf_8\nresult = 'é'") == "'é'");
  CHECK_THAT(result_of("x = 1\n# coding: latin-1\nresult = '\xE9'"), HasText("not valid UTF-8"));
  CHECK_THAT(result_of("# coding: unheard-of\nresult = '\xE9'"), HasText("not valid UTF-8"));
}

#include <random>

#include "tests/compiler/python/program.h"
#include "tests/support/catch.h"

using tw::test::repeated;
using tw::test::result_of;
using tw::test::value_of;

namespace {

constexpr const char* kEverySyntax = R"py(#!/usr/bin/env python
from __future__ import annotations
from ... import (a as b, c,)
type Pair[T: int, *Ts, **P] = tuple[T, *Ts]
match = type = case = _ = 1; match[0]: int = 2;
@decorators[0].attribute(x := 1)
class Model[T](Base, *bases, metaclass=Meta, **options):
    async def run[U](self, /, a: int = 1, *args: *Ts, b, **kw) -> None:
        global counter
        async with a as b, c as (d, e), (f):
            async for x, *y in z, w:
                yield [await v async for v in u if v if not v]
        with (open(a) as b, c as d,): x = yield from g
        with (a, b), (yield): return *a, b
try: raise A from None
except* (B, C) as error: del a, (b.c, d[1:2, ::3, ...])
else: assert x, "why"
finally: x @= lambda *a, b=1, **c: (yield)
match command, *rest:
    case [1, -2.0 | 3 + 4j, "a" "b", *_] | (None, True) as whole if whole: pass
    case {"key": Point(0, y=a.b), **others}: pass
    case first, *_,: pass
match(x)
größe = 长度 = rb'\' ' BR"""a
b""", 0 if 0 else 1_0.0_1e-1_0J, {**a, 1: 2}, {*a, b}, f(x for x in y), a[b := 1], a[*b]
text = f"{x!r:>{width}} {'a' if b else "c"} {f'{f"{1}"}'} {{}} \N{DEGREE SIGN} {y:=5} {a != b} {(lambda: 1)()} {
    z  # a comment
}" rf'\{x}'
result = 1 + \
    2
)py";

}  // namespace

TEST_CASE("All of Python 3.12's syntax parses") { CHECK(result_of(kEverySyntax) == "3"); }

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

TEST_CASE("Damaged source gives a value or an Error with a place") {
  std::mt19937 random(1);
  const std::string source = kEverySyntax;
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = source;
    text.replace(random() % text.size(), random() % 4, source.substr(random() % source.size(), random() % 4));
    if (trial % 4 == 0) text.resize(random() % text.size());
    const std::string result = result_of(text + "\nresult = 0");
    CAPTURE(text, result);
    CHECK((result == "0" || result.starts_with("main.py:")));
  }
}

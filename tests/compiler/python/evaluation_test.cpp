#include "compiler/python/expression.h"
#include "tests/compiler/python/program.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

using namespace tw;
using namespace tw::python;
using test::repeated;
using test::result_of;
using test::value_of;

// The right sides of the first three tests are what CPython 3.11 prints.
TEST_CASE("Arithmetic gives what CPython gives") {
  CHECK(value_of(R"py(-7 // 2, -7 % 2, 7 // -2, 7 % -2, 7 / 2, -7.5 // 2, -7.5 % 2)py") ==
        R"py((-4, 1, -4, -1, 3.5, -4.0, 0.5))py");
  CHECK(value_of(R"py(2 ** 10, 2 ** -1, -2 ** 2, 2 ** 3 ** 2, 64 ** -0.5, (-1) ** 63)py") ==
        R"py((1024, 0.5, -4, 512, 0.125, -1))py");
  CHECK(value_of(R"py(1 + 2 * 3 << 1 | 1, 6 & 3 ^ 1, ~5, -9 >> 1, 1 >> 200, True + True, True & False)py") ==
        R"py((15, 3, -6, -5, 0, 2, False))py");
  CHECK(value_of(R"py(0x_fF, 0o17, 0b101, 1_000, 00, 1e3, .5, 5., 1e-7, 1e16, 1e999, 1if 1else 2)py") ==
        R"py((255, 15, 5, 1000, 0, 1000.0, 0.5, 5.0, 1e-07, 1e+16, inf, 1))py");
  CHECK(
      value_of(
          R"py(1 < 2 <= 2 != 3, 1 > 2 < 1 / 0, 1 == 1.0, 2**62 == 2**62 + 1, 'a' < 'b', (1, 2) < (1, 3), [1] == (1,))py") ==
      R"py((True, False, True, False, True, True, False))py");
  CHECK(value_of(R"py(4 or 7, 0 or 7, 4 and 7, [] and 1 / 0, not 0, None is None, 1 is not None)py") ==
        R"py((4, 7, 7, [], True, True, True))py");
  CHECK(
      value_of(
          R"py(round(2.5), round(3.5), round(2.675, 2), round(1250, -2), int(-2.7), int(' 12 '), int('ff', 16), float('-inf'))py") ==
      R"py((2, 4, 2.67, 1200, -2, 12, 255, -inf))py");
  CHECK(value_of(R"py(abs(-3), abs(-2.5), divmod(-7, 2), pow(2, 5), (255).bit_length(), (-7).bit_count())py") ==
        R"py((3, 2.5, (-4, 1), 32, 8, 3))py");
  CHECK(
      value_of(
          R"py(math.ceil(7 / 2), math.floor(-0.5), math.log2(8), math.gcd(12, -18), math.lcm(4, 6), math.isqrt(99), math.prod([2, 3]))py") ==
      R"py((4, -1, 3.0, 6, 12, 9, 6))py");
}

TEST_CASE("Containers behave as in CPython") {
  CHECK(
      value_of(
          R"py([1, 2, 3, 4][::-1], [1, 2, 3, 4][-3:10], (1, 2, 3)[5:0:-2], 'héllo'[1], 'héllo'[::2], len('héllo'))py") ==
      R"py(([4, 3, 2, 1], [2, 3, 4], (3,), 'é', 'hlo', 5))py");
  CHECK(value_of(R"py([*range(3), *'ab'], (1,) + (2,), [0] * 3, 2 * 'ab', [1] * -1, (), list(range(10, 0, -4)))py") ==
        R"py(([0, 1, 2, 'a', 'b'], (1, 2), [0, 0, 0], 'abab', [], (), [10, 6, 2]))py");
  CHECK(value_of(
            R"py({'b': 1, **{'a': 2, 'b': 3}}, {1: 'x'}[1.0], dict(zip('ab', (1, 2)), c=3), {'a': 1} | {'b': 2})py") ==
        R"py(({'b': 3, 'a': 2}, 'x', {'a': 1, 'b': 2, 'c': 3}, {'a': 1, 'b': 2}))py");
  CHECK(
      value_of(
          R"py({n: n * n for n in range(40)}[39], {(1, 2): 3}[1, 2], len({1, 1.0, True, 2}), {1, 2, 3} - {2}, set())py") ==
      R"py((1521, 3, 2, {1, 3}, set()))py");
  CHECK(
      value_of(
          R"py([(a, b) for a in range(3) if a for b in range(a)], sum(x for x in range(5)), [x for x, *_ in [(1, 2, 3)]])py") ==
      R"py(([(1, 0), (2, 0), (2, 1)], 10, [1]))py");
  CHECK(value_of(R"py(3 in range(1, 9, 2), 4 in range(1, 9, 2), 'at' in 'float', 2 not in [1], 'a' in {'a': 1})py") ==
        R"py((True, False, True, True, True))py");
  CHECK(
      value_of(
          R"py(sorted([3, 1, 2], reverse=True), sorted(['bb', 'a', 'cc'], key=len), min(3, 1, 2), max([], default=0), max('ab', 'c', key=len))py") ==
      R"py(([3, 2, 1], ['a', 'bb', 'cc'], 1, 0, 'ab'))py");
  CHECK(
      value_of(
          R"py(list(enumerate('ab', 1)), list(map(pow, [2, 3], [3, 2])), list(filter(None, [0, 1])), any([]), all([]), list(reversed((1, 2))))py") ==
      R"py(([(1, 'a'), (2, 'b')], [8, 9], [1], False, True, [2, 1]))py");
  CHECK(
      value_of(
          R"py(list(itertools.product([1, 2], 'ab')), list(itertools.product([0, 1], repeat=2)), list(itertools.product()))py") ==
      R"py(([(1, 'a'), (1, 'b'), (2, 'a'), (2, 'b')], [(0, 0), (0, 1), (1, 0), (1, 1)], [()]))py");
  CHECK(
      value_of(
          R"py(functools.reduce(lambda a, b: a * b, [2, 3, 4]), functools.partial(pow, 2)(3), list(itertools.chain([1], (2,))))py") ==
      R"py((24, 8, [1, 2]))py");
  CHECK(
      value_of(
          R"py(isinstance(True, int), isinstance(1, (str, float)), type(1) is int, hasattr([], 'append'), getattr(1, 'nope', 5))py") ==
      R"py((True, False, True, True, 5))py");
}

TEST_CASE("Strings and formats read as in CPython") {
  CHECK(value_of(R"py('a\tb\x41\101\u00e9\q', r'a\n', 'a' "b" f'{1}', "it's", '\'"')py") ==
        R"py(('a\tbAAé\\q', 'a\\n', 'ab1', "it's", '\'"'))py");
  CHECK(
      value_of(
          R"py(f'{3.14159:.2f} {42:>5} {42:<4}|{7:03d} {255:#x} {1234567:,} {0.5:.0%} {{}} {"a"!r} {1 + 1 = } {3:{"<"}{3}}|')py") ==
      R"py("3.14    42 42  |007 0xff 1,234,567 50% {} 'a' 1 + 1 = 2 3  |")py");
  CHECK(
      value_of(
          R"py('%d of %5.1f%% %-3s|%r' % (1, 2, 'a', 'b'), '{} {x:>3} {}'.format(1, 2, x='y'), '{1}{0}'.format('a', 'b'))py") ==
      R"py(("1 of   2.0% a  |'b'", '1   y 2', 'ba'))py");
  CHECK(
      value_of(
          R"py(', '.join('abc'), ' a b '.split(), 'a,,b'.split(','), 'a.b.c'.split('.', 1), ' x '.strip(), 'xxay'.lstrip('x'), 'aXa'.replace('a', 'bb'))py") ==
      R"py(('a, b, c', ['a', 'b'], ['a', '', 'b'], ['a', 'b.c'], 'x', 'ay', 'bbXbb'))py");
  CHECK(
      value_of(
          R"py('float16'.startswith(('int', 'float')), ''.join(c for c in 'float16' if c.isdigit()), 'Ab'.upper(), 'éab'.find('b'), 'aaa'.count('a'))py") ==
      R"py((True, '16', 'AB', 2, 3))py");
  CHECK(value_of(R"py(str(None), str(1.0), str([1, 'a']), repr('a\n'), str(1e22), str(0.0001))py") ==
        R"py(('None', '1.0', "[1, 'a']", "'a\\n'", '1e+22', '0.0001'))py");
}

TEST_CASE("Functions take arguments, close over names and loop as in Python") {
  CHECK(result_of(R"(
def f(a, /, b, c=3, *rest, d, e=5, **more):
    return a, b, c, rest, d, e, more
result = f(1, 2, d=4), f(*[1, 2, 3, 4], **{"d": 0, "a": 9})
)") == "((1, 2, 3, (), 4, 5, {}), (1, 2, 3, (4,), 0, 5, {'a': 9}))");
  CHECK(result_of(R"(
def counter():
    count = 0
    def step():
        nonlocal count
        count += 1
        return count
    return step
step = counter()
result = step(), step(), [f() for f in [lambda n=n: n for n in range(2)]]
)") == "(1, 2, [0, 1])");
  CHECK(result_of(R"(
def f():
    found = []
    for n in range(10):
        if n % 2: continue
        if n > 4: break
        found += [n]
    else:
        found.append("never")
    while (last := found.pop()) > 2: pass
    else: found.insert(0, last)
    table = dict(a=1, b=2)
    table["a"] *= 5
    del table["b"]
    first, *middle, end = range(4)
    return found, table, middle
result = f()
)") == "([2, 0], {'a': 5}, [1, 2])");
}

TEST_CASE("Host code is never run") {
  CHECK(result_of(R"(
import torch, absent.package as other
from nowhere import *
weights = torch.randn(4).cuda()
broken = 1 / 0
class Model(torch.nn.Module): pass
def needed(device=torch.device("cuda"), unused=1 / 0):
    print("never shown", weights)
    return 7
while True: pass
if __name__ == "__main__":
    result = main()
else:
    result = needed()
)") == "7");
}

TEST_CASE("A global is the result of all the statements that write it, in order") {
  CHECK(result_of("def f(): return n\nn = 1\nif n: n += 2\na, n = n, n * 2\nresult = f(), a") == "(6, 3)");
  CHECK(result_of("n = 1\nm = n\nn = 2\nresult = n, m") == "(2, 1)");
  CHECK(result_of("n = 1\ndef f(): return n\nm = f()\nn = 2\nresult = f(), m") == "(2, 1)");
  CHECK(result_of("n = 1 / 0\nn = 2\nresult = n") == "2");
  CHECK(result_of("xs = [1]\nn = len(xs)\nfor i in (2, 3): xs.append(i)\nxs[0] = 0\nresult = xs, n") ==
        "([0, 2, 3], 1)");
  CHECK(result_of("xs = []\n" + repeated("xs.append(1)\n", 3000) + "result = len(xs)") == "3000");
  CHECK(result_of("try:\n  import absent\n  ok = True\nexcept ImportError:\n  ok = False\nresult = ok") == "True");
}

TEST_CASE("A value that only host code could compute says how to supply it") {
  CHECK_THAT(result_of("import torch\nM = torch.rand(3).shape[0]\nresult = [0] * int(M)"),
             HasText("main.py:3:16: error: this depends on 'torch.rand'") && HasText("--global M=VALUE"));
  CHECK_THAT(result_of("if __name__ == '__main__':\n  M = 1\nresult = M"), HasText("--global M=VALUE"));
  CHECK_THAT(result_of("import random\ndef f(xs):\n  random.shuffle(xs)\n  return xs\nresult = f([1])"),
             HasText("'random.shuffle'"));
  CHECK_THAT(result_of("import os\nresult = 1 if os.getenv('X') is None else 2"), HasText("'os.getenv'"));
}

TEST_CASE("Modules beside the file are read as lazily") {
  const test::ScratchFolder folder;
  std::filesystem::create_directory(folder.path() / "pack");
  folder.write("sizes.py", "import torch\nTILE = 64\nHOST = torch.rand(1) / 0\nBAD = 1 / 0\nfrom main import BASE\n");
  folder.write("pack/__init__.py", "from . import inner\nfrom .inner import *\n");
  folder.write("pack/inner.py", "from sizes import TILE\ndef double(): return 2 * TILE\n");
  const std::string main = folder.write("main.py", "BASE = 3");
  CHECK(result_of("from sizes import TILE, BAD, BASE\nimport pack.inner\nfrom pack import double as d\n"
                  "result = TILE, BASE, pack.inner.double(), d()",
                  main) == "(64, 3, 128, 128)");
  CHECK_THAT(result_of("from sizes import BAD\nresult = BAD", main), HasText("sizes.py:4:7: error: division by zero"));
  CHECK_THAT(result_of("from sizes import NOPE\nresult = NOPE", main), HasText("cannot import 'NOPE'"));
}

TEST_CASE("An error has its place, its cause and the calls that led there") {
  CHECK(result_of("def f(block):\n    return blok + 1\nresult = f(1)") ==
        "main.py:2:12: error: the name 'blok' is not defined\n      return blok + 1\n             ^\n"
        "  at main.py:3 in <module>\n  at main.py:2 in f\nhint: did you mean 'block'?");
  CHECK_THAT(value_of("(lambda size: 0)(sise=1)"), HasText("no parameter 'sise'") && HasText("'size'?"));
  CHECK_THAT(value_of("(lambda a, b: 0)(1)"), HasText("needs the argument 'b'"));
  CHECK_THAT(value_of("[1][1]"), HasText("the index 1 is out of range for a length of 1"));
  CHECK_THAT(value_of("{}['k']"), HasText("no key 'k'"));
  CHECK_THAT(value_of("1 + 'a'"), HasText("'+' does not apply to int and str"));
  CHECK_THAT(value_of("math.log2(0)"), HasText("math.log2 has no finite value for 0"));
  CHECK_THAT(value_of("f'{1:zz}'"), HasText("the format 'zz' is not supported for int"));
}

TEST_CASE("An integer past 64 bits is an error and never wraps") {
  CHECK(value_of("2 ** 62 - 1 + 2 ** 62") == "9223372036854775807");
  for (const char* text : {"2 ** 63", "1 << 63", "1 << 999", "2**62 + 2**62", "2**32 * 2**32", "(-2**62 * 2) // -1",
                           "-(-2**62 * 2)", "9223372036854775808", "int(1e19)", "math.lcm(2**62, 3)"}) {
    CHECK_THAT(value_of(text), HasText("64 bits"));
  }
}

TEST_CASE("Endless and huge computations meet their limits") {
  CHECK_THAT(result_of("def f(n): return f(n + 1)\nresult = f(0)"), HasText("calls are nested past the limit of 200"));
  CHECK_THAT(result_of("result = []\nresult.append(result)"), HasText("past the limit of 1500 levels"));
  CHECK_THAT(result_of("a = []\na.append(a)\nb = []\nb.append(b)\nresult = a == b"), HasText("1500 levels"));
  CHECK_THAT(result_of("def f(n): return " + repeated("-", 150) + "f(n)\nresult = f(0)"), HasText("1500 levels"));
  CHECK_THAT(result_of("text = 'a' * 100000\nresult = 0\nwhile True: result = text.endswith('b')"),
             HasText("10000000 steps"));
  for (const char* text :
       {"[0] * 10**12", "'ab' * 2**62", "list(range(10**15))", "itertools.product('ab', repeat=10**10)"}) {
    CHECK_THAT(value_of(text), HasText("128 MiB"));
  }
}

TEST_CASE("Work that grows with a value's size counts towards the limits") {
  CHECK_THAT(value_of("2 ** 10**9"), HasText("64 bits"));
  CHECK_THAT(value_of("sum(range(10**18))"), HasText("128 MiB"));
  CHECK_THAT(value_of("f'{1:2000000000}'"), HasText("10000000 steps"));
  const std::string start = "def f(text, same):\n  while True: ";
  for (const char* body : {"text += 'x'", "text is same", "text in [same]", "text[0]", "lambda x=undefined: 0"}) {
    CHECK_THAT(result_of(start + body + "\nresult = f('a' * 10**6, 'a' * 10**6)"), HasText("past the limit"));
  }
}

TEST_CASE("A literal is parsed, and anything else is not") {
  for (const char* text : {"64", "-1.5", "True", "None", "'a\\n'", "[1, [2, 'x']]", "{'k': 1e-07}"}) {
    CHECK(repr(parse_literal(text).value()) == text);
  }
  CHECK(repr(parse_literal(" (1, 2)").value()) == "[1, 2]");
  for (const char* text : {"float16", "1 + 1", "", "'open", "{1: 2}", "len([])", "1\n2"}) CHECK(!parse_literal(text));
}

TEST_CASE("A lone expression sees the given names, the builtins and math") {
  const Expression rule("all(n % k == 0 for k in sizes) and math.log2(n) < max(limit, 1)", "--where");
  CHECK(rule.free_names() == std::vector<std::string>{"limit", "n", "sizes"});
  const Literal sizes = parse_literal("[2, 4]").value();
  CHECK(rule.holds({{"n", {int64_t{8}}}, {"sizes", sizes}, {"limit", {int64_t{4}}}}));
  CHECK(!rule.holds({{"n", {int64_t{6}}}, {"sizes", sizes}, {"limit", {int64_t{4}}}}));
  CHECK_THROWS_WITH(rule.holds({{"size", sizes}}), HasText("--where:1:25: error: the name 'sizes' is not defined"));

  const Span place = make_span(std::make_shared<const SourceFile>(SourceFile{"job.json", "\n  \"a <\""}), 2, 4);
  CHECK_THROWS_WITH(Expression("a <", "where", place), HasText("job.json:2:7: error: invalid syntax"));
}

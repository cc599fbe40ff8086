#include "tests/compiler/python/program.h"
#include "tests/support/catch.h"

using tw::test::result_of;
using tw::test::value_of;

// The right sides in this file are what CPython 3.11 prints.
TEST_CASE("Integers past 53 bits are compared, divided and rounded exactly") {
  CHECK(value_of(R"py(2**53 + 1 == 2.0**53, 2**53 + 1 > 2.0**53, (2**53 + 1) / 3, 0 / -5)py") ==
        R"py((False, True, 3002399751580331.0, -0.0))py");
  CHECK(value_of(R"py(round(2**62 + 50, -2), round(-95, -1), round(5, -30), round(250.5, -2))py") ==
        R"py((4611686018427388000, -100, 0, 300.0))py");
}

TEST_CASE("Floats keep the sign of zero, and overflow only where CPython's do") {
  CHECK(value_of(R"py(-0.0 // 1, 0.5 // 2, -1 // math.inf, round(-0.4, 0), round(1e308, -400), 1e308 * 10)py") ==
        R"py((-0.0, 0.0, -1.0, -0.0, 0.0, inf))py");
  CHECK_THAT(value_of("1e308 ** 2"), HasText("too large for a float"));
  CHECK_THAT(value_of("math.log(2, 0)"), HasText("must be positive"));
}

TEST_CASE("A string becomes a number with its sign and its base's prefix") {
  CHECK(value_of(R"py(int('10', 0), int('-0x_1F', 0), int('0b11', 16), int('0o17', 8), float(' +1_0.5 '))py") ==
        R"py((10, -31, 2833, 15, 10.5))py");
  for (const char* text : {"int('+-1')", "float('--1')", "int('')"}) CHECK_THAT(value_of(text), HasText("not a valid"));
}

TEST_CASE("The format mini-language pads, groups and rounds") {
  CHECK(value_of(R"py(f'{1.0:5}|{100.0:.3}|{1.0:.3}|{1234:8,}|{1234:08,}|{-5:*=5}|{0.5:6.0%}')py") ==
        R"py('  1.0|1e+02|1.0|   1,234|0,001,234|-***5|   50%')py");
  CHECK(value_of(R"py(f'{255:#_b}|{1e-5:#g}|{math.inf:05F}|{True:3}|{"héé":é^6.2}|{"é"!a}')py") ==
        R"py("0b1111_1111|1.00000e-05|00INF|  1|ééhééé|'\\xe9'")py");
  CHECK(value_of(R"py('%d|%.3d|%05s|%-+5d|%#o' % (2.7, 5, 'a', 1, 8), '%(k)s' % {'k': 1})py") ==
        R"py(('2|005|    a|+1   |0o10', '1'))py");
  CHECK(value_of(R"py('{:{}}|{!s:>5}'.format(1, 3, None))py") == R"py('  1| None')py");
  CHECK_THAT(value_of("'{0[1]}'.format([1, 2])"), HasText("'{0[1]}' is not supported"));
}

TEST_CASE("An empty string matches between all characters") {
  CHECK(value_of(R"py('éb'.count(''), ''.count(''), 'éb'.replace('', '-'), 'ab'.replace('', '-', 2))py") ==
        R"py((3, 1, '-é-b-', '-a-b'))py");
}

TEST_CASE("A range is sliced and compared without listing it") {
  CHECK(value_of(R"py(range(10**18)[::7][:3], range(10**18) == range(0, 10**18), range(0) == range(5, 2))py") ==
        R"py((range(0, 21, 7), True, True))py");
}

TEST_CASE("Sets are ordered by inclusion") {
  CHECK(value_of(R"py({1} < {1, 2}, {1, 3} <= {1, 2}, {1} >= {1}, {1, 2} ^ {2, 3})py") ==
        R"py((True, False, True, {1, 3}))py");
}

TEST_CASE("An update in place is seen through every name") {
  CHECK(result_of("def f(a, s):\n  a *= 2\n  s -= {1}\n  return 0\na, s = [1], {1, 2}\nresult = f(a, s), a, s") ==
        "(0, [1, 1], {2})");
}

TEST_CASE("':=' in a comprehension binds outside it") {
  CHECK(result_of("def f(n): return [n := n + k for k in (1, 2)], n\nresult = f(0)") == "([1, 3], 3)");
}

TEST_CASE("A large dict can be emptied key by key") {
  CHECK(result_of("def f(d): return sum(d.pop(n) for n in range(3000)), d\nresult = f({n: n for n in range(3000)})") ==
        "(4498500, {})");
}

#pragma once

namespace tw::test {

/// Each construct of Python 3.13. Its `result` is 3.
inline constexpr const char* kEverySyntax = R"py(#!/usr/bin/env python
from __future__ import annotations
from ... import (a as b, c,)
type Pair[T: int, *Ts, **P = ...] = tuple[T, *Ts]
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

}  // namespace tw::test

#include "tests/compiler/python/program.h"
#include "tests/support/catch.h"

using tw::test::result_of;

TEST_CASE("A class has attributes, methods and one base") {
  CHECK(result_of(R"(
scale = 10
class Space:
    """Sizes to try."""
    scale = 2
    sizes = [scale * 16]
    def __init__(self, depth=3): self.depth = depth
    def total(self): return self.depth * self.scale * scale
    @staticmethod
    def half(n): return n // 2
    @classmethod
    def deep(cls): return cls(9)
    @property
    def last(self): return self.sizes[-1]
    def __call__(self, n): return n + self.depth
class Wide(Space):
    def __init__(self, depth):
        super().__init__(depth + 1)
        self.scale += 1
    def __repr__(self): return f"{type(self).__name__} {self.depth}"
s = Space()
result = s.total(), s.half(8), Space.half(6), s.last, s(1), Wide.deep(), Wide(0).total(), isinstance(Wide(0), Space)
)") == "(60, 4, 3, 32, 4, Wide 10, 30, True)");
}

TEST_CASE("A dataclass takes, compares and writes its fields") {
  const std::string classes = R"(
from dataclasses import dataclass, field
@dataclass(frozen=True)
class Tile:
    rows: int
    columns: int = 64
@dataclass
class Config(Tile):
    stages: list = field(default_factory=list)
    def __post_init__(self): self.stages.append(self.rows)
result = )";
  CHECK(result_of(classes + "Tile(columns=2, rows=1), Config(3), Config(4).stages") ==
        "(Tile(rows=1, columns=2), Config(rows=3, columns=64, stages=[3]), [4])");
  CHECK(result_of(classes + "Tile(1) == Tile(1, 64), Tile(1) == Config(1), len({Tile(n % 20) for n in range(50)})") ==
        "(True, False, 20)");
  CHECK_THAT(result_of(classes + "Tile()"), HasText("Tile needs the argument 'rows'"));
}

TEST_CASE("Module-level statements change an instance") {
  CHECK(result_of("class C:\n  def add(self, n): self.n += n\nc = C()\nc.n = 1\nc.add(2)\nresult = c.n") == "3");
}

TEST_CASE("A class that cannot be evaluated is an error only once it is needed") {
  const std::string code = "import torch\ndef f(needed):\n  class M(torch.nn.Module): pass\n  return needed and M\n";
  CHECK(result_of(code + "result = f(0)") == "0");
  CHECK_THAT(result_of(code + "result = f(1)"), HasText("'torch.nn.Module'"));
  CHECK_THAT(result_of("class C:\n  def __eq__(a, b): return True\nresult = C() == C()"), HasText("'__eq__'"));
  CHECK_THAT(result_of("class C: pass\nresult = C(1)"), HasText("C takes no arguments"));
  CHECK_THAT(result_of("class C: pass\ndef f(c):\n  setattr(c, 'n', 1)\nresult = f(C())"), HasText("'setattr'"));
}

TEST_CASE("A __repr__ may change the list that is being written") {
  CHECK(result_of("class C:\n  def __repr__(self):\n    xs.clear()\n    return 'c'\nxs = [C(), 1]\nresult = xs") ==
        "[c]");
}

TEST_CASE("'global' writes the module's name") {
  const std::string code = "n = 1\ndef double():\n  global n\n  n *= 2\n  return n\ndef read(): return n\n";
  CHECK(result_of(code + "result = double(), double(), read()") == "(2, 4, 4)");
  CHECK(result_of(code + "before = n\ndouble()\nfor _ in 'ab': double()\nresult = n, before") == "(8, 1)");
  CHECK(result_of("def f():\n  global made\n  made = 3\nf()\nresult = made") == "3");
  CHECK_THAT(result_of("def f():\n  global n\n  return n\nresult = f()"), HasText("main.py:3:10: error: 'n' has no"));
}

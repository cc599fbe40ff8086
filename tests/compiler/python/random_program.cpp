#include "tests/compiler/python/random_program.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

namespace tw::test {
namespace {

/// The choices for one symbol, apart by '`'. `$c` stands for the symbol `c`. The leaves end the recursion.
struct Rule {
  std::string_view leaves;
  std::string_view branches;
};

const std::map<char, Rule> kGrammar = {
    {'n', {"0`1`2`3`4`7`(-1)`(-2)`(-5)`12`True"}},
    {'i',  // int
     {"$n`$n`$n`a`b`o.size`count`255`1250`1234567`(2**53 + 1)`(2**63 - 1)`(-2**62 * 2)",
      "($i $o $i)`($i $o $i)`($i << $n)`($i >> $i)`($i ** $n)`(-$i)`(~$i)`abs($i)`len($q)`int($f)`round($f)`"
      "round($i, $n)`$l[$n]`$r[$n]`sum($l)`max($l, default=$i)`min($i, $i, key=abs)`$s.find($s)`$s.count($s)`"
      "$l.count($i)`$l.index($n)`$d.get($n, $i)`($i).bit_length()`math.gcd($i, $i)`math.lcm($i, $i)`math.ceil($f)`"
      "math.isqrt($i)`math.prod($l)`int($s, $n)`int($s)`int(hex_text, 16)`($i if $b else $i)`($i and $i)`($i or $i)`"
      "(lambda a, c=$i: $i - c)($i)`grow($i)`o.scaled($i)`Box($i).twice`Tall($i).scaled($i)`$b"}},
    {'o', {"+`-`*`//`%`&`|`^"}},
    {'f',  // float
     {"x`0.0`(-0.0)`0.1`0.5`2.5`(-7.25)`2.675`100.0`1e16`1e-5`123456.789`1e308`2.0**53`math.inf",
      "($f $p $f)`($f $p $i)`($i $p $f)`($i / $i)`($f ** $n)`(-$f)`abs($f)`float($i)`float($s)`round($f, $n)`"
      "math.sqrt($f)`math.log($f, $i)`math.log2($i)`max($f, $i)`divmod($f, $f)[$n]"}},
    {'p', {"+`-`*`/`//`%"}},
    {'b',  // bool
     {"True`False",
      "($i $c $i)`($i $c $f $c $i)`($s $c $s)`($l $c $l)`($t $c $t)`($v == $v)`($r == $r)`(not $v)`($i in $q)`"
      "($s not in $s)`($v is None)`any($q)`all([$b for a in $l])`$s.startswith($s)`$s.endswith(($s, $s))`"
      "$s.isdigit()`isinstance($v, (int, str))`isinstance($v, Box)`(Box($n) == Box($n))"}},
    {'c', {"<`<=`==`!=`>`>="}},
    {'s',  // str
     {"s`''`'a'`'ab'`' a  b '`'a,b,'`'héé'`'12'`'-3'`'0x1f'`'1e3'`\"it's\"`'\\n'",
      "($s + $s)`($s * $n)`$s[$n]`$s[$:]`str($v)`repr($v)`$s.strip()`$s.rstrip($s)`$s.replace($s, $s, $n)`"
      "$s.join(map(str, $l))`$s.join($s.split($s, $n))`$s.join($s.split(None, $n))`$s.removeprefix($s)`"
      "format($i, '$F$I')`format($f, '$F$P$R')`format($i, '$F$P$R')`format($s, '$A$W$P')`f'{a:$F$I}{s!a:$A$W}{x = }'`"
      "'{1:{0}}|{k!r:$A$W}'.format($n, $i, k=$v)`('%$G$W$Pd %$G$W$Px' % ($f, $i))`('%$G$W$P$R' % $f)`"
      "('%$G$W$Ps%%' % ($v,))`('%(k)r' % {'k': $v})"}},
    {'F', {"$A$W`$A$S$W$,`$S#0$W$,`$A$S0$W$,"}},
    {'A', {"``<`>`^`*=`é^`0>"}},
    {'S', {"`+`-` "}},
    {'W', {"`1`6`9`12"}},
    {',', {"``,`_"}},
    {'P', {"``.0`.1`.3`.17"}},
    {'I', {"``d`x`X`b`o"}},
    {'R', {"`e`f`g`G`%"}},
    {'G', {"`-`0`+`#` `-0"}},
    {':', {":`$n:`:$n`$n:$n`::$n`$n:$n:$n`$i::$i"}},
    {'l',  // list
     {"xs`ys`[]`[3, 1, 2]",
      "[$i, $i]`[*$q, $i]`($l + $l)`($l * $n)`$l[$:]`list($r)`sorted($t)`sorted($l, key=abs, reverse=$b)`"
      "[$i for a in $l if $b]`[$i for a, b in zip($l, $r)]`[a * b for a, b in itertools.product($l, $r)]`"
      "[$i for a, b in enumerate($l, $n)]`list(reversed($l))`list(filter(None, $l))`list($d.values())`list($d)"}},
    {'r', {"range(4)`range($n, $n)`range($n, $n, $n)", "$r[$:]"}},
    {'d', {"d`{}`{a: -a for a in range(14)}", "{$i: $i, **$d}`($d | $d)`dict(zip($l, $l))`{a: $i for a in $l}"}},
    {'t', {"t`{1, 2}`set()", "set($l)`($t | $t)`($t & $t)`($t - $t)`($t ^ $t)`{$i for a in $l}"}},
    {'q', {"$l`$l`$r`$d`tuple($l)"}},
    {'v', {"$i`$f`$s`$l`$d`$b`$r`None`o", "$v`($v, $v)`[$v]`Box($i, $l)`slice($n, $n)"}},
    {'=',  // simple statement
     {"a = $i`b $o= $i`x $p= $f`s += $s`xs = $l`xs += $l`xs *= $n`xs.append($i)`xs.insert($n, $i)`xs.sort()`"
      "xs[$n] = $i`xs[$n] $o= $i`del xs[$n]`a = xs.pop()`d[$i] = $i`d.pop($n, None)`d.update($d)`d = $d`"
      "d.setdefault($n, $i)`t |= $t`t -= $t`t ^= $t`t.discard($n)`a, *xs = $l`a, b = b, $i`o.size $o= $i`"
      "o.items.append($i)`xs = [(b := b + n) for n in range($n)]`seen.append($v)`seen.append($v)`seen.append($s)"}},
    {'!',  // statement
     {"$=",
      "$=`$=`if $b: $=\n    else: $=`for a in $r:\n      $=\n      if $b: break\n    else: $=`"
      "for b in tuple($l):\n      if $b: continue\n      $=`try: $=\n    finally: $="}},
};

constexpr std::string_view kProgram = R"(import dataclasses, itertools, math
count = 0
hex_text = ' -0X_fF '
def grow(n):
    global count
    count += 1
    return n + count
@dataclasses.dataclass
class Box:
    size: int
    items: list = dataclasses.field(default_factory=list)
    def scaled(self, by=2): return self.size * by
    @property
    def twice(self): return self.scaled()
class Tall(Box):
    def scaled(self, by=3): return super().scaled(by) + 1
def main(a, b, x, s, xs, d, t, o):
    ys, u, seen = xs, t, []
    $!
    $!
    return seen, $v, a, b, x, s, xs, ys, d, sorted(u), o, count
result = main(5, -3, 1.5, 'tile', [4, 0, 6], {1: 2}, {2, 3}, Box(8))
)";

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::string_view one_of(std::string_view choices, char separator, std::mt19937& random) {
  const std::vector<std::string_view> parts = split(choices, separator);
  return parts[random() % parts.size()];
}

std::string expanded(std::string_view pattern, int depth, std::mt19937& random) {
  std::string text;
  for (size_t n = 0; n < pattern.size(); ++n) {
    if (pattern[n] != '$') {
      text += pattern[n];
      continue;
    }
    const Rule& rule = kGrammar.at(pattern[++n]);
    const bool is_leaf = rule.branches.empty() || depth <= 0 || random() % 3 == 0;
    text += expanded(one_of(is_leaf ? rule.leaves : rule.branches, '`', random), depth - (is_leaf ? 0 : 1), random);
  }
  return text;
}

}  // namespace

std::string random_program(std::mt19937& random) { return expanded(kProgram, 1 + random() % 3, random); }

std::string mutated(std::string text, std::mt19937& random) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  constexpr std::string_view kWords =
      "None 0 1e999 9223372036854775807 10**9 result main Box Tall o o.items xs d t s self super() type(o) len "
      "__init__ __repr__ __call__ __class__ staticmethod classmethod global nonlocal while del lambda yield *xs **d "
      "() ... f'{ ''' \\ \xFF \r \t := [xs] range(10**18) math.nan dataclasses.dataclass";
  for (int edits = 1 + random() % 2; edits > 0 && !text.empty(); --edits) {
    const auto piece = [&](bool is_word) {
      const size_t first = random() % text.size();
      const size_t start = 1 + (is_word ? text.find_last_not_of(kLetters, first) : text.rfind('\n', first));
      const size_t end = is_word ? text.find_first_not_of(kLetters, start) : text.find('\n', start);
      return std::pair(start, std::min(end, text.size()) - start);
    };
    const int kind = random() % 6;
    const auto [start, size] = piece(kind != 0);
    const auto [other, other_size] = piece(kind != 0);
    if (kind <= 2) {
      text.replace(start, size, text.substr(other, other_size));
    } else if (kind <= 4) {
      text.replace(start, size, one_of(kWords, ' ', random));
    } else {
      text.replace(start, other_size % 3, text.substr(other, size % 4));
    }
  }
  return text;
}

}  // namespace tw::test

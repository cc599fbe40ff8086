// What kernel files use of math, itertools and functools.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compiler/python/builtins.h"
#include "compiler/python/containers.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/operators.h"

namespace tw::python {
namespace {

double in_domain(Call& c, double result) {
  if (!std::isfinite(result) && std::isfinite(c.real("x"))) {
    c.py.fail(fmt::format("{} has no finite value for {}", c.callee.name, c.real("x")));
  }
  return result;
}

template <double (*kFunction)(double)>
Value real_function(Call& c) {
  return in_domain(c, kFunction(c.real("x")));
}

template <double (*kRound)(double)>
Value rounding(Call& c) {
  return c["x"].is_float() ? whole_number(c.py, kRound(c.real("x"))) : c.integer("x");
}

template <bool kLeastMultiple>
Value common(Call& c) {
  int64_t result = kLeastMultiple ? 1 : 0;
  for (const Value value : c.rest.positional) {
    const __int128 number = c.py.to_int(value, "an argument of " + c.callee.name);
    const int64_t size = checked(c.py, number < 0 ? -number : number);
    const int64_t divisor = std::gcd(result, size);
    result = kLeastMultiple && divisor != 0 ? checked(c.py, __int128{result} / divisor * size) : divisor;
  }
  return result;
}

Value integer_root(Call& c) {
  const int64_t x = c.integer("x");
  auto root = static_cast<int64_t>(in_domain(c, std::sqrt(x)));
  while (__int128{root} * root > x) --root;
  return root;
}

Value multiply_all(Call& c) {
  Value total = c.has("start") ? c["start"] : 1;
  for (const Value item : items_of(c.py, c["iterable"])) total = binary(c.py, Operator::Mul, total, item);
  return total;
}

Value product(Call& c) {
  Sequence* rows = c.py.list({c.py.tuple({})}).as<Sequence>();
  const Value axes = binary(c.py, Operator::Mul, c.py.list(c.rest.positional), c.integer("repeat", 1));
  for (const Value axis : items_of(c.py, axes)) {
    const std::vector<Value> choices = items_of(c.py, axis);
    Sequence* longer = c.py.list({}).as<Sequence>();
    for (const Value row : rows->items) {
      for (const Value choice : choices) {
        std::vector<Value> items = row.as<Sequence>()->items;
        items.reserve(items.size() + 1);
        items.push_back(choice);
        longer->append(c.py, c.py.tuple(std::move(items)));
      }
    }
    rows = longer;
  }
  return rows;
}

Value chain(Call& c) {
  const Value all = c.py.list({});
  for (const Value part : c.rest.positional) c.py.update(Operator::Add, all, part);
  return all;
}

Value reduce(Call& c) {
  std::optional<Value> total = c.has("initial") ? std::optional(c["initial"]) : std::nullopt;
  for (const Value item : items_of(c.py, c["iterable"]))
    total = total ? c.py.call(c["function"], {{*total, item}}) : item;
  if (!total) c.py.fail("functools.reduce of nothing");
  return *total;
}

class Partial final : public Object {
 public:
  Partial(Value function, CallArguments fixed) : function_(function), fixed_(std::move(fixed)) {}

  std::string type_name() const override { return "function"; }

  Value call(Interpreter& py, const CallArguments& arguments) override {
    CallArguments all = arguments;
    all.positional.insert(all.positional.begin(), fixed_.positional.begin(), fixed_.positional.end());
    py.reserve(all.positional.size() + all.keywords.size(), sizeof(Value));
    for (const auto& keyword : fixed_.keywords) {
      py.spend(arguments.keywords.size() + 1);
      const auto same = [&](const auto& given) { return given.first == keyword.first; };
      if (std::ranges::none_of(arguments.keywords, same)) all.keywords.push_back(keyword);
    }
    return py.call(function_, all);
  }

 private:
  Value function_;
  CallArguments fixed_;
};

/// Evaluation has no outside effects, so a cache can be left out.
Value cache(Call& c) {
  const Value first = c["maxsize"];
  return first.object() ? first : c.py.library("functools.cache");
}

constexpr Builtin kFunctions[] = {
    {"functools.cache", "maxsize", cache},
    {"functools.lru_cache", "maxsize? typed?", cache},
    {"functools.partial", "function *values **",
     [](Call& c) -> Value { return c.py.make<Partial>(c["function"], c.rest); }},
    {"functools.reduce", "function iterable initial?", reduce},
    {"functools.wraps", "wrapped", [](Call& c) { return c.py.library("functools.cache"); }},
    {"itertools.chain", "*iterables", chain},
    {"itertools.product", "*iterables repeat?", product},
    {"math.ceil", "x", rounding<std::ceil>},
    {"math.cos", "x", real_function<std::cos>},
    {"math.erf", "x", real_function<std::erf>},
    {"math.exp", "x", real_function<std::exp>},
    {"math.fabs", "x", real_function<std::fabs>},
    {"math.floor", "x", rounding<std::floor>},
    {"math.gcd", "*integers", common<false>},
    {"math.isfinite", "x", [](Call& c) -> Value { return std::isfinite(c.real("x")); }},
    {"math.isinf", "x", [](Call& c) -> Value { return std::isinf(c.real("x")); }},
    {"math.isnan", "x", [](Call& c) -> Value { return std::isnan(c.real("x")); }},
    {"math.isqrt", "x", integer_root},
    {"math.lcm", "*integers", common<true>},
    {"math.log", "x base?",
     [](Call& c) -> Value {
       if (c.has("base") && c.real("base") <= 0) c.py.fail("the base of math.log must be positive");
       return in_domain(c, std::log(c.real("x")) / (c.has("base") ? std::log(c.real("base")) : 1));
     }},
    {"math.log10", "x", real_function<std::log10>},
    {"math.log2", "x", real_function<std::log2>},
    {"math.pow", "x y", [](Call& c) -> Value { return in_domain(c, std::pow(c.real("x"), c.real("y"))); }},
    {"math.prod", "iterable * start?", multiply_all},
    {"math.sin", "x", real_function<std::sin>},
    {"math.sqrt", "x", real_function<std::sqrt>},
    {"math.tan", "x", real_function<std::tan>},
    {"math.tanh", "x", real_function<std::tanh>},
    {"math.trunc", "x", rounding<std::trunc>},
};

constexpr std::pair<std::string_view, double> kConstants[] = {{"math.e", std::numbers::e},
                                                              {"math.inf", HUGE_VAL},
                                                              {"math.nan", NAN},
                                                              {"math.pi", std::numbers::pi},
                                                              {"math.tau", 2 * std::numbers::pi}};

}  // namespace

bool is_standard_module(std::string_view name) {
  return name == "math" || name == "itertools" || name == "functools" || name == "dataclasses";
}

std::optional<Value> find_standard(Interpreter& py, std::string_view path) {
  for (const Builtin* builtin : {find_builtin_function(path), find_builtin(kFunctions, path)}) {
    if (builtin) return py.make<Native>(*builtin, "");
  }
  for (const auto& [name, value] : kConstants) {
    if (name == path) return value;
  }
  return path == "typing.TYPE_CHECKING" ? std::optional<Value>(false) : std::nullopt;
}

}  // namespace tw::python

// This folder's tests link the core dialect alone.
#include <filesystem>
#include <fstream>

#include "compiler/ir/inliner.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/retyper.h"
#include "compiler/ir/ssa.h"
#include "compiler/ir/verifier.h"
#include "compiler/source/error.h"
#include "tests/support/catch.h"

namespace tw::ir {
namespace {

/// A statement of a dialect that the core does not know.
struct Foreign {
  static constexpr std::string_view kind = "test.Foreign";
  Stmt body;

  static void parts(auto& self, auto& each) { each(self.body); }
};

struct Parts {
  Expr number(int64_t value) const { return index_constant(value, span); }
  Stmt store(const Buffer& buffer, const Expr& index) const { return {Store{buffer, {index}, number(1)}, span}; }
  Stmt launch(const Stmt& body) const {
    return {Launch{{variable("b", kInt32, span)}, {number(2)}, variable("t", kInt32, span), 32, body}, span};
  }
  Stmt invoke(const std::string& callee, const Buffer& buffer, const Expr& value) const {
    return {Invoke{callee, {buffer}, {value}}, span};
  }
  Function kernel(const Stmt& body) const { return {"main", {x}, {}, body, span}; }
  Function callee(const std::string& name, const Stmt& body) const { return {name, {y}, {}, body, span, true, {n}}; }

  Span span = make_span(std::make_shared<const SourceFile>(SourceFile{"k.py", ""}), 7, 1);
  Buffer x = make_buffer("x", kInt32, {8}, Scope::Global, span);
  Buffer y = make_buffer("y", kInt32, {8}, Scope::Global, span);
  Expr i = variable("i", kInt32, span);
  Expr n = variable("n", kInt32, span);
};

TEST_CASE("the core dialect includes nothing of another") {
  int includes = 0;
  for (const auto& entry : std::filesystem::directory_iterator("compiler/ir")) {
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with("#include \"")) continue;
      ++includes;
      CHECK_THAT(line, HasText("\"compiler/ir/") || HasText("\"compiler/source/"));
    }
  }
  CHECK(includes > 0);
}

TEST_CASE_METHOD(Parts, "SSA conversion renames later bindings, and each use follows the one in scope") {
  const Stmt bind(Let{i, number(1)}, span);
  const Stmt inner = loop(i, 4, store(x, i));
  const Buffer local = make_buffer("v", kInt32, {8}, Scope::Local, span);
  const Stmt arm = seq({{Allocate{local}, span}, store(local, i)});
  const Stmt body = seq({bind, inner, store(x, i), {If{less(i, 2), seq({bind, arm}), arm}, span}});
  CHECK_THROWS_WITH(Verifier().verify({{kernel(body)}}), HasText("bound twice: i"));
  const Stmt converted = to_ssa(body);
  Verifier().verify({{kernel(converted)}});
  CHECK(Printer().text(converted) == R"(let i: int32 = 1
for i_1 in serial(4):
  x[i_1] = 1
x[i] = 1
if i < 2:
  let i_1: int32 = 1
  local v: int32[8]
  v[i_1] = 1
else:
  local v: int32[8]
  v[i] = 1
)");
}

TEST_CASE_METHOD(Parts, "a private function is inlined only where its body is core IR") {
  const Module module{{
      kernel(launch(seq({invoke("plain", x, number(3)), invoke("plain", x, load(x, {number(0)}, span)),
                         invoke("foreign", x, number(5))}))),
      callee("foreign", {Foreign{invoke("plain", y, n)}, span}),
      callee("plain", loop(i, 2, store(y, n + i))),
      callee("unused", store(y, n)),
  }};
  verify(module);
  const Module inlined = inline_private_functions(module);
  verify(inlined);
  CHECK(Printer().text(inlined) == R"(def main(x: int32[8]):
  launch b in grid(2), t in threads(32):
    for i in serial(2):
      x[3 + i] = 1
    let n: int32 = x[0]
    for i in serial(2):
      x[n + i] = 1
    invoke foreign(x, 5)
private def foreign(y: int32[8], n: int32):
  <test.Foreign>
)");
  int invokes = 0;
  for_each_stmt(whole_program(module).body, [&](const Stmt& stmt) { invokes += stmt.as<Invoke>() ? 1 : 0; });
  CHECK(invokes == 0);
}

TEST_CASE_METHOD(Parts, "inlining that doubles at every level is refused") {
  Module module{{kernel(launch(invoke("f0", x, number(0))))}};
  for (int level = 0; level < 60; ++level) {
    const Stmt next = invoke("f" + std::to_string(level + 1), y, number(0));
    module.functions.push_back(callee("f" + std::to_string(level), level < 59 ? seq({next, next}) : store(y, n)));
  }
  verify(module);
  CHECK_THROWS_AS(inline_private_functions(module), Error);
}

TEST_CASE_METHOD(Parts, "the verifier checks calls, types and what may run where") {
  const auto fault = [](const Module& module) -> std::string {
    try {
      verify(module);
    } catch (const InvalidIr& invalid) {
      return invalid.cause();
    }
    return "none";
  };
  const Function leaf = callee("leaf", store(y, n));
  const Stmt call = invoke("leaf", x, number(0));
  CHECK(fault({{kernel(launch(call)), leaf}}) == "none");
  CHECK_THAT(fault({{kernel(launch(call))}}), HasText("no private function of this name follows its caller: leaf"));
  CHECK_THAT(fault({{kernel({}), callee("leaf", invoke("leaf", y, n))}}), HasText("follows its caller: leaf"));
  CHECK_THAT(fault({{kernel(launch(invoke("leaf", x, number(1LL << 40)))), leaf}}), HasText("do not match"));
  CHECK_THAT(fault({{kernel(launch({Store{x, {number(0)}, constant(1, kFloat32, span)}, span}))}}),
             HasText("wrong type: x"));
  CHECK_THAT(fault({{kernel(call), leaf}}), HasText("this Invoke stands outside a launch"));
  CHECK_THAT(fault({{kernel(launch(call)), callee("leaf", launch(store(y, n)))}}), HasText("a launch stands inside"));
  CHECK_THAT(fault({{kernel(launch({Jump{}, span}))}}), HasText("outside a loop"));
}

TEST_CASE_METHOD(Parts, "a substitution that changes a type carries it through arithmetic, lets and loops") {
  const Expr wide = variable("wide", kInt64, span);
  const Expr twice = variable("twice", kInt32, span);
  const Stmt body = seq({{Let{twice, n * 2}, span}, {For{i, twice, {Store{x, {i + n}, i}, span}}, span}});
  CHECK(Printer().text(Retyper({{n.get(), wide}}).mutate(body)) == R"(let twice: int64 = wide * int64(2)
for i in serial(twice):
  x[i + wide] = int32(i)
)");
  CHECK_THAT(Printer().text(substitute(body, {{n.get(), wide}})), HasText("let twice: int32 = int32(wide) * 2"));
  CHECK_THROWS_WITH(Retyper({{n.get(), wide}}).mutate(Stmt(Foreign{body}, span)),
                    HasText("cannot cross a test.Foreign"));
}

}  // namespace
}  // namespace tw::ir

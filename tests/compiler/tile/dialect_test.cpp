#include "compiler/compile/compile.h"
#include "compiler/ir/retyper.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/index_types.h"
#include "compiler/tile/printer.h"
#include "compiler/tile/simplifier.h"
#include "compiler/tile/ssa.h"
#include "compiler/tile/verifier.h"
#include "tests/support/catch.h"

namespace tw::tile {
namespace {

using ir::Expr;
using ir::Scope;
using ir::Stmt;

static_assert(std::is_base_of_v<ir::Analyzer, Analyzer> && std::is_base_of_v<ir::SsaConverter, SsaConverter> &&
              std::is_base_of_v<ir::Verifier, Verifier> && std::is_base_of_v<ir::Simplifier, Simplifier>);

struct Parts {
  Expr number(int64_t value) const { return ir::index_constant(value, span); }
  Stmt store(const Expr& index) const { return {ir::Store{x, {index}, number(1)}, span}; }
  ir::Launch launch(const Stmt& body) const {
    return {{ir::variable("b", ir::kInt32, span)}, {number(2)}, ir::variable("t", ir::kInt32, span), 32, body};
  }
  ir::Function function(const std::string& name, const Stmt& body) const { return {name, {x}, {}, body, span}; }
  ir::Module kernel(const Stmt& body) const { return {{function("main", {launch(body), span})}}; }

  /// A block whose axis `i` is `value`, and whose buffer `part` stands for four elements of `x` from there.
  Stmt block(const Expr& value) const {
    const Region all = whole(part, span);
    const Stmt body(ir::Store{part, {number(1)}, i}, span);
    return {BlockRealize{{value}, {"b", {{i, 8}}, {{part, {x, {i}, {4}}, {0}}}, {all}, {all}, body}}, span};
  }

  Span span = make_span(std::make_shared<const SourceFile>(SourceFile{"k.py", ""}), 7, 1);
  ir::Buffer x = ir::make_buffer("x", ir::kInt32, {64}, Scope::Global, span);
  ir::Buffer part = ir::make_buffer("part", ir::kInt32, {4}, Scope::Global, span);
  Expr i = ir::variable("i", ir::kInt32, span);
  Expr j = ir::variable("j", ir::kInt32, span);
  Target target = cpu_target(16);
  passes::Context context{target, builtin_intrinsics()};
};

TEST_CASE_METHOD(Parts, "a block's matched buffers are visited before its read and write regions") {
  struct Order : ir::Visitor {
    void visit_buffer(const ir::Buffer& buffer) override { events += "use " + buffer->name + ", "; }
    void define_buffer(const ir::Buffer& buffer) override { events += "bind " + buffer->name + ", "; }
    std::string events;
  } order;
  order.visit(block(number(0)));
  CHECK(order.events == "use x, bind part, use part, use part, use part, ");

  // So a second copy's regions name its own matched buffer.
  const Stmt twice = tile::to_ssa(ir::seq({block(number(0)), block(number(4))}));
  tile::verify(kernel(twice));
  const Block second = statements_of(twice).at(1).as<BlockRealize>()->block;
  CHECK(second.matches[0].buffer != part);
  CHECK(second.reads[0].buffer == second.matches[0].buffer);
  CHECK(second.writes[0].buffer == second.matches[0].buffer);
}

TEST_CASE_METHOD(Parts, "the tile dialect's SSA conversion also renames the axes of layouts") {
  const ir::Buffer tile = ir::make_buffer("tile", ir::kInt32, {4, 4}, Scope::Shared, span);
  const Stmt once = ir::seq({{ir::Allocate{tile}, span}, {SetLayout{tile, row_major_layout(tile)}, span}});
  const std::vector<Stmt> stmts = statements_of(tile::to_ssa(ir::seq({once, once})));
  const SetLayout& second = *stmts.at(3).as<SetLayout>();
  CHECK(second.buffer == stmts[2].as<ir::Allocate>()->buffer);
  CHECK(second.memory->axes != stmts[1].as<SetLayout>()->memory->axes);
  CHECK(is_int(second.memory->offset_of({number(2), number(3)}), 11));
}

TEST_CASE_METHOD(Parts, "the tile dialect's analyzer and simplifier know what the core's cannot") {
  const Stmt never(Parallel{{j}, {8}, guarded(less(number(8), j), store(j))}, span);
  const Stmt no_trips(Pipelined{j, number(0), store(j), 2}, span);
  const Stmt onto_itself(Copy{whole(x, span), whole(x, span)}, span);
  const Stmt shift(Copy{{x, {number(0)}, {4}}, {x, {number(8)}, {4}}}, span);
  for (const Stmt& idle : {never, no_trips, onto_itself}) {
    ir::Analyzer core;
    CHECK(ir::Simplifier(core).mutate(idle));
    CHECK(to_text(passes::simplify(launch(ir::seq({idle, shift})), context).body) == "copy(x[0 :+ 4], x[8 :+ 4])\n");
  }
}

TEST_CASE_METHOD(Parts,
                 "a mixed module gets the common checks on every function, and the execution checks on core ones") {
  const Stmt fill(Fill{whole(x, span), number(0)}, span);
  const auto verify_beside = [&](const Stmt& body) {
    tile::verify({{function("tiles", {launch(fill), span}), function("core", {launch(store(number(0))), span}),
                   function("other", body)}});
  };
  // Common checks.
  CHECK_THROWS_WITH(verify_beside({launch(store(j)), span}), HasText("variable out of scope: j"));
  CHECK_THROWS_WITH(verify_beside({launch(ir::seq({fill, store(j)})), span}), HasText("variable out of scope: j"));
  CHECK_THROWS_WITH(verify_beside({Copy{whole(x, span), {x, {number(0)}, {4}}}, span}), HasText("do not match"));
  CHECK_THROWS_WITH(verify_beside({Parallel{{j}, {8}, fill}, span}), HasText("inside a parallel loop: tile.Fill"));
  // An execution check.
  CHECK_THROWS_WITH(verify_beside(store(number(0))), HasText("this Store stands outside a launch"));
  CHECK_NOTHROW(verify_beside(ir::seq({fill, store(number(0))})));
}

TEST_CASE_METHOD(Parts, "a substitution may change a type only after blocks are lowered") {
  const Expr wide = ir::variable("wide", ir::kInt64, span);
  const ir::Launch before = launch(loop(wide, 8, block(cast(ir::kInt32, wide))));
  CHECK_THROWS_WITH(ir::Retyper({{wide.get(), j}}).mutate(before.body), HasText("cannot cross a tile.BlockRealize"));
  CHECK_THROWS_WITH(normalize_index_types(before), HasText("cannot cross a tile.BlockRealize"));
  CHECK(to_text(normalize_index_types(passes::lower_blocks(before, context))) ==
        "for wide in serial(8):\n  x[wide + 1] = wide\n");
}

TEST_CASE_METHOD(Parts, "indices are narrowed just where int32 holds every value on the way") {
  const Expr wide = ir::variable("wide", ir::kInt64, span);
  const Expr data = cast(ir::kInt64, load(x, {number(0)}, span));
  const auto narrowed = [&](int64_t extent, const Expr& index) {
    return to_text(normalize_index_types(launch(loop(wide, extent, store(index)))));
  };
  CHECK(narrowed(2048, wide * (1 << 20) / 3) == "for wide in serial(2048):\n  x[wide * 1048576 // 3] = 1\n");
  CHECK(narrowed(2049, wide * (1 << 20) / 3) ==
        "for wide in serial(2049):\n  x[int64(wide) * int64(1048576) // int64(3)] = 1\n");
  CHECK_THAT(narrowed(8, data + wide), HasText("x[int64(x[0]) + int64(wide)] = 1"));
  CHECK_THAT(narrowed(int64_t{1} << 32, wide), HasText("serial(int64(4294967296))"));
}

/// Asks for an alignment of the last shared buffer.
ir::Launch align_last(ir::Launch launch, const passes::Context& /*context*/) {
  ir::Buffer last;
  for_each_stmt(launch.body, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<ir::Allocate>()) last = allocate->buffer;
  });
  launch.body = with_alignments(with_alignments(launch.body, {{last, 1024}}), {{last, 256}});
  return launch;
}

TEST_CASE_METHOD(Parts, "memory planning honours the strictest alignment that the collector finds") {
  const ir::Buffer first = ir::make_buffer("first", ir::kInt32, {65}, Scope::Shared, span);
  const ir::Buffer second = ir::make_buffer("second", ir::kInt32, {2, 4}, Scope::Shared, span);
  const Expr value = load(first, {number(0)}, span);
  const ir::Module module = kernel(ir::seq({{ir::Allocate{first}, span},
                                            {ir::Allocate{second}, span},
                                            {ir::Store{second, {number(0), number(0)}, value}, span}}));
  const passes::Pass align{"align", align_last};
  const passes::Pass flatten{"flatten", passes::flatten_buffers};
  const passes::Pass plan{"plan", passes::plan_memory};
  CHECK(alignments_in(run_passes(module, {align}, context).functions[0].body) == Alignments{{second, 1024}});
  CHECK_THAT(to_text(run_passes(module, {plan}, context)), HasText("second: int32[2, 4] at 384"));
  CHECK_THAT(to_text(run_passes(module, {align, plan}, context)),
             HasText("second: int32[2, 4] at 1024") && !HasText("align"));
  CHECK_THAT(to_text(run_passes(module, {align, flatten, plan}, context)), HasText("second: int32[8] at 1024"));
  CHECK_THROWS_WITH(tile::verify(kernel(ir::seq({{ir::Allocate{first}, span}, {AlignStorage{first, 48}, span}}))),
                    HasText("power of two"));
}

}  // namespace
}  // namespace tw::tile

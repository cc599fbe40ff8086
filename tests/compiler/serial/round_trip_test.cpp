#include <cmath>
#include <limits>
#include <set>

#include "compiler/compile/compile.h"
#include "compiler/cpu/backend.h"
#include "compiler/cuda/backend.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/traverse.h"
#include "compiler/serial/ir_file.h"
#include "compiler/serial/schema.h"
#include "runner/reference/interpreter.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tensor_values.h"

namespace tw::serial {
namespace {

ir::Module read_back(const std::string& text) {
  return read_ir(std::make_shared<const SourceFile>(SourceFile{"k.json", text})).module;
}

/// The place and the calls of every statement and expression.
std::string spans_in(const ir::Module& module) {
  std::string text;
  const auto add = [&](const Span& span) { text += stack_text(span) + ":" + std::to_string(span->column); };
  for (const ir::Function& function : module.functions) {
    for_each_stmt(function.body, [&](const ir::Stmt& stmt) { add(stmt.span()); });
    for_each_expr(function.body, [&](const ir::Expr& expr) { add(expr->span); });
  }
  return text;
}

/// Lowers with the IR written and read back before each pass, and returns the generated code.
std::string source_through_files(ir::Module module, const Target& target) {
  const passes::Context context{target, builtin_intrinsics()};
  for (const passes::Pass& pass : target.is_cuda() ? cuda::pass_list() : cpu::pass_list()) {
    const ir::Module lowered = run_passes(module, {pass}, context);
    INFO("after " << pass.name);
    module = read_back(write_ir({lowered}));
    REQUIRE(to_text(module) == to_text(lowered));
  }
  return (target.is_cuda() ? cuda::print : cpu::print)(module, false).source;
}

TEST_CASE("the IR after every pass reads back equal, and lowers on to the same code") {
  const std::string folder = "tests/compiler/lowering/";
  const language::Arguments problem = {{"M", {int64_t{512}}}, {"N", {int64_t{512}}}, {"K", {int64_t{256}}}};
  const std::vector<std::pair<std::string, language::Arguments>> kernels = {
      {"search-spaces/gemm.py", problem},
      {"tests/compiler/serial/sample.py", {}},
      {folder + "programs.py:bias_and_activation", {}},
      {folder + "programs.py:counted_at_run_time", {}},
      {folder + "programs.py:integer_arithmetic", {}},
      {folder + "programs.py:narrow_arithmetic", {}},
      {folder + "programs.py:loops_of_every_kind", {}},
      {folder + "programs.py:two_launches_and_awkward_names", {}},
      {folder + "plain_programs.py:shifted_by_calls", {}}};
  for (const auto& [reference, arguments] : kernels) {
    for (const Target& target : {cpu_target(16), cuda_target(80), cuda_target(90)}) {
      INFO(reference << " for " << target.name);
      const CompiledKernel direct = compile(language::Kernel(reference), arguments, {target});
      CHECK(source_through_files(direct.traced.module, target) == direct.source);
    }
  }
}

TEST_CASE("every test program is a kernel again as a file, with its spans, and is written the same way twice") {
  const test::ScratchFolder folder;
  int count = 0;
  for (const std::string path : {"tests/compiler/lowering/programs.py", "tests/compiler/lowering/plain_programs.py"}) {
    const auto file = read_source_file(path);
    for (int number = 2; number < std::ranges::count(file->text, '\n'); ++number) {
      const std::string_view line = file->line(number);
      const std::string_view above = file->line(number - 1);
      if (!line.starts_with("def ") || (above != "@T.prim_func" && !above.starts_with("@tilelang.jit"))) continue;
      const std::string name(line.substr(4, line.find('(') - 4));
      CAPTURE(name, ++count);
      const ir::Module traced =
          language::Kernel(std::filesystem::absolute(path).string() + ":" += name).trace({}, cpu_target(16)).module;
      const std::string text = write_ir({traced});
      const ir::Module stored = language::Kernel(folder.write("k.json", text)).trace({}, cpu_target(16)).module;
      CHECK(to_text(stored) == to_text(traced));
      CHECK(spans_in(stored) == spans_in(traced));
      CHECK(write_ir({stored}) == text);
    }
  }
  CHECK(count >= 20);
}

TEST_CASE("floats that JSON lacks, prints and annotations read back") {
  const Span span = make_span(std::make_shared<const SourceFile>(SourceFile{"é \"\\.py", "\t\n"}), 1, 1);
  const ir::Buffer tile = ir::make_buffer("tile", ir::kFloat64, {2}, ir::Scope::Shared, span);
  ir::Print print{.texts = {"%s\n\""}, .thread = 32};
  for (const double value : {-0.0, 0.1, 5e-324, HUGE_VAL, -HUGE_VAL, std::nan(""), -std::nan("")}) {
    print.values.push_back(float_constant(value, ir::kFloat64, span));
    print.texts.emplace_back(" ");
  }
  const ir::Stmt body = ir::seq({{ir::Allocate{tile}, span}, {tile::AlignStorage{tile, 512}, span}, {print, span}});
  const ir::Module module{{{"f", {}, {}, body, span}}};
  const ir::Module read = read_back(write_ir({module}));
  CHECK(to_text(read) == to_text(module));
  CHECK(read.functions[0].span->file->path == span->file->path);
  const ir::Print again = *statements_of(read.functions[0].body).at(2).as<ir::Print>();
  CHECK(again.texts == print.texts);
  CHECK(again.thread == 32);
  for (size_t n = 0; n < print.values.size(); ++n) CHECK(equal(again.values.at(n), print.values[n]));
}

TEST_CASE("a shared expression and a file's text are stored once") {
  const Span span = make_span(std::make_shared<const SourceFile>(SourceFile{"k.py", std::string(10000, 'x')}), 1, 1);
  const ir::Expr n = ir::variable("n", ir::kInt32, span);
  ir::Expr value = n;
  for (int level = 0; level < 60; ++level) value = value + value;
  const ir::Module module{{{"f", {}, {}, {ir::Evaluate{value}, span}, span, true, {n}}}};
  const std::string text = write_ir({module});
  CHECK(text.size() < 10000 + 60 * 100);
  CHECK_THROWS_WITH(read_back(text), HasText("with its shared nodes written out"));
}

TEST_CASE("the node names are the released ones") {
  std::string names;
  any_statement_kind([&](const auto& node) { return (names += node.kind).append(" ").empty(); });
  CHECK_THAT(names, HasText("Seq Let Allocate Store Evaluate If For While Jump Marked Launch Invoke Trap Print ") &&
                        HasText("tile.BlockRealize tile.Copy tile.Fill tile.Gemm tile.Parallel tile.Pipelined "
                                "tile.Prefetch tile.SetLayout tile.AlignStorage "));
  const std::string manual = read_source_file("docs/ir.md")->text;
  any_statement_kind([&](const auto& node) {
    CHECK_THAT(manual, HasText("`" + std::string(node.kind) + "`"));
    return false;
  });
}

TEST_CASE("the manual's example is a kernel") {
  const std::string manual = read_source_file("docs/ir.md")->text;
  const size_t start = manual.find(R"({"format")");
  const test::ScratchFolder folder;
  const language::Kernel kernel(folder.write("k.json", manual.substr(start, manual.find("```", start) - start)));
  const tensors::Tensor x = test::tensor_of("int32", {4});
  reference::Interpreter(compile(kernel, {}, {cuda_target(80)}).traced.module.functions[0], {x.view()}).run();
  CHECK(test::numbers_in(x.view()) == test::Numbers{0, 1, 2, 3});
}

TEST_CASE("a file of version 1 opens, and computes what its kernel does") {
  const language::TracedKernel traced =
      language::Kernel("tests/compiler/serial/version_1.json").trace({}, cpu_target(16));
  CHECK(traced.pass_configs == language::Arguments{{"tl.enable_fast_math", {true}}});
  test::Numbers a(32);
  for (int n = 0; n < 32; ++n) a[n] = n % 5 - 2;
  test::Numbers expected(16);
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      for (int k = 0; k < 8; ++k) expected[i * 4 + j] += a[i * 8 + k] * a[j * 8 + k];
      expected[i * 4 + j] += j < i ? j : 0;
    }
  }
  const tensors::Tensor input = test::tensor_of("float16", {4, 8}, a);
  const tensors::Tensor output = test::tensor_of("float32", {4, 4});
  reference::Interpreter(whole_program(traced.module), {input.view(), output.view()}).run();
  CHECK(test::numbers_in(output.view()) == expected);
}

}  // namespace
}  // namespace tw::serial

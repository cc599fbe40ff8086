#include <fmt/core.h>

#include <set>
#include <thread>

#include "compiler/compile/inspection.h"
#include "compiler/emit/line_directives.h"
#include "compiler/ir/relocate.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/printer.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

const std::string kGemm = "search-spaces/gemm.py";
const std::string kTwoLaunches = "tests/compiler/lowering/programs.py:two_launches_and_awkward_names";

struct Inspected {
  ScratchFolder folder;

  CompiledKernel gemm(python::Literal::Dict configs, const CompileOptions& options) const {
    language::Arguments all = arguments("M=200 N=128 K=96 compiler.unroll=2");
    configs.push_back({"tl.dump_ir_path", {folder.path().string()}});
    all["pass_configs"] = {std::move(configs)};
    return compile(language::Kernel(kGemm), all, options);
  }

  std::set<std::string> files() const { return file_names(folder.path()); }
};

struct Recorder : passes::Instrument {
  void before_passes(const ir::Module& module) override { after_pass("input", module); }
  void after_pass(std::string_view name, const ir::Module& module) override {
    steps.emplace_back(name, to_text(module));
  }
  std::vector<std::pair<std::string, std::string>> steps;
};

TEST_CASE_METHOD(Inspected, "a dump has the IR before the first pass and after each, and replaces an earlier one") {
  CHECK(gemm({}, {cpu_target(16)}).findings.folder.empty());
  CHECK(gemm({{"tl.enable_dump_ir", {true}}}, {.target = cpu_target(16), .plain = true}).findings.folder.empty());
  CHECK(files().empty());

  folder.write("01_notes.txt", "mine");
  for (const Target& target : {cuda_target(80), cpu_target(16)}) {
    Recorder recorder;
    const CompiledKernel compiled =
        gemm({{"tl.enable_dump_ir", {true}}}, {.target = target, .instruments = {&recorder}});
    std::set<std::string> expected = {"01_notes.txt"};
    for (size_t n = 0; n < recorder.steps.size(); ++n) {
      const std::string name = fmt::format("{:02}_{}.ir", n, recorder.steps[n].first);
      CHECK(file_text(folder.path() / name) == recorder.steps[n].second);
      expected.insert(name);
    }
    CHECK(files() == expected);
    CHECK(file_text(folder.path() / "00_input.ir") == to_text(compiled.traced.module));
    CHECK(file_text(folder.path() / *expected.rbegin()) == to_text(compiled.core));
    CHECK(compiled.source == gemm({}, {target}).source);
  }
}

TEST_CASE_METHOD(Inspected, "a config that a pass refuses leaves the dump up to that pass") {
  Target small = cuda_target(80);
  small.max_shared_bytes = 1024;
  CHECK_THROWS_AS(gemm({{"tl.enable_dump_ir", {true}}}, {small}), Unfit);
  CHECK(files().contains("00_input.ir"));
  CHECK(std::ranges::none_of(files(), [](const std::string& name) { return name.ends_with("plan_memory.ir"); }));
}

TEST_CASE_METHOD(Inspected, "each pass is timed, without the instruments' own work") {
  using namespace std::chrono_literals;
  const std::vector<passes::Pass> list = {{"slow",
                                           [](ir::Launch launch, const passes::Context& /*context*/) {
                                             std::this_thread::sleep_for(20ms);
                                             return launch;
                                           }},
                                          {"idle", [](ir::Launch launch, const passes::Context&) { return launch; }}};
  struct : passes::Instrument {
    void after_pass(std::string_view /*name*/, const ir::Module& /*module*/) override {
      std::this_thread::sleep_for(400ms);
    }
  } dawdler;
  const Target target = cpu_target(16);
  Recorder recorder;
  const CompiledKernel compiled = gemm({{"tw.time_passes", {true}}}, {.target = target, .instruments = {&recorder}});
  REQUIRE(compiled.findings.pass_times.size() + 1 == recorder.steps.size());
  CHECK(compiled.findings.pass_times.back().name == recorder.steps.back().first);

  passes::TimePasses timer;
  run_passes(compiled.traced.module, list, {target, builtin_intrinsics()}, {&timer, &dawdler});
  CHECK(timer.times().at(0).seconds >= 0.02);
  CHECK(timer.times().at(1).seconds < 0.4);
}

TEST_CASE("verifying names the pass that broke the IR") {
  const Target target = cpu_target(16);
  const passes::Pass repeat = {"repeat", [](ir::Launch launch, const passes::Context& /*context*/) {
                                 launch.body = ir::seq({launch.body, launch.body});
                                 return launch;
                               }};
  passes::VerifyIr verifier;
  const ir::Module module = trace(language::Kernel(kGemm), arguments("M=8 N=8 K=8"), target).module;
  CHECK_THROWS_WITH(passes::run_passes(module, {repeat}, {target, builtin_intrinsics()}, {&verifier}),
                    HasText("after repeat: ") && HasText("bound twice"));
}

TEST_CASE("verifying is on in every test, and elsewhere where it is asked for") {
  const auto count = [](const python::Arguments& configs) { return Inspection(configs).instruments({}).size(); };
  CHECK(count({}) == 1);
  unsetenv("TILEWRIGHT_VERIFY_PASSES");
  CHECK(count({}) == 0);
  CHECK(count({{"tw.verify_passes", {true}}}) == 1);
  setenv("TILEWRIGHT_VERIFY_PASSES", "1", 1);
}

TEST_CASE_METHOD(Inspected, "debug info adds line directives to the code, and changes nothing else") {
  const Target target = GENERATE(cpu_target(16), cuda_target(80), cuda_target(90));
  const std::string plain = gemm({}, {target}).source;
  CHECK_THAT(plain, !HasText("#line"));
  for (const auto& [lines, file] :
       {std::pair("source", std::filesystem::absolute(kGemm)), {"ir", folder.path() / "lowered.ir"}}) {
    const std::string source = gemm({{"tw.debug_info", {std::string(lines)}}}, {target}).source;
    CHECK_THAT(source, HasText(" \"" + file.string() + "\"\n"));
    CHECK(emit::without_line_directives(source) == plain);
  }
}

/// Checks each node against the text of the line that its span names.
class LineChecker : public ir::Visitor {
 public:
  explicit LineChecker(const ir::Module& module, const std::string& path) : path_(path) {
    for (const ir::Function& function : module.functions) {
      name_ = function.name;
      CHECK(line_at(function.span).find("def " + function.name + "(") != std::string::npos);
      for (const ir::Buffer& param : function.params) CHECK(param->span == function.span);
      LineChecker::visit(function.body);
    }
  }

  void visit(const ir::Stmt& stmt) override {
    if (stmt && !stmt.as<ir::Seq>()) {
      // Alone, a statement's names lack the numbers that tell them apart.
      const std::string own = tile::to_text(stmt);
      CHECK(letters(line_at(stmt.span())) == letters(own.substr(0, own.find('\n'))));
      CHECK(stmt.span()->line > line_);
      line_ = stmt.span()->line;
    }
    Visitor::visit(stmt);
  }

  void visit(const ir::Expr& expr) override {
    const bool is_right =
        expr->op == ir::Op::Var ? line_at(expr->span).find(expr->name) != std::string::npos : expr->span->line == line_;
    if (!is_right || expr->span->file->path != path_) FAIL("an expression of line " << line_ << " has another span");
    Visitor::visit(expr);
  }

 private:
  std::string line_at(const Span& span) const {
    if (span->file->path != path_ || span->function != name_) FAIL("a span in " << span->file->path);
    return std::string(span->file->line(span->line));
  }

  static std::string letters(std::string text) {
    std::erase_if(text, [](char letter) { return letter == ' ' || letter == '_' || (letter >= '0' && letter <= '9'); });
    return text;
  }

  std::string path_;
  std::string name_;
  int line_ = 0;
};

TEST_CASE_METHOD(Inspected, "IR debug info puts every statement and expression at its line of the lowered IR's file") {
  const Target target = GENERATE(cpu_target(16), cuda_target(80), cuda_target(90));
  const ir::Module core = gemm({{"tw.debug_info", {std::string("ir")}}}, {target}).core;
  const std::filesystem::path file = folder.path() / "lowered.ir";
  CHECK(file_text(file) == to_text(gemm({}, {target}).core));
  CHECK(file_text(file) == core.functions[0].span->file->text);
  LineChecker(core, file);
}

TEST_CASE("each function of a module gets its own lines, in either dialect") {
  const CompiledKernel gemm = compile_verified(kGemm, "M=64 N=64 K=64", {cpu_target(16)});
  ir::Module module = compile_verified(kTwoLaunches, "", {cuda_target(80)}).core;
  for (const ir::Module* other : {&gemm.traced.module, &gemm.core, &gemm.core}) {
    module.functions.push_back(other->functions[0]);
    module.functions.back().name += std::to_string(module.functions.size());
  }
  const ir::Module moved = relocate(module, tile::to_listing(module), "several.ir");
  CHECK(to_text(moved) == to_text(module));
  passes::VerifyIr().before_passes(moved);
  LineChecker(moved, "several.ir");
}

}  // namespace
}  // namespace tw::test

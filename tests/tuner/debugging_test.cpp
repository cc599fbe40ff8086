#include <set>

#include "results/database.h"
#include "tests/support/files.h"
#include "tests/support/probed_kernels.h"
#include "tests/tuner/program.h"

namespace tw::tuner {
namespace {

using Names = std::set<std::string>;

constexpr const char* kScale = "scale.py:scale --set n=40 ";
constexpr const char* kDump = " --pass-config tl.enable_dump_ir=True";

/// Its assert fails for a block over 16, the default among them.
constexpr const char* kPicky = R"(import tilelang.language as T
@T.macro
def check(i, spare):
    T.device_assert(i < 16, f"lane {spare} is too far")
def picky(block=32, spare=0):
    @T.prim_func
    def main(X: T.Tensor((64,), "float32"), Y: T.Tensor((64,), "float32")):
        with T.Kernel(64 // block) as b:
            for i in T.Parallel(block):
                check(i, spare)
                Y[b * block + i] = X[b * block + i] * 2
    return main
)";

struct Debugging : Program {
  Names names_in(const std::string& subfolder) const { return test::file_names(folder.path() / subfolder); }

  std::string text(const std::string& name) const { return file_text(folder.path() / name); }

  /// The first column of a query's rows.
  std::vector<std::string> stored(const char* query) const {
    const results::Database database(folder.path() / "tilewright.db", false);
    std::vector<std::string> column;
    for (results::Statement rows(database, query); rows.step();) column.push_back(rows.text(0));
    return column;
  }

  /// The number of the first line of a file that holds `part`.
  int line_with(const std::string& name, const std::string& part) const {
    const std::string all = text(name);
    REQUIRE(all.find(part) != std::string::npos);
    return 1 + static_cast<int>(std::count(all.begin(), all.begin() + all.find(part), '\n'));
  }

  std::string in_gdb(const std::string& place, const std::string& arguments) const {
    const Finished run = shell(fmt::format(
        "gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set breakpoint pending on' -ex 'break {}' -ex run -ex "
        "backtrace --args \"$TUNE\" {} --device cpu --threads 1",
        place, arguments));
    return run.out + run.err;
  }
};

TEST_CASE_METHOD(Debugging, "compile and exec dump the IR into ./dump_ir, on every device") {
  save("x.npy", {40});
  const auto [command, pass] = GENERATE(table<std::string, std::string>({
      {"compile --target cpu", "_lower_parallel_loops.ir"},
      {"compile --target sm_80", "_place_barriers.ir"},
      {"compile --target cpu --emit tile", "00_input.ir"},
      {"exec --input X=x.npy --device cpu", "_lower_parallel_loops.ir"},
      {"exec --input X=x.npy --device reference", "00_input.ir"},
  }));
  CAPTURE(command);
  CHECK_THAT(tune(command + " " + kScale + kDump).err, HasText("the IR is in ./dump_ir"));
  CHECK(text("dump_ir/00_input.ir") == tune(fmt::format("compile {} --target cpu --emit tile", kScale)).out);
  CHECK(std::ranges::any_of(names_in("dump_ir"), [&pass = pass](const auto& name) { return name.ends_with(pass); }));
}

TEST_CASE_METHOD(Debugging, "A dump may be asked for by the kernel, the job or a flag, and the last of them wins") {
  folder.write("own.py", kernel_text("scale.py", "out_idx=[-1]",
                                     "out_idx=[-1], pass_configs={tilelang.PassConfigKey.TL_ENABLE_DUMP_IR: True, "
                                     "tilelang.PassConfigKey.TL_DUMP_IR_DIR: 'by kernel'}"));
  tune("compile own.py:scale --set n=8 --target cpu --pass-config tl.enable_dump_ir=false");
  CHECK_FALSE(exists("by kernel"));
  tune("compile own.py:scale --set n=8 --target cpu");
  CHECK(exists("by kernel/00_input.ir"));

  std::filesystem::create_directory(folder.path() / "jobs");
  folder.write("jobs/job.json", R"({"kernel": "../scale.py:scale", "problems": [{"n": 8}],
    "pass_configs": {"tl.enable_dump_ir": true, "tl.dump_ir_path": "by job"}})");
  tune("check jobs/job.json --device reference --pass-config tl.dump_ir_path=by/flag");
  CHECK(names_in("by/flag").size() == 1);
  CHECK_FALSE(exists("jobs/by job"));
  tune("check jobs/job.json --device reference");
  CHECK(names_in("jobs/by job").size() == 1);
}

TEST_CASE_METHOD(Debugging, "Parallel candidates get a folder each, though the store holds all their trials") {
  const std::string search =
      std::string(kScale) + "--space block=4,8,10 --space spare=0,1 --device cpu --jobs 4 --json";
  tune(search);
  CHECK_FALSE(exists("dump_ir"));
  CHECK(tune(search + kDump + " --debug ir").result()["reused"] == 6);

  const Names folders = names_in("dump_ir");
  REQUIRE(folders.size() == 6);
  for (const std::string& name : folders) {
    CAPTURE(name);
    const int block = std::stoi(name.substr(std::string("scale-block=").size()));
    CHECK_THAT(text("dump_ir/" + name + "/00_input.ir"), HasText(fmt::format("parallel({})", block)));
    CHECK_THAT(text("dump_ir/" + name + "/lowered.ir"), HasText(fmt::format("grid({})", 40 / block)));
    CHECK(names_in("dump_ir/" + name) == names_in("dump_ir/" + *folders.begin()));
  }
  CHECK(stored("SELECT arguments FROM problems") == std::vector<std::string>{R"({"n":40})"});
  CHECK(stored("SELECT config FROM trials").size() == 6);

  tune(
      "check scale.py:scale --set n=41 --space block=4 --space spare=0,1 --strategy random --budget 1 --device "
      "reference" +
      std::string(kDump));
  CHECK(names_in("dump_ir").size() == 7);
  tune(fmt::format("best {} --device cpu {} --pass-config tl.dump_ir_path=looked", kScale, kDump));
  CHECK_FALSE(exists("looked"));
}

TEST_CASE_METHOD(Debugging, "best serves a problem that a store named with its dump's pass configs") {
  const Json winner = tune(std::string(kScale) + "--device cpu --json").result()["best"];
  results::Database(folder.path() / "tilewright.db", true).execute(R"(
    UPDATE problems SET arguments = '{"n":40,"pass_configs":{"tl.enable_dump_ir":true}}';
    UPDATE trials SET code = 'of an earlier compiler')");
  for (const char* flag : {"", kDump}) {
    CHECK(tune(fmt::format("best {} --device cpu --json {}", kScale, flag)).json()["time_us"] == winner["time_us"]);
  }
}

TEST_CASE_METHOD(Debugging, "A bad pass config, or a dump that cannot be written, is bad input") {
  folder.write("key.json", "{\"kernel\": \"scale.py:scale\",\n\"pass_configs\": {\"tl.dump_ir_pth\": \"x\"}}");
  folder.write("type.json", "{\"kernel\": \"scale.py:scale\",\n\"pass_configs\": {\"tl.enable_dump_ir\": 1}}");
  const std::string scale = std::string(kScale) + "--device cpu ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"key.json", "key.json:2:18: error: unknown pass config 'tl.dump_ir_pth'"},
      {"key.json", "did you mean 'tl.dump_ir_path'?"},
      {"type.json", "type.json:2:39: error: the pass config 'tl.enable_dump_ir' takes a bool, not 1"},
      {scale + "--pass-config enable_dump_ir=True", "did you mean 'tl.enable_dump_ir'?"},
      {"exec " + scale + "--pass-config x=1", "the pass configs are tl.enable_dump_ir, "},
      {"compile " + scale + "--pass-config tl.enable_fast_math=yes", "takes a bool, not 'yes'"},
      {"compile " + scale + "--set \"pass_configs={'tl.x': 1}\"", "unknown pass config 'tl.x'"},
      {"check " + scale + "--space \"pass_configs={},{'tl.x': 1}\"", "unknown pass config 'tl.x'"},
      {"compile " + scale + "--debug asm", "--debug takes source or ir"},
      {"compile " + scale + "--pass-config tw.debug_info=asm", "takes one of 'none', 'source', 'ir'"},
      {scale + kDump + " --pass-config tl.dump_ir_path=key.json", "cannot write key.json/scale-"}};
  for (const auto& [arguments, message] : cases) CHECK_THAT(tune(arguments, 2).err, HasText(message));
  CHECK(stored("SELECT config FROM trials").empty());
  tune("compile " + scale + "--pass-config tl.enable_fast_math=True");
}

TEST_CASE_METHOD(Debugging, "Warnings come once for a place, and the passes' times once for a problem") {
  const std::string asks = " --pass-config tl.disable_out_of_bound_warning=False --pass-config tw.time_passes=True";
  const std::string err = tune(fmt::format("check {} --space block=8,16,32 --device cpu {}", kScale, asks)).err;
  CHECK_THAT(err, HasText("scale.py:20:") && HasText("may reach 47, with block=16") && !HasText("with block=32") &&
                      HasText("over 3 configs") && HasText("vectorize_loops"));
  CHECK_THAT(tune(fmt::format("compile {} --target sm_80 {}", kScale, asks)).err,
             HasText("warning: this read of 'X'") && HasText("place_barriers"));
  CHECK_THAT(tune(fmt::format("check {} --device reference {}", kScale, asks)).err, HasText("this write of 'Y'"));
}

TEST_CASE_METHOD(Debugging, "exec prints a failed assert and exits 1, and T.print leaves its JSON whole") {
  const std::string device = GENERATE("cpu", "reference");
  save("x.npy", {64});
  folder.write("picky.py", kPicky);
  const std::string report =
      "Device assert failed: lane 0 is too far\n  at picky.py:10 in main\n  at picky.py:4 in check";
  const std::string flags = " --input X=x.npy --output Y=y.npy --json --device " + device;
  const Finished failed = tune("exec picky.py:picky" + flags, 1);
  CHECK(failed.err == report + "\n");
  CHECK(failed.json()["error"] == report);
  CHECK_FALSE(exists("y.npy"));

  folder.write("loud.py",
               kernel_text("scale.py", "            for i", "            T.print(X[b], 'x')\n            for i"));
  const Finished loud = tune("exec loud.py:scale --set n=64 --set block=64" + flags);
  CHECK(loud.err == "block (0) thread 0: x: -3\n");
  CHECK(loud.json().contains("outputs"));
}

TEST_CASE_METHOD(Debugging,
                 "A trial stores its assert's message, which follows the file, while other trials are reused") {
  const std::string flags = ":picky --space block=32,8 --space spare=0,1 --device cpu --json";
  const auto messages = [&] {
    return stored(
        "SELECT message FROM trials JOIN outcomes ON outcomes.id = outcome WHERE reason LIKE 'device assert %' "
        "ORDER BY config");
  };
  const auto reports = [](const std::string& file, int shift) {
    const std::string stack = fmt::format("\n  at {0}:{1} in main\n  at {0}:{2} in check", file, 10 + shift, 4 + shift);
    return std::vector{"Device assert failed: lane 0 is too far" + stack,
                       "Device assert failed: lane 1 is too far" + stack};
  };
  folder.write("picky.py", kPicky);
  const Json first = tune("picky.py" + flags).result();
  CHECK(first["counts"]["crashed"] == 2);
  CHECK(first["best"]["config"]["block"] == 8);
  CHECK_THAT(first["warnings"].get<std::string>(), HasText("past a failed device assert: lane 0 is too far"));
  CHECK(messages() == reports("picky.py", 0));

  folder.write("moved.py", std::string("# A comment.\n") + kPicky);
  CHECK(tune("moved.py" + flags + " --debug source").result()["reused"] == 2);
  CHECK(messages() == reports("moved.py", 1));
}

TEST_CASE_METHOD(Debugging, "Where the answer cannot be made past a failed assert, it comes from the next config") {
  folder.write("far.py", R"(import tilelang.language as T
def far(n=4):
    @T.prim_func
    def main(Y: T.Tensor((8,), "float32")):
        with T.Kernel(8) as b:
            tile = T.alloc_shared((n,), "float32")
            T.fill(tile, 1)
            T.device_assert(b < n, "outside")
            Y[b] = tile[b]
    return main
)");
  const std::string report = "Device assert failed: outside\n  at far.py:8 in main";
  for (const int reused : {0, 1}) {
    const Json result = tune("far.py --space n=4,6,8 --device cpu --json").result();
    CHECK(result["best"]["config"]["n"] == 8);
    CHECK(result["reused"] == reused);
    CHECK(stored("SELECT message FROM trials JOIN outcomes ON outcomes.id = outcome ORDER BY config") ==
          std::vector<std::string>{report, report, ""});
  }
  CHECK(tune("best far.py --device cpu --json").json()["config"]["n"] == 8);

  const Json hopeless = tune("far.py --space n=4,5 --device cpu --json", 1).result();
  CHECK(hopeless["counts"]["crashed"] == 2);
  CHECK(hopeless["failures"][0]["message"] == report);
}

TEST_CASE_METHOD(Debugging, "Under --debug ir, the interpreter's errors name the lines of the IR's file") {
  folder.write("far.py", R"(import tilelang.language as T
@T.prim_func
def far(Y: T.Tensor((8,), "float32")):
    with T.Kernel(8) as b:
        tile = T.alloc_shared((4,), "float32")
        Y[b] = tile[b]
)");
  CHECK_THAT(tune("exec far.py --device reference --debug source", 1).err, HasText("far.py:6:"));
  const std::string err = tune("exec far.py --device reference --debug ir", 1).err;
  CHECK_THAT(err, HasText(fmt::format("lowered.ir:{}:", line_with("dump_ir/lowered.ir", "Y[b] = tile[b]"))));
}

TEST_CASE_METHOD(Debugging, "The kernel of docs/debugging.md has the bug that the page finds") {
  const std::string page = file_text("docs/debugging.md");
  const size_t start = page.find("import tilelang");
  folder.write("nearest.py", page.substr(start, page.find("```", start) - start));
  const Finished run = tune(
      "check nearest.py --set N=100 --space width=20,25,32,50 --device cpu --pass-config "
      "tl.disable_out_of_bound_warning=False",
      1);
  const size_t warning = run.err.find("nearest.py:19:");
  REQUIRE(warning != std::string::npos);
  CHECK_THAT(page, HasText(run.err.substr(warning, run.err.find("making") - warning)) &&
                       HasText(run.out.substr(run.out.find("Trials:"))));
}

TEST_CASE_METHOD(Debugging, "gdb stops on a line of the kernel's file") {
  save("x.npy", {40});
  const std::string command = GENERATE("exec --input X=x.npy", "check");
  CHECK_THAT(in_gdb("scale.py:20", command + " " + kScale + "--debug source"),
             HasText("Breakpoint 1") && HasText("scale_kernel (") && HasText("scale.py:20\n") &&
                 HasText("Y[b * block + i] = X[b * block + i] * GAIN"));
}

TEST_CASE_METHOD(Debugging, "gdb stops on a line of the lowered IR's file") {
  save("x.npy", {40});
  tune(fmt::format("compile {} --target cpu --debug ir", kScale));
  const std::string place = fmt::format("lowered.ir:{}", line_with("dump_ir/lowered.ir", " Y["));
  CHECK_THAT(in_gdb(place, fmt::format("exec --input X=x.npy {} --debug ir", kScale)),
             HasText("Breakpoint 1") && HasText("scale_kernel (") && HasText(place + "\n") && HasText(" Y["));
}

TEST_CASE_METHOD(Debugging, "A binary's line table names the kernel's file or the IR's, and only under --debug") {
  const std::string target = GENERATE("cpu", "sm_90a");
  if (target != "cpu" && !TILEWRIGHT_CUDA) return;
  const auto table = [&](const std::string& flag) {
    tune(fmt::format("compile {} --target {} --emit binary -o binary {}", kScale, target, flag));
    return shell("readelf --debug-dump=decodedline binary | tr -s ' '").out;
  };
  CHECK_THAT(table(""), !HasText("scale.py"));
  CHECK_THAT(table("--debug source"), HasText("\nscale.py 20 0x"));
  const std::string of_ir = table("--debug ir");
  CHECK_THAT(of_ir, HasText(fmt::format("\nlowered.ir {} 0x", line_with("dump_ir/lowered.ir", " Y["))) &&
                        !HasText("scale.py"));
}

TEST_CASE_METHOD(Debugging, "Debug info follows macros into files with awkward paths") {
  const test::ProbedKernels kernels;
  std::filesystem::rename(kernels.root, folder.path() / std::filesystem::path(kernels.root).filename());
  const auto strings_for = [&](const std::string& target) {
    REQUIRE(shell("set -- it*; \"$TUNE\" compile \"$1/main.py:guarded\" --set limit=9 --debug source --emit binary "
                  "-o binary --target " +
                  target)
                .status == 0);
    return text("binary");
  };
  CHECK(strings_for("cpu").find(std::filesystem::path(kernels.root).filename().string() + "/right") !=
        std::string::npos);
  if (TILEWRIGHT_CUDA) CHECK(strings_for("sm_80").find("checks.py") != std::string::npos);
}

/// The two statements stand on lines 4 and 13.
std::string with_private_functions(const std::string& in_put, const std::string& in_fill = "pass") {
  return fmt::format(R"(import tilelang.language as T
@T.prim_func(private=True)
def put(X: T.Tensor((64,), "float32"), i: T.int32):
    {}
    X[i] = 1.0
@T.macro
def twice(Y, b):
    put(Y, b)
    put(Y, b + 63)
@T.prim_func(private=True)
def fill(Y: T.Tensor((64,), "float32")):
    with T.Kernel(2) as b:
        {}
        T.clear(Y[b * 32:b * 32 + 32])
        twice(Y, b)
@T.prim_func
def main(Y: T.Tensor((64,), "float32")):
    fill(Y)
)",
                     in_put, in_fill);
}

TEST_CASE_METHOD(Debugging, "Stacks run through private functions, and name the call at fault") {
  const std::string outer = "\n  at k.py:18 in main\n  at k.py:15 in fill\n  at k.py:";
  save("y.npy", {64});
  folder.write("k.py", with_private_functions("T.device_assert(i < 64, 'past the end')"));
  for (const std::string flags : {"cpu", "reference", "reference --debug ir"}) {
    CHECK_THAT(tune("exec k.py --input Y=y.npy --device " + flags, 1).err,
               HasText("past the end" + outer + "9 in twice\n  at k.py:4 in put\n"));
  }
  folder.write("k.py", with_private_functions("T.nothing(i)"));
  CHECK_THAT(tune("compile k.py --target cpu", 2).err, HasText(outer + "8 in twice\n  at k.py:4 in put\n"));
  folder.write("k.py", with_private_functions("l = T.alloc_local(9999, 'int32'); l[i] = 0"));
  CHECK_THAT(tune("compile k.py --target sm_80", 2).err, HasText(outer + "8 in twice\n  at k.py:4 in put\n"));
  folder.write("k.py", with_private_functions("pass", "T.print(T.alloc_shared((1,), 'int32'), warp_id=9)"));
  CHECK_THAT(tune("compile k.py --target sm_80", 2).err, HasText("\n  at k.py:18 in main\n  at k.py:13 in fill\n"));
}

TEST_CASE_METHOD(Debugging, "--debug ir names the lines of each function of a module") {
  save("y.npy", {64});
  folder.write("k.py", with_private_functions("l = T.alloc_local((64,), 'int32'); l[i] = 0"));
  const std::string err = tune("exec k.py --input Y=y.npy --device reference --debug ir", 1).err;
  for (const auto& [part, function] : {std::pair("invoke fill(", "main"), {"l[i] = 0", "put"}}) {
    CHECK_THAT(err, HasText(fmt::format("lowered.ir:{} in {}\n", line_with("dump_ir/lowered.ir", part), function)));
  }
  const std::string source = tune("compile k.py --target cpu --debug ir").out;
  CHECK_THAT(source,
             HasText(fmt::format("#line {}\n", line_with("dump_ir/lowered.ir", "= float32(1)"))) && !HasText("k.py"));
}

TEST_CASE_METHOD(Debugging, "A config that a pass refuses still gets its warnings, its times and its dump's folder") {
  folder.write("long.py", R"(import tilelang.language as T
def long(n):
    @T.prim_func
    def main(Y: T.Tensor((8,), "float32")):
        with T.Kernel(1):
            tile = T.alloc_shared((n,), "float32")
            T.copy(Y[0], tile)
            for i in T.unroll(min(n, 4000), explicit=n == 4000):
                Y[i % 8] = tile[i]
                Y[i % 8] += 1
    return main
)");
  const std::string asks =
      std::string(kDump) + " --pass-config tl.disable_out_of_bound_warning=False --pass-config tw.time_passes=True";
  const auto [command, status, cause] = GENERATE(table<std::string, int, std::string>({
      {"compile --set n=64000 --target sm_80", 2, "shared memory"},
      {"exec --set n=4000 --device cpu", 2, "unrolling this loop"},
      {"check --space n=8,4000 --device cpu", 1, "over 2 configs"},
      {"check --space n=4000 --device cpu", 2, "unrolling this loop"},
  }));
  CHECK_THAT(tune(command + " long.py" + asks, status).err, HasText("warning: this read of 'Y'") &&
                                                                HasText("inline_private_functions") &&
                                                                HasText("the IR is in") && HasText(cause));
}

TEST_CASE_METHOD(Debugging, "A dump's folder holds the IR of one compilation") {
  const std::string compile = fmt::format("compile {} --target cpu", kScale);
  tune(compile + kDump + " --debug ir");
  CHECK((exists("dump_ir/lowered.ir") && exists("dump_ir/00_input.ir")));
  tune(compile + kDump);
  CHECK_FALSE(exists("dump_ir/lowered.ir"));
  tune(compile + " --debug ir");
  CHECK(names_in("dump_ir") == Names{"lowered.ir"});
}

TEST_CASE_METHOD(Debugging, "A dump's path may start at home or look like a number, and keeps the user's subfolder") {
  const std::string check = fmt::format("check {} --device reference {} --pass-config ", kScale, kDump);
  tune(check + "tl.dump_ir_path=2024 --pass-config tw.dump_ir_subfolder=12");
  CHECK_THAT(*names_in("2024/12").begin(), HasText("scale-"));
  folder.write("job.json", R"({"kernel": "scale.py:scale", "problems": [{"n": 8}],
    "pass_configs": {"tl.enable_dump_ir": true, "tl.dump_ir_path": "~/of job"}})");
  shell("export HOME=$PWD/home; \"$TUNE\" check ./job.json --device reference; \"$TUNE\" " + check +
        "tl.dump_ir_path=~/x");
  CHECK(names_in("home") == Names{"of job", "x"});
  CHECK_FALSE(exists("~"));
}

TEST_CASE_METHOD(Debugging, "Configs with the same code each store the stack of their own assert") {
  folder.write("twin.py", R"(import tilelang.language as T
def twin(mode=0, spare=0):
    @T.prim_func
    def main(Y: T.Tensor((2,), "int32")):
        with T.Kernel(2) as b:
            if mode == 1:
                T.device_assert(b < 1, "too far")
            elif mode > 1:
                T.device_assert(b < 1, "too far", no_stack_info=mode == 3)
            Y[b] = 1
    return main
)");
  tune("twin.py --space spare=0,1 --space mode=0,1,2,3 --device cpu --jobs 1");
  const std::string failed = "Device assert failed: too far";
  CHECK(stored("SELECT count(*) || ' ' || message FROM trials JOIN outcomes ON outcomes.id = outcome "
               "WHERE status = 'crashed' GROUP BY outcome ORDER BY min(config)") ==
        std::vector{"2 " + failed + "\n  at twin.py:7 in main", "2 " + failed + "\n  at twin.py:9 in main",
                    "2 " + failed});
}

TEST_CASE_METHOD(Debugging, "Failed asserts are grouped by their line") {
  folder.write("two.py", R"(import tilelang.language as T
def two(w=0):
    @T.prim_func
    def main(Y: T.Tensor((2,), "int32")):
        with T.Kernel(2) as b:
            T.device_assert(b + w != 3, f"three by {w}")
            T.device_assert(b + w != 9, "nine", no_stack_info=True)
            Y[b] = 1
    return main
)");
  const std::string device = GENERATE("cpu", "reference");
  const Finished run = tune("check two.py --space w=0,2,3,8 --json --device " + device, 1);
  CHECK_THAT(run.err,
             HasText("2 crashed (device assert at two.py:6)") && HasText("1 crashed (device assert at two.py:7)"));
  CHECK(run.result()["failures"].size() == 2);
}

TEST_CASE_METHOD(Debugging, "A device value in a message is an error") {
  const auto compile = [&](const std::string& line, int status) {
    folder.write("k.py",
                 "import tilelang.language as T\n@T.prim_func\ndef k(Y: T.Tensor((8,), 'int32')):\n"
                 " with T.Kernel(8) as b:\n  Y[b] = 1\n  " +
                     line + "\n");
    return tune("compile k.py --target cpu", status).err;
  };
  for (const char* line : {"T.print(msg=f'step {b}')", "T.print(b, 'of %s' % Y[b])", "assert b < 1, f'{b + 1:>4}'",
                           "T.device_assert(b < 1, 'at ' + str([b]))"}) {
    CHECK_THAT(compile(line, 2), HasText("k.py:6:") && HasText("cannot hold a device value") && HasText("hint: "));
  }
  compile("print(f'{b}'); T.print(b, f'of {T.int32(8)}')", 0);
}

TEST_CASE_METHOD(Debugging, "compile says when T.print has made ptxas serialise wgmma") {
  if (!TILEWRIGHT_CUDA) return;
  std::string kernel = file_text("search-spaces/gemm.py");
  folder.write("loud.py", kernel.insert(kernel.find("T.gemm("), "T.print(k); "));
  CHECK_THAT(tune("compile loud.py --set M=256 --set N=256 --set K=256 --target sm_90a --emit ptx").err,
             HasText("Potential Performance Loss"));
}

}  // namespace
}  // namespace tw::tuner

#include "tuner/derived_space.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/tuner/program.h"
#include "tuner/arguments.h"
#include "tuner/census.h"
#include "tuner/features.h"
#include "tuner/flag_values.h"
#include "tuner/offline_device.h"

namespace tw::tuner {
namespace {

using Names = std::set<std::string>;

constexpr const char* kGemm = "search-spaces/gemm.py";
constexpr const char* kImports = "import tilelang\nimport tilelang.language as T\n";

// The names lie on purpose: `num_stages` is a tile, `threads` the stages, `M` the threads and `block_K` a window.
constexpr const char* kMisnamed = R"(
@tilelang.jit(out_idx=[-1])
def k(rows, num_stages, b, depth, threads, M, panels, eps=0.5, block_K=8, repeat=2, masked=False, block_N=256):
    @T.prim_func
    def main(A: T.Tensor((rows, 256), "float16"), B: T.Tensor((256, block_N), "float16"),
             C: T.Tensor((rows, block_N), "float16")):
        with T.Kernel(T.ceildiv(rows, num_stages), block_N // b, threads=M) as (x, y):
            left = T.alloc_shared((num_stages, depth), "float16")
            right = T.alloc_shared((depth, b), "float16")
            total = T.alloc_fragment((num_stages, b), "float32")
            T.use_swizzle(4, enable=panels)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(256, depth), num_stages=threads):
                T.copy(A[x * num_stages, step * depth], left)
                T.copy(B[step * depth, y * b], right)
                T.gemm(left, right, total)
            for _ in T.serial(repeat):
                for i, j in T.Parallel(num_stages, b):
                    total[i, j] *= T.if_then_else(y * b + j < block_K or masked, eps, 1.0)
            T.copy(total, C[x * num_stages, y * b])
    return main
)";

constexpr const char* kGroups = R"(
@tilelang.jit
def scan_by_chunks(X: T.Tensor((64, 512), "float32"), Y: T.Tensor((64, 512), "float32"), rows=4, chunk=64):
    with T.Kernel(64 // rows, 512 // chunk) as (x, y):
        tile = T.alloc_shared((rows, chunk), "float32")
        T.copy(X[x * rows, y * chunk], tile)
        T.cumsum(tile, dim=1)
        T.copy(tile, Y[x * rows, y * chunk])

@tilelang.jit
def scale_by_groups(X: T.Tensor((64, 512), "float32"), Y: T.Tensor((64, 512), "float32"), rows=4, group=64):
    with T.Kernel(64 // rows) as x:
        tile = T.alloc_fragment((rows, group), "float32")
        peak = T.alloc_fragment((rows,), "float32")
        for k in T.serial(512 // group):
            T.copy(X[x * rows, k * group], tile)
            T.reduce_max(tile, peak)
            for i, j in T.Parallel(rows, group):
                Y[x * rows + i, k * group + j] = tile[i, j] / peak[i]

@tilelang.jit
def mask_by_blocks(X: T.Tensor((64, 512), "float32"), Keep: T.Tensor((512,), "bool"), rows=4, block=64):
    with T.Kernel(64 // rows, 512 // block) as (x, y):
        if not Keep[y]:
            for i, j in T.Parallel(rows, block):
                X[x * rows + i, y * block + j] = 0
)";

DerivedSpace derived(const std::string& kernel, const std::string& problem, const Target& target) {
  const auto space = derive_space(language::Kernel(kernel), target, args(problem));
  REQUIRE(space);
  return *space;
}

Names parameters_in(const DerivedSpace& space) {
  Names names;
  for (const Axis& axis : space.axes) {
    if (!axis.name.starts_with("compiler.")) names.insert(axis.name);
  }
  return names;
}

std::set<int64_t> values_of(const DerivedSpace& space, const std::string& name) {
  std::set<int64_t> values;
  for (const Axis& axis : space.axes) {
    for (const Literal& value : axis.values) {
      if (axis.name == name) values.insert(std::get<int64_t>(value.value));
    }
  }
  return values;
}

Census census_of(const Job& job, const Target& target, std::optional<int64_t> sample = {}) {
  const auto device = make_offline_device(target);
  return take_census(make_plans(job, *device).at(0), *device, {.jobs = 2, .sample = sample});
}

Job job_of(const std::string& kernel, const std::string& problem, const std::vector<std::string>& axes,
           const std::vector<std::string>& rules = {}) {
  Job job{.kernel = kernel, .problems = {args(problem)}};
  for (const std::string& axis : axes) job.settings.space.push_back(parse_axis(axis));
  for (const std::string& rule : rules) job.settings.where.push_back(parse_rule(rule));
  return job;
}

TEST_CASE("Parameters are searched for what they do, whatever they are called and with no defaults") {
  const test::ScratchFolder folder;
  const std::string file = folder.write("k.py", std::string(kImports) + kMisnamed);
  const DerivedSpace space = derived(file, R"({"rows": 1536})", cuda_target(80));
  CHECK(parameters_in(space) == Names{"num_stages", "b", "depth", "threads", "M", "panels"});
  CHECK(values_of(space, "num_stages") == std::set<int64_t>{32, 64, 96, 128, 192, 256});
  CHECK(values_of(space, "threads") == std::set<int64_t>{1, 2, 3, 4, 5, 6});
  CHECK(values_of(space, "M") == std::set<int64_t>{64, 128, 256, 384, 512});
  // The kernel rounds the count of these tiles down.
  CHECK(values_of(space, "b") == std::set<int64_t>{16, 32, 64, 128, 256});

  CHECK(parameters_in(derived(file, R"({"rows": 1536, "b": 32, "M": 128})", cuda_target(80))) ==
        Names{"num_stages", "depth", "threads", "panels"});
  CHECK_FALSE(derive_space(language::Kernel(file), cuda_target(80), {}));
}

TEST_CASE("A missing argument that changes the kernel's meaning is not made up") {
  const test::ScratchFolder folder;
  for (const std::string declared : {"eps=0.5", "block_K=8", "repeat=2", "masked=False"}) {
    INFO(declared);
    std::string text = std::string(kImports) + kMisnamed;
    text.erase(text.find(declared), declared.size() + 2);
    text.insert(text.find("rows,"), declared.substr(0, declared.find('=')) + ", ");
    CHECK_FALSE(derive_space(language::Kernel(folder.write("k.py", text)), cpu_target(16), args(R"({"rows": 256})")));
  }
}

TEST_CASE("The size of a group or of a mask's blocks is no tile") {
  const test::ScratchFolder folder;
  const std::string file = folder.write("k.py", std::string(kImports) + kGroups);
  for (const char* function : {":scan_by_chunks", ":scale_by_groups", ":mask_by_blocks"}) {
    INFO(function);
    CHECK(parameters_in(derived(file + function, "{}", cpu_target(16))) == Names{"rows"});
  }
}

TEST_CASE("A derived space follows the problem and the target, and holds the defaults") {
  Target cpu = cpu_target(64);
  cpu.processors = 2;
  const DerivedSpace large = derived(kGemm, R"({"M": 2048, "N": 2048, "K": 2048})", cpu);
  CHECK(parameters_in(large) == Names{"block_M", "block_N", "block_K", "num_stages"});
  CHECK(json_of(large.start) == R"({"block_K":32,"block_M":128,"block_N":128,"compiler.unroll":1,"num_stages":3})");
  for (const auto& [name, value] : large.start) CHECK(values_of(large, name).contains(std::get<int64_t>(value.value)));
  CHECK(Space::product(large.axes).size() > 500);
  CHECK(Space::product(large.axes).size() <= 700);

  const DerivedSpace flat = derived(kGemm, R"({"M": 20, "N": 4096, "K": 4096})", cuda_target(90));
  CHECK(values_of(flat, "block_M") == std::set<int64_t>{16, 32, 64, 128});
  CHECK(values_of(flat, "compiler.wgmma").size() == 2);
  CHECK(values_of(derived(kGemm, R"({"M": 20, "N": 4096, "K": 4096})", cuda_target(80)), "compiler.wgmma").empty());
  CHECK(
      values_of(derived("search-spaces/gemm_split_k.py", R"({"M": 64, "N": 64, "K": 8192})", cuda_target(80)), "splits")
          .contains(16));
  CHECK(values_of(derived("search-spaces/gemv.py", R"({"M": 512, "K": 512})", cpu), "block_M").contains(1));
  const std::string ragged = R"({"sequences": 6, "tokens": 1536, "heads": 2, "kv_heads": 2, "dim": 16, "threads": 128,
                                 "block_M": 64, "num_stages": 2})";
  CHECK(parameters_in(derived("search-spaces/attention_varlen.py", ragged, cpu)) == Names{"block_N"});
}

TEST_CASE("The tile of a size of 1 is searched too") {
  const std::string one_row = R"({"M": 1, "N": 4096, "K": 4096})";
  CHECK(values_of(derived(kGemm, one_row, cpu_target(32)), "block_M") == std::set<int64_t>{1, 128});
  CHECK(values_of(derived(kGemm, one_row, cuda_target(90)), "block_M") == std::set<int64_t>{16, 64, 128});
  CHECK(values_of(derived("search-spaces/gemv.py", R"({"M": 1, "K": 512})", cpu_target(32)), "block_M").contains(1));
}

TEST_CASE("The derived rules rule out only what the compiler would prune, or what idles threads") {
  const std::string problem = R"({"M": 3072, "N": 3072, "K": 4096, "compiler.unroll": 1, "compiler.raster": 0})";
  const Target target = cuda_target(86);
  const DerivedSpace derived_space = derived(kGemm, problem, target);
  REQUIRE(derived_space.rules.size() == 2);
  const Space space = Space::product(derived_space.axes);
  int ruled_out = 0;
  for (uint64_t index = 0; index < space.size(); index += 37) {
    const Arguments config = space.at(index);
    const auto holds = [&](const std::string& rule) { return parse_rule(rule).expression.holds(config); };
    if (std::ranges::all_of(derived_space.rules, holds) || holds("block_M * block_N < 4 * threads")) continue;
    ++ruled_out;
    INFO(describe(config));
    CHECK_THROWS_AS(compile(language::Kernel(kGemm), merged(args(problem), config), {target}), Unfit);
  }
  CHECK(ruled_out > 20);
}

#if TILEWRIGHT_CUDA
TEST_CASE("The assembler spills the configs that are only just pruned for their registers") {
  const Target target = cuda_target(80);
  const language::Kernel kernel(kGemm);
  for (const char* config :
       {R"({"block_M": 128, "block_N": 240, "threads": 128})", R"({"block_M": 256, "block_N": 224, "threads": 512})"}) {
    INFO(config);
    const Arguments arguments = merged(args(R"({"M": 1024, "N": 6720, "K": 1024})"), args(config));
    CHECK_THROWS_AS(compile(kernel, arguments, {target}), Unfit);
    const std::string source = compile(kernel, as_only_config(arguments), {target}).source;
    CHECK(toolchain::open_toolchain(target)->build(source).resources.spill_bytes > 0);
  }
}
#endif

TEST_CASE("The features of a GEMM are those worked out by hand") {
  const auto device = make_offline_device(cuda_target(80));
  const Plan plan = make_plans(job_of(kGemm, R"({"M": 1000, "N": 2048, "K": 512})", {}), *device).at(0);
  const auto features = features_of(plan, device->info().target, {});
  REQUIRE(features);
  const auto is = [&](Feature feature, double value) {
    return std::abs((*features)[feature] - std::log2(value)) < 1e-9;
  };
  CHECK(is(kOperations, 2.0 * 1024 * 2048 * 512 + 1));
  CHECK(is(kBytesPerOperation, (128 * 2.0 * (2 * 128 * 512 + 128 * 128) + 1) / (2.0 * 1024 * 2048 * 512 + 1)));
  CHECK(is(kBlockBytes, 2 * (3 * 2 * 128 * 32 + 128 * 128)));
  CHECK(is(kOccupancy, 2 * 128 / 2048.0));
  CHECK(is(kWaves, 128 / (2 * 108.0)));
  CHECK_FALSE(features_of(plan, device->info().target, args(R"({"block_M": 0})")));
}

TEST_CASE("A small space is counted exactly, with the reason for each rejection") {
  // Of the 24: 6 have 2048 threads, 6 break the rule, and with K in one step, the stages make no difference.
  const Census census = census_of(
      job_of(kGemm, R"({"M": 256, "N": 256, "K": 32})",
             {"block_M=64,128", "threads=128,2048", "num_stages=1,2,3", "block_N=64,128"}, {"block_M <= block_N"}),
      cuda_target(80));
  CHECK(census.exact);
  CHECK(census.legal == 9);
  CHECK(census.programs == 3);
  REQUIRE(census.causes.size() == 2);
  CHECK(census.causes[0].reason == "threads");
  CHECK(census.causes[0].count == 9);
  CHECK(census.causes[1].reason == "block_M <= block_N");
  REQUIRE(census.causes[1].seen.size() == 6);
  for (const Rejection& rejection : census.causes[1].seen) CHECK(rejection.config.at("block_M") == Literal{128});
}

TEST_CASE("A space of 10^12 in which one config in a million is legal is estimated from a sample") {
  const test::ScratchFolder folder;
  const std::string file = folder.write("k.py", std::string(kImports) + R"(
@tilelang.jit
def k(X: T.Tensor((8,), "int32"), a, b, c, d, e, f):
    assert a % 2 == 0
    with T.Kernel(1):
        X[0] = ((a * 100 + c) * 100 + e) * 100
)");
  std::string values = "=0";
  for (int value = 1; value < 100; ++value) values += "," + std::to_string(value);
  std::vector<std::string> axes;
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) axes.push_back(name + values);
  const Census census = census_of(job_of(file, "{}", axes, {"a == b", "c == d", "e == f"}), cpu_target(16), 200);
  CHECK_FALSE(census.exact);
  CHECK(std::abs(census.allowed / 1e6 - 1) < 0.3);
  CHECK(std::abs(census.legal / 5e5 - 1) < 0.4);
  CHECK(census.programs == census.legal);
  CHECK(std::abs(census.causes.at(0).count / 0.99e12 - 1) < 1e-9);
}

TEST_CASE_METHOD(Program, "The job that plan writes runs as it is, from another folder") {
  folder.write("k.py", std::string(kImports) + kGroups);
  save("x.npy", {64, 512});
  std::filesystem::create_directory(folder.path() / "jobs");
  const std::string kernel = " k.py:mask_by_blocks --device cpu";
  const Json planned =
      tune("plan" + kernel + R"( --input X=x.npy --input 'Keep={"constant": 0}' --budget 2 -o jobs/j.json --json)")
          .result();
  CHECK(planned["derived"] == true);
  CHECK(planned["space"] == Json::parse(R"({"rows": [1, 2, 4, 8, 16, 32, 64]})"));
  CHECK(planned["legal"] == 7);
  CHECK(planned["estimate"]["trials"] == 2);
  CHECK_FALSE(exists("tilewright.db"));
  const Json job = Json::parse(file_text(folder.path() / "jobs/j.json"), nullptr, true, true);
  CHECK(job["inputs"] == Json::parse(R"({"X": "../x.npy", "Keep": {"constant": 0}})"));
  CHECK(job["strategy"] == planned["strategy"]);
  CHECK(tune("jobs/j.json --device cpu --json").result()["counts"]["ok"] == 2);
  CHECK_THAT(tune("plan jobs/j.json -o jobs/j.json", 2).err, HasText("would overwrite"));
}

TEST_CASE_METHOD(Program, "The config that makes a derived space's answer covers the problem and keeps to the rules") {
  const auto [parameter, guard, rule] =
      GENERATE(table<std::string, std::string, std::string>({{"step", "", "True"},
                                                             {"step=128", "", "True"},
                                                             {"step=128", "assert N % step == 0", "True"},
                                                             {"step", "", "step < 64"}}));
  folder.write("k.py", fmt::format(R"({}
def sums(N, {}):
    {}
    @T.prim_func
    def main(X: T.Tensor((4, N), "float32"), Y: T.Tensor((4,), "float32")):
        with T.Kernel(1):
            tile = T.alloc_fragment((4, step), "float32")
            total = T.alloc_fragment((4,), "float32")
            T.clear(total)
            for k in T.serial(N // step):
                T.copy(X[0, k * step], tile)
                T.reduce_sum(tile, total, dim=1, clear=False)
            T.copy(total, Y)
    return main
)",
                                   kImports, parameter, guard));
  const std::string flags = fmt::format(" k.py --set N=192 --space auto --where '{}' --json", rule);
  const Json planned = tune("plan --target cpu" + flags).result();
  CHECK(planned["space"]["step"].size() > 2);
  for (const int step : planned["space"]["step"]) CHECK(192 % step == 0);
  const Finished checked = tune("check --device reference" + flags);
  CHECK(checked.result()["counts"]["ok"] == planned["legal"]);
  CHECK_THAT(checked.err, HasText(rule == "True" ? "answer with step=64" : "answer with step=16"));
}

TEST_CASE_METHOD(Program, "A rule may name a parameter that the derived space has no reason to search") {
  const std::string gemm = std::filesystem::absolute(kGemm).string();
  const Json planned = tune("plan " + gemm +
                            " --set M=16 --set N=16 --set K=16 --where 'threads * num_stages < 999' "
                            "--target cpu --sample 2 --json")
                           .result();
  CHECK(planned["space"]["threads"] == Json::array({128}));
}

TEST_CASE_METHOD(Program, "Tuning derives a space unless told not to, and checking only if told to") {
  folder.write("k.py", std::string(kImports) + kGroups);
  const auto configs = [&](const std::string& arguments) {
    return tune("plan --target cpu --json " + arguments).result()["configs"];
  };
  CHECK(configs("k.py:scan_by_chunks") == 7);
  CHECK(configs("k.py:scan_by_chunks --space none") == 1);
  CHECK(configs("k.py:scan_by_chunks --set rows=2") == 1);
  CHECK(configs(folder.write("a.json", R"({"kernel": "k.py:scan_by_chunks"})")) == 7);
  CHECK(configs(folder.write("b.json", R"({"kernel": "k.py:scan_by_chunks", "space": {}})")) == 1);
  CHECK(configs("b.json --space auto") == 7);
  const std::string autotuned = "product.py --set M=32 --set N=32 --set K=64";
  CHECK(configs(autotuned) == 4);
  CHECK(tune("plan --target cpu --json --space auto " + autotuned).result()["derived"] == true);

  const std::string check = "check k.py:scan_by_chunks --device reference --json";
  CHECK(tune(check).result()["counts"]["ok"] == 1);
  CHECK(tune(check + " --space auto").result()["counts"]["ok"] == 7);
  const Finished tuned = tune("k.py:scan_by_chunks --device cpu --budget 2 --json");
  CHECK(tuned.result()["best"]["config"].contains("rows"));
  CHECK_THAT(tuned.err, HasText("derived rows=1,2,4,8,16,32,64"));
  CHECK_THAT(tune("plan k.py:scan_by_chunks --space auto --space rows=1", 2).err, HasText("stands alone"));
}

}  // namespace
}  // namespace tw::tuner

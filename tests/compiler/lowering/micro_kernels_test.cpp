#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <random>

#include "compiler/cpu/dot_functions.h"
#include "runner/launch/cpu_kernel.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

constexpr const char* kDotModel =
#include "tests/compiler/lowering/dot_model.inc"
    ;

CompiledKernel cpu_product(const Target& target, const std::string& settings) {
  return compile_verified(
      "tests/compiler/lowering/products.py",
      "stages=2 threads=128 policy=0 staged=False flip_a=False flip_b=False dtype=float32 sums=float32 " + settings,
      {.target = target});
}

/// Memory that ends where a page that may not be touched begins.
class Fenced {
 public:
  explicit Fenced(size_t bytes) : size_((bytes / kPage + 2) * kPage) {
    start_ = static_cast<std::byte*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start_ + size_ - kPage, kPage, PROT_NONE);
    data = start_ + size_ - kPage - bytes;
  }
  ~Fenced() { munmap(start_, size_); }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;

  std::byte* data;

 private:
  static constexpr size_t kPage = 65536;
  size_t size_;
  std::byte* start_;
};

/// Runs it here, on tensors that it cannot read past. Int8 inputs take their whole range.
void check_against_interpreter(const CompiledKernel& kernel) {
  KernelRun expected(kernel);
  std::mt19937 random(5);
  for (const tensors::TensorView& view : expected.tensors()) {
    if (view.spec.type.is_integer() && view.spec.type.bits == 8)
      std::generate_n(view.data, view.spec.bytes(), [&] { return static_cast<std::byte>(random()); });
  }
  std::deque<Fenced> memory;
  std::vector<void*> pointers;
  for (const tensors::TensorView& view : expected.tensors()) {
    pointers.push_back(std::memcpy(memory.emplace_back(view.spec.bytes()).data, view.data, view.spec.bytes()));
  }
  const runner::Program program = expected.build(host_cpu_target());
  launch::ThreadPool pool(1);
  launch::CpuKernel(program.binary.image, program.recipe).run(pool, pointers.data());
  expected.interpret();
  CHECK(difference(numbers_in({expected.tensors()[2].spec, memory[2].data}), expected.values(2)) == kNoDifference);
}

TEST_CASE("a CPU gemm reads nothing past its tensors and is right, under any knobs") {
  std::mt19937 random(11);
  const auto among = [&](std::initializer_list<int> values) { return values.begin()[random() % values.size()]; };
  for (int round = 0; round < rounds(16); ++round) {
    const std::string settings = fmt::format(
        "M={} N={} K={} bm={} bn={} bk={} flip_a={} flip_b={} compiler.in_place={} compiler.micro_rows={} "
        "compiler.micro_vectors={} compiler.micro_unroll={} compiler.prefetch={}",
        among({1, 3, 13, 50}), among({48, 96, 37, 200}), among({1, 33, 40}), among({1, 7, 16, 64}),
        among({16, 21, 48, 84, 128}), among({1, 8, 20, 40}), among({0, 0, 1}), among({0, 0, 1}), among({0, 1, 2, 3, 3}),
        among({0, 2, 5}), among({0, 1, 3}), among({1, 3, 4}), among({0, 8}));
    const int bytes = std::min(among({16, 32, 64, 64}), host_cpu_target().vector_bytes);
    INFO(settings << " with vectors of " << bytes);
    check_against_interpreter(cpu_product(cpu_target(bytes), settings));
  }
}

TEST_CASE("a CPU gemm that reads narrow or transposed weights in place reads nothing past them, and is right") {
  const std::string dtype = GENERATE("float32", "float16", "bfloat16", "float8_e4m3fn");
  std::mt19937 random(dtype.size() + dtype[5]);
  const auto among = [&](std::initializer_list<int> values) { return values.begin()[random() % values.size()]; };
  for (int round = 0; round < rounds(6); ++round) {
    const std::string settings = fmt::format(
        "dtype={} M={} N={} K={} bm={} bn={} bk={} flip_b={} compiler.in_place={} compiler.micro_rows={} "
        "compiler.dot=0",
        dtype, among({1, 4, 7, 29}), among({1, 32, 37, 70}), among({5, 32, 48, 77}), among({1, 5, 16, 32}),
        among({16, 32, 48}), among({16, 27, 32, 80}), int{dtype == "float32" || round % 2 == 0}, among({1, 2}),
        among({0, 0, 2}));
    const Target target = cpu_target(among({16, 32, 64}));
    INFO(settings << " with vectors of " << target.vector_bytes);
    const CompiledKernel kernel = cpu_product(target, settings);
    // Only the conversions of float16 need the CPU to have such vectors.
    if (dtype != "float16" || target.vector_bytes <= host_cpu_target().vector_bytes) check_against_interpreter(kernel);
    if (target.vector_bytes > host_cpu_target().vector_bytes)
      CHECK_FALSE(KernelRun(kernel).build(target).binary.image.empty());
  }
}

TEST_CASE("the knobs choose the micro-kernel, and what it reads in place") {
  const auto source = [](const std::string& settings) {
    return cpu_product(cpu_target(32), "M=96 N=768 K=64 bm=48 bn=48 bk=32 " + settings).source;
  };
  const auto copies = [&](const std::string& settings, const std::string& tile) {
    return source(settings).find("float* const " + tile + " =") != std::string::npos;
  };
  CHECK_THAT(source("compiler.micro_rows=4 compiler.micro_vectors=2"), HasText("sums[8]"));
  CHECK_THAT(source("compiler.micro_unroll=7"), HasText("#pragma GCC unroll 7"));
  CHECK_THAT(source("compiler.prefetch=9"), HasText("tw_prefetch_near(&panel["));
  CHECK_THAT(source("flip_b=True M=8 compiler.micro_rows=1"), HasText("totals[8]"));
  CHECK(source("flip_b=True M=8 compiler.prefetch=9") != source("flip_b=True M=8"));
  CHECK((copies("compiler.in_place=0", "a") && copies("compiler.in_place=0", "b")));
  CHECK((!copies("", "a") && !copies("", "b") && copies("", "panel")));
  CHECK(copies("flip_b=True", "b"));
  CHECK_FALSE(copies("flip_b=True M=8", "b"));
  CHECK_FALSE(copies("flip_b=True compiler.in_place=2", "b"));
  CHECK(copies("flip_b=True M=8 compiler.in_place=3", "b"));
  CHECK((copies("dtype=float16", "a") && !copies("dtype=float16", "b")));
  CHECK_FALSE(copies("dtype=bfloat16 flip_b=True M=8", "b"));
  CHECK_FALSE(copies("compiler.in_place=2", "panel"));
  CHECK_FALSE(copies("M=20", "panel"));
  CHECK_FALSE(copies("N=96", "panel"));
  CHECK(copies("M=20 compiler.in_place=3", "panel"));
}

TEST_CASE("a CPU gemm finishes its patches as it goes only where nothing else can tell") {
  const auto [ending, is_early] = GENERATE(table<std::string, bool>({
      {"copy", true},
      {"bias", true},
      {"staged", true},
      {"used_later", false},
      {"neighbours", false},
      {"padding_shows", false},
      {"starts_at_one", false},
      {"reads_output", false},
      {"may_not_run", false},
      {"breaks", false},
  }));
  for (const char* shape : {"M=13 N=90 K=40 bm=8 bn=64 bk=16", "M=3 N=70 K=16 bm=16 bn=32 bk=16"}) {
    INFO(ending << " " << shape);
    const CompiledKernel kernel = compile_verified("tests/compiler/lowering/epilogues.py",
                                                   fmt::format("ending={} {}", ending, shape), {host_cpu_target()});
    CHECK((kernel.source.find("complete[") != std::string::npos) == is_early);
    check_against_interpreter(kernel);
  }
  INFO(ending << " by inner products");
  check_against_interpreter(compile_verified(
      "tests/compiler/lowering/epilogues.py",
      "M=7 N=38 K=45 bm=4 bn=16 bk=32 flip_b=True compiler.in_place=2 ending=" + ending, {host_cpu_target()}));
}

TEST_CASE("a tile that an epilogue carries from one product to the next keeps its values") {
  check_against_interpreter(compile_verified("tests/compiler/lowering/running_state.py", "", {host_cpu_target()}));
}

#if defined(__x86_64__)
TEST_CASE("narrow gemms use dot products, which assemble, and are right on a model of the instructions") {
  const auto [bytes, features, dtype, instruction] = GENERATE(table<int, std::string, std::string, std::string>({
      {32, "", "int8", "vpmaddwd"},
      {32, "", "uint8", "vpmaddwd"},
      {64, "", "int8", "vpmaddwd"},
      {32, "dot", "int8", "%{vex%} vpdpbusd"},
      {64, "dot", "int8", "vpdpbusd"},
      {64, "dot", "bfloat16", "vdpbf16ps"},
      {64, "amx", "int8", "tdpbusd"},
      {64, "amx", "bfloat16", "tdpbf16ps"},
  }));
  Target target = cpu_target(bytes);
  target.has_int8_dot = !features.empty();
  target.has_bfloat16_dot = !features.empty() && bytes == 64;
  target.has_amx = features == "amx";
  const Target host = host_cpu_target();
  const bool is_native =
      bytes <= host.vector_bytes &&
      (features.empty() || (bytes == host.vector_bytes && host.has_int8_dot &&
                            host.has_bfloat16_dot >= target.has_bfloat16_dot && host.has_amx >= target.has_amx));
  for (const char* shape :
       {"M=70 N=90 K=150 bm=51 bn=48 bk=128", "M=32 N=32 K=70 bm=32 bn=32 bk=64 flip_a=True flip_b=True"}) {
    INFO(instruction << " " << dtype << " " << shape);
    CompiledKernel kernel = cpu_product(
        target, fmt::format("{} dtype={} sums={}", shape, dtype, dtype == "bfloat16" ? "float32" : "int32"));
    CHECK_THAT(kernel.source, HasText(instruction));
    if (is_native) {
      check_against_interpreter(kernel);
      continue;
    }
    CHECK_FALSE(KernelRun(kernel).build(target).binary.image.empty());
    if (instruction == "vpmaddwd" && bytes == 32) continue;
    for (const char* name :
         {"tw_dot_bfloat16x16", "tw_dot_int8x16", "tw_dot_int8x8", "tw_dot_int16x16", "tw_amx_begin", "tw_amx_end"}) {
      const std::string definition = cpu::dot_function(name);
      if (const size_t at = kernel.source.find(definition); at != std::string::npos)
        kernel.source.erase(at, definition.size());
    }
    kernel.source.insert(0, kDotModel);
    check_against_interpreter(kernel);
  }
}
#endif

}  // namespace
}  // namespace tw::test

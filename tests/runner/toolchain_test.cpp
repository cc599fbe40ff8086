#include <future>

#include "compiler/source/error.h"
#include "runner/launch/cpu_kernel.h"
#include "runner/toolchain/host_compiler.h"
#include "tests/runner/surroundings.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::toolchain {
namespace {

using test::ScopedVariable;
using test::ScratchFolder;

float run(const Binary& binary, float input) {
  launch::ThreadPool pool(1);
  void* const tensor = &input;
  launch::CpuKernel(binary.image, {{{"k", 1}}}).run(pool, &tensor);
  return input;
}

std::string kernel_computing(const std::string& expression) {
  return "extern \"C\" void k(void* const* t, char*, int) { float& x = *(float*)t[0]; x = " + expression + "; }";
}

/// A compiler that leaves a temporary file, starts a child, notes the child's id in `folder`, and never ends.
std::string write_hanging_compiler(const ScratchFolder& folder) {
  std::string path = folder.write("hanging c++", R"(#!/bin/sh
    [ "$1" = --version ] && echo hanging 1.0 && exit
    touch "$TMPDIR/half-written.o"
    sleep 60 &
    echo $! > "$(dirname "$0")/child"
    wait
  )");
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

pid_t noted_child(const ScratchFolder& folder) {
  pid_t child = 0;
  std::ifstream(folder.path() / "child") >> child;
  return child;
}

TEST_CASE("Kernels build on many threads at once, may call libm, and leave no file") {
  const ScratchFolder temporary;
  const ScopedVariable place("TMPDIR", temporary.path());
  const auto compiler = open_toolchain(host_cpu_target());
  std::vector<std::future<Binary>> builds;
  for (const char* expression : {"__builtin_powf(x, x)", "__builtin_log2f(x + 5)", "x - 1"}) {
    builds.push_back(
        std::async(std::launch::async, [&, expression] { return compiler->build(kernel_computing(expression)); }));
  }
  CHECK(run(builds[0].get(), 3) == 27);
  CHECK(run(builds[1].get(), 3) == 3);
  CHECK(run(builds[2].get(), 3) == 2);
  CHECK(std::filesystem::is_empty(temporary.path()));
}

#if defined(__x86_64__)
TEST_CASE("The instruction set follows the target and not this machine") {
  const std::string source = R"(
    #if defined(__AVX512BW__) && defined(__AVX512VL__) && defined(__AVX512DQ__) && defined(__F16C__)
    #error widest is 64
    #elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
    #error widest is 32
    #elif !defined(__AVX__)
    #error widest is 16
    #endif
  )";
  for (const int bytes : {16, 32, 64}) {
    CHECK_THROWS_WITH(open_toolchain(cpu_target(bytes))->build(source), HasText("widest is " + std::to_string(bytes)));
  }
  CHECK(open_toolchain(cpu_target(32))->identity() != open_toolchain(cpu_target(64))->identity());
}
#endif

TEST_CASE("Refused source is a BuildFailure with the compiler's diagnostics") {
  const auto compiler = open_toolchain(host_cpu_target());
  CHECK_THROWS_AS(compiler->build(kernel_computing("nonsense")), BuildFailure);
  CHECK_THROWS_WITH(compiler->build(kernel_computing("nonsense")), HasText("nonsense") && HasText("exit status 1"));
}

TEST_CASE("CXX may hold flags, which count in the identity, and no shell reads it") {
  const ScopedVariable chosen("CXX", " c++  -DANSWER=(6*7);x+=1 ");
  const auto compiler = open_toolchain(host_cpu_target());
  CHECK(run(compiler->build(kernel_computing("ANSWER")), 0) == 43);
  CHECK_THAT(compiler->identity(), HasText("-DANSWER"));
}

TEST_CASE("A missing compiler or temporary folder is an Error that says what to do") {
  const auto compiler = open_toolchain(host_cpu_target());
  {
    const ScopedVariable place("TMPDIR", "/no/such/folder");
    CHECK_THROWS_WITH(compiler->build(""), HasText("/no/such/folder") && HasText("set TMPDIR"));
  }
  const ScopedVariable chosen("CXX", GENERATE("no-such-c++", "false"));
  CHECK_THROWS_AS(open_toolchain(host_cpu_target()), Error);
  CHECK_THROWS_WITH(open_toolchain(host_cpu_target()), HasText(std::getenv("CXX")) && HasText("install g++"));
}

TEST_CASE("A compiler that is late or interrupted goes, with its children and its files") {
  const ScratchFolder scripts;
  const ScratchFolder temporary;
  const ScopedVariable chosen("CXX", write_hanging_compiler(scripts));
  const ScopedVariable place("TMPDIR", temporary.path());

  SECTION("late") {
    CHECK_THROWS_WITH(open_host_compiler(host_cpu_target(), 1, {})->build(""), HasText("did not finish in 1 s"));
  }
  SECTION("interrupted") {
    std::atomic<bool> flag = false;
    const auto compiler = open_toolchain(host_cpu_target(), {&flag});
    const std::jthread user([&] { flag = test::eventually([&] { return noted_child(scripts) != 0; }); });
    CHECK_THROWS_AS(compiler->build(""), Interrupted);
  }
  REQUIRE(noted_child(scripts) != 0);
  CHECK(test::eventually([&] { return !test::parent_of(noted_child(scripts)); }));
  CHECK(test::children_of().empty());
  CHECK(std::filesystem::is_empty(temporary.path()));
}

#if !TILEWRIGHT_CUDA
TEST_CASE("Without the toolkit, a CUDA target is an Error that says so") {
  CHECK_THROWS_WITH(open_toolchain(cuda_target(80)), HasText("built without the CUDA toolkit"));
}
#endif

}  // namespace
}  // namespace tw::toolchain

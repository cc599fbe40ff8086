#include <sys/mman.h>

#include "compiler/ir/inliner.h"
#include "runner/emulated_run.h"
#include "runner/launch/cpu_kernel.h"
#include "runner/reference/interpreter.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"

namespace tw::test {
namespace {

constexpr size_t kLength = 2'355'200'000;

struct Unmap {
  void operator()(std::byte* pages) const { munmap(pages, 2 * kLength); }
};

TEST_CASE("offsets past 2^31 reach their elements on every device") {
  const std::string device = GENERATE("reference", "cpu", "emulator");
  const Target target = device == "emulator" ? cuda_target(80) : host_cpu_target();
  if (!can_run(target)) return;
  const CompiledKernel kernel = compile_verified("tests/compiler/lowering/far_away.py", "", {target});
  const ir::Function function = whole_program(kernel.traced.module);
  const std::vector<tensors::Parameter> params = tensors::parameters_of(function);

  // Only the pages that are touched take memory.
  void* const pages =
      mmap(nullptr, 2 * kLength, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  const std::unique_ptr<std::byte, Unmap> memory(static_cast<std::byte*>(pages));
  const std::vector<tensors::TensorView> views = {{params[0].spec, memory.get()},
                                                  {params[1].spec, memory.get() + kLength}};
  if (device == "reference") {
    reference::Interpreter(function, views).run();
  } else {
    const runner::Program program{.binary = toolchain::open_toolchain(target)->build(kernel.source),
                                  .recipe = runner::recipe_of(kernel),
                                  .params = params};
    launch::ThreadPool pool(1);
    const std::array<void*, 2> pointers = {views[0].data, views[1].data};
    if (device == "cpu") launch::CpuKernel(program.binary.image, program.recipe).run(pool, pointers.data());
    if (device == "emulator") REQUIRE(runner::emulate(program, views, {}).ok());
  }

  INFO(device);
  CHECK(views[0].data[1'100'000'002] == std::byte{3});
  CHECK(views[0].data[2'200'000'003] == std::byte{14});
  CHECK(views[1].data[size_t{2'200'000} * 1024 + 9] == std::byte{12});
}

}  // namespace
}  // namespace tw::test

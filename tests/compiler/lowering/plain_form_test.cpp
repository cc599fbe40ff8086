#include <map>

#include "runner/toolchain/toolchain.h"
#include "tests/compiler/lowering/kernel_run.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {
namespace {

const std::string kPrograms = "tests/compiler/lowering/plain_programs.py:";

/// Element `at` of a kernel's result, from its first two tensors.
using Answer = double (*)(const Numbers& x, const Numbers& y, int at);

double shifted(const Numbers& x, const Numbers& /*y*/, int at) {
  const int row = at / 80;
  return x[at] + row + 1;
}

double reversed(const Numbers& x, const Numbers& /*y*/, int at) { return x[at / 80 * 80 + 79 - at % 80] * 8 + x[at]; }

double row_sum(const Numbers& x, const Numbers& /*y*/, int at) {
  double sum = 0;
  for (int column = 0; column < 80; ++column) sum += x[at * 80 + column];
  return sum;
}

double product(const Numbers& x, const Numbers& y, int at) {
  double sum = 0;
  for (int k = 0; k < 48; ++k) sum += x[at / 32 * 48 + k] * y[k * 32 + at % 32];
  return sum;
}

TEST_CASE("kernels in the plain form, and those with private functions, are right on every device") {
  const std::map<std::string, Answer> answers = {{"shifted_rows", shifted},
                                                 {"threads_around_blocks", shifted},
                                                 {"reversed_rows", reversed},
                                                 {"reversed_in_place", reversed},
                                                 {"row_sums", row_sum},
                                                 {"product_by_threads", product},
                                                 {"product_by_tiles", product},
                                                 {"shifted_by_calls", shifted},
                                                 {"product_by_call", product},
                                                 {"sums_by_halving", row_sum},
                                                 {"sums_by_outer_variable", row_sum},
                                                 {"reversed_by_arrays", reversed}};
  for (const auto& [name, answer] : answers) {
    for (const std::string device : {"reference", "cpu", "sm_80"}) {
      INFO(name << " on " << device);
      const Target target = device == "sm_80" ? cuda_target(80) : host_cpu_target();
      if (!can_run(target)) continue;
      const CompiledKernel kernel = compile_verified(kPrograms + name, "", {target});
      KernelRun run(kernel);
      const Numbers x = run.values(0);
      const Numbers y = run.values(1);
      device == "reference" ? run.interpret() : run.run(target);
      const Numbers actual = run.values(run.tensors().size() - 1);
      Numbers expected(actual.size());
      for (int at = 0; at < std::ssize(expected); ++at) expected[at] = answer(x, y, at);
      CHECK(difference(actual, expected) == kNoDifference);
    }
  }
}

TEST_CASE("the bound loops give the grid, the threads and the tensors' names") {
  const CompiledKernel rows = compile_verified(kPrograms + "shifted_rows", "", {cuda_target(90)});
  CHECK(rows.entries.at(0).blocks == 12);
  CHECK(rows.entries.at(0).threads == 10);
  CHECK_THAT(to_text(rows.traced.module), HasText("def shifted_rows(X: float32[6, 80], Y: float32[6, 80]):"));
  CHECK_THAT(rows.source, HasText("#pragma unroll 3\n") && !HasText("long long"));
  CHECK(compile_verified(kPrograms + "product_by_threads", "", {cuda_target(90)}).entries.at(0).threads == 128);
  CHECK_THAT(compile_verified(kPrograms + "product_by_tiles", "", {cuda_target(80)}).source, HasText("mma.sync"));
  CHECK_THAT(to_text(compile_verified(kPrograms + "product_by_call", "", {cuda_target(80)}).traced.module),
             HasText("out Product: float32[32, 32]"));
}

TEST_CASE("a private function of core IR is inlined at once, and one of tile IR only once it is lowered") {
  struct Names : passes::Instrument {
    void before_passes(const ir::Module& module) override { after_pass("", module); }
    void after_pass(std::string_view /*name*/, const ir::Module& module) override {
      std::string& names = seen.emplace_back();
      for (const ir::Function& function : module.functions) names += function.name + " ";
    }
    std::vector<std::string> seen;
  } names;
  const Target target = GENERATE(cpu_target(16), cuda_target(80));
  const CompiledKernel kernel =
      compile_verified(kPrograms + "shifted_by_calls", "", {.target = target, .instruments = {&names}});
  CHECK(names.seen.front() == "shifted_by_calls add_in_halves copy_rows add_to ");
  CHECK(names.seen[1] == "shifted_by_calls copy_rows ");
  CHECK(names.seen.end()[-2] == "shifted_by_calls copy_rows ");
  CHECK(names.seen.back() == "shifted_by_calls ");
  CHECK(kernel.entries.size() == 3);
}

std::string error_in(const std::string& body, const std::string& parameters = "x: T.handle") {
  const ScratchFolder folder;
  folder.write("callees.py", R"(import tilelang.language as T
@T.prim_func(private=True)
def wipe(Y: T.Tensor((8,), 'int32')): T.clear(Y)
@T.prim_func(private=True)
def narrow(Y: T.Tensor((4,), 'int32')): Y[0] = 0
@T.prim_func(private=True)
def both(Y: T.Tensor((8,), 'int32'), Z: T.Tensor((8,), 'int32'), n: T.int32):
 with T.Kernel(1): Y[0] = Z[n]
@T.prim_func
def public(Y: T.Tensor((8,), 'int32')):
 with T.Kernel(1): Y[0] = 0
)");
  const std::string text = "from tvm.script import tir as T; from callees import *\n@T.prim_func\ndef k(" + parameters +
                           "):\n X = T.match_buffer(x, (8,), 'int32')\n " + body + "\n";
  try {
    compile_verified(folder.write("k.py", text) + ":k", "", {cpu_target(16)});
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("what the plain form and private functions cannot mean is refused at its line") {
  const std::string threads = "for t in T.thread_binding(8, thread='threadIdx.x'):";
  const std::string blocks = "for b in T.thread_binding(8, thread='blockIdx.x'):";
  const std::vector<std::array<std::string, 3>> cases = {
      {"for t in T.thread_binding(8, thread='vthread'): pass", ":5:", "cannot be bound to 'vthread'"},
      {"for t in T.thread_binding(0, thread='blockIdx.x'): pass", ":5:", "1 to 2^31 - 1 iterations"},
      {blocks + "\n  for t in T.thread_binding(b, thread='threadIdx.x'): pass", ":6:", "needs static integers"},
      {blocks + "\n  " + blocks + " X[b] = 0", ":6:", "blockIdx.x is bound twice"},
      {threads + "\n  X[t] = 0\n  " + blocks + " X[b] = 0", ":7:", "must enclose all the work"},
      {"with T.Kernel(1):\n  " + blocks + " X[b] = 0", ":6:", "must enclose all the work"},
      {threads + " break", ":5:", "cannot leave T.thread_binding"},
      {threads + "\n  for i in range(t): T.sync_threads()", ":6:", "all threads must reach this together"},
      {threads + "\n  T.fill(X, t)", ":6:", "must be the same in every thread"},
      {blocks + "\n  v = T.alloc_var('int32')\n  " + threads + " v += t", ":7:", "'v', which is local outside it"},
      {threads + "\n  for u in T.thread_binding(9, thread='threadIdx.x'): X[u] = 0", ":6:", "longer than the one"},
      {threads + "\n  s = T.alloc_var('int32', 4)\n  while s > 0:\n   T.sync_threads()\n   if t > 0: s -= 1",
       ":8:", "all threads must reach this together"},
      {threads + "\n  s = T.alloc_var('int32', 4)\n  while s > 0:\n   T.sync_threads()\n   s -= X[t]",
       ":8:", "all threads must reach this together"},
      {threads + "\n  with T.block('a'): X[t] = 0", ":6:", "hint: TVM's schedule blocks are not read"},
      {threads + "\n  Z = T.alloc_buffer((8,))", ":6:", "hint: give it scope='shared'"},
      {"n = T.int32()", ":5:", "hint: write n = T.dynamic"},
      {"Z = T.alloc_shared((8,), 'int32')", ":5:", "inside the T.thread_binding loops over blocks"},
      {"for i in range(2):\n  " + blocks + " X[b] = 0", ":5:", "a loop is not supported outside a launch"},
      {"Z = T.match_buffer(x, (8,), 'int32')", ":5:", "the handle 'x' is matched twice"},
      {"Z = T.match_buffer(X, (8,), 'int32')", ":5:", "expected a T.handle parameter"},
      {"Z = T.match_buffer(x, (8, 8), 'int32', strides=(1,))", ":5:", "a stride of 0 or more for each axis"},
      {"Z = T.match_buffer(x, (8,), 'int32', elem_offset=4)", ":5:", "must be 0"},
      {blocks + " wipe(X)", ":5:", "with tile operations or tile loops cannot be inlined into a launch: wipe"},
      {blocks + " narrow(X)", ":5:", "the parameter 'Y' is int32 (4,), but 'X' is int32 (8,)"},
      {"@T.prim_func(private=True)\n def again(): again()\n " + blocks + " again()", ":6:", "'again' calls itself"},
      {blocks + "\n  @T.prim_func(private=True)\n  def inner(): X[b] = 0\n  inner()", ":7:", "buffer out of scope: X"},
      {"public(X)", ":5:", "the kernel 'public' cannot be called"},
      {"both(X, X, 0)", ":5:", "cannot be given one tensor twice"},
      {"both(X, X, X[0])", ":5:", "the argument 'n' must be static"},
  };
  for (const auto& [body, line, cause] : cases) {
    CAPTURE(body);
    CHECK_THAT(error_in(body), HasText("k.py" + line) && HasText(cause));
  }
  CHECK(error_in(blocks + " X[b] = 0") == "no error");
  CHECK_THAT(error_in(blocks + " X[b] = 0", "x: T.handle, y: T.handle"),
             HasText("k.py:3:") && HasText("the handle 'y' is never matched"));
}

TEST_CASE("a kernel in an @I.ir_module is refused at its class") {
  const ScratchFolder folder;
  const std::string path = folder.write(
      "k.py",
      "from tvm.script import ir as I, tir as T\n@I.ir_module\nclass Module:\n @T.prim_func\n def main(): pass\n");
  for (const std::string name : {"", ":main"}) {
    CHECK_THROWS_WITH(language::Kernel(path + name), HasText("k.py:2:") && HasText("functions of an @I.ir_module"));
  }
}

TEST_CASE("on a GPU iteration t runs on thread t, and its arrays stay in registers across a barrier") {
  const ScratchFolder folder;
  const std::string path = folder.write("k.py", R"(import tilelang.language as T
@T.prim_func
def k(X: T.Tensor((512,), "float32"), Y: T.Tensor((512, 64), "float32")):
    for ty in T.thread_binding(32, thread="threadIdx.y"):
        for tx in T.thread_binding(16, thread="threadIdx.x"):
            t = ty * 16 + tx
            staged = T.alloc_shared((512,), "float32")
            sums = T.alloc_local((64,), "float32")
            T.clear(sums)
            staged[t] = X[t]
            T.sync_threads()
            for i in T.unroll(64):
                sums[i] += staged[i] * t
            T.sync_threads()
            T.copy(sums, Y[t, :])
)");
  const CompiledKernel kernel = compile_verified(path, "", {cuda_target(86)});
  CHECK_THAT(kernel.source,
             HasText("staged[thread] = X[thread];") && HasText("float sums[64]") && !HasText("_exchange"));
  if (TILEWRIGHT_CUDA)
    CHECK(toolchain::open_toolchain(cuda_target(86))->build(kernel.source).resources.stack_bytes == 0);
}

}  // namespace
}  // namespace tw::test

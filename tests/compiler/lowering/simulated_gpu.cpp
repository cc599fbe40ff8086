#include "tests/compiler/lowering/simulated_gpu.h"

#include <fmt/core.h>
#include <ucontext.h>

#include <algorithm>
#include <deque>

#include "compiler/ir/math.h"
#include "runner/launch/cpu_kernel.h"
#include "runner/toolchain/toolchain.h"
#include "tests/compiler/lowering/simulated_instructions.h"

namespace tw::test {
namespace {

/// What the built source and the simulator share.
struct Link {
  void (*execute)(Link* link, const char* text, void* const* operands);
  char* shared;
  void (*run_thread)(void* const* tensors, int entry, int block, int thread);
  unsigned assert_record;
};

constexpr size_t kSharedBytes = 256 << 10;

constexpr std::string_view kCudaOnTheHost = R"(
#define __device__ static
#define __forceinline__ inline
#define __global__
#define __builtin_exp10f(x) __builtin_powf(10, x)
#define __builtin_exp10(x) __builtin_pow(10, x)
#define __shared__
#define __launch_bounds__(n)
#define __align__(n) __attribute__((aligned(n)))
struct Link {
  void (*execute)(Link*, const char*, void* const*);
  char* shared;
  void (*run_thread)(void* const*, int, int, int);
  unsigned assert_record;
};
static Link* tw_link;
static struct { int x; } threadIdx, blockIdx;
extern "C" { __attribute__((visibility("hidden"))) __align__(128) char tw_memory[256 << 10]; }
template <class... T> __attribute__((noinline)) static void tw_asm(const char* text, T&&... operands) {
  void* const places[] = {(void*)&operands..., nullptr};
  tw_link->execute(tw_link, text, places);
}
extern "C" int printf(const char*, ...);
static void __threadfence_system() {}
static void __trap() { tw_asm("trap;"); }
static void __syncthreads() { tw_asm("bar.sync 0;"); }
static long __cvta_generic_to_shared(const void* p) { return (const char*)p - tw_memory; }
static float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
)";

/// Turns `asm volatile("text" : "=r"(a) : "r"(b));` into `tw_asm("text", (a), (b));`.
std::string with_asm_as_calls(std::string source) {
  for (size_t start = 0; (start = source.find(" asm", start)) != std::string::npos; ++start) {
    const size_t text = source.find('"', start);
    const size_t text_end = source.find('"', text + 1) + 1;
    const size_t end = source.find(");\n", text_end);
    std::string call = " tw_asm(" + source.substr(text, text_end - text);
    for (size_t at = text_end; (at = source.find("\"(", at)) < end;) {
      const size_t first = ++at;
      for (int depth = 0; (depth += source[at] == '(' ? 1 : source[at] == ')' ? -1 : 0) > 0;) ++at;
      call += ", " + source.substr(first, at + 1 - first);
    }
    source.replace(start, end - start, call);
  }
  return source;
}

std::string host_source(const CompiledKernel& kernel, size_t tensors) {
  std::string source(kCudaOnTheHost);
  for (const auto& [name, arity] : ir::kMathFunctions) {
    for (const char* suffix : {"f", ""}) {
      source += fmt::format("template <class... T> static auto {0}{1}(T... x) {{ return __builtin_{0}{1}(x...); }}\n",
                            name, suffix);
    }
  }
  source += with_asm_as_calls(kernel.source);
  source +=
      "struct Any { void* p; template <class T> operator T*() const { return (T*)p; } };\n"
      "static void run_thread(void* const* tensors, int entry, int block, int thread) {\n"
      "  blockIdx.x = block, threadIdx.x = thread;\n";
  if (!kernel.assertions.empty()) source += "  tw_assert_record = &tw_link->assert_record;\n";
  for (size_t entry = 0; entry < kernel.entries.size(); ++entry) {
    source += fmt::format("  if (entry == {}) {}(", entry, kernel.entries[entry].symbol);
    for (size_t n = 0; n < tensors; ++n) source += fmt::format("{}Any{{tensors[{}]}}", n > 0 ? ", " : "", n);
    source += ");\n";
  }
  return source +
         "}\nextern \"C\" void connect(void* const* link, char*, int) {\n"
         "  tw_link = (Link*)*link, tw_link->shared = tw_memory, tw_link->run_thread = run_thread;\n}\n";
}

class Simulator : public Link {
 public:
  explicit Simulator(const std::vector<tensors::TensorView>& tensors) : Link{&on_instruction}, tensors_(tensors) {
    for (const tensors::TensorView& tensor : tensors) pointers_.push_back(tensor.data);
  }

  void run_block(const Entry& entry, int entry_number, int block) {
    memory_ = {shared, static_cast<size_t>(entry.memory_bytes)};
    std::fill_n(shared, kSharedBytes, '\xFF');
    entry_ = entry_number;
    block_ = block;
    threads_.resize(entry.threads);
    for (Thread& thread : threads_) start(thread);
    const int warps = static_cast<int>(entry.threads + 31) / 32;
    for (int turn = block;; ++turn) {
      for (int n = 0; n < warps; ++n) run_warp(turn % 4 < 2 ? n : warps - 1 - n);
      const auto ended = std::ranges::count(threads_, true, &Thread::ended);
      if (ended == entry.threads) break;
      if (ended > 0) throw std::runtime_error("some threads ended while others wait at a barrier");
    }
    if (!std::all_of(shared + memory_.size(), shared + kSharedBytes, [](char byte) { return byte == '\xFF'; })) {
      throw std::runtime_error("a write past the shared memory");
    }
  }

  std::vector<Assertion> assertions;

 private:
  struct Thread {
    ucontext_t context;
    std::unique_ptr<char[]> stack;
    Instruction waits_at;
    AsyncCopies copies;
    bool ended;
  };

  void start(Thread& thread) {
    constexpr size_t kStackBytes = 128 << 10;
    if (!thread.stack) thread.stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
    thread.copies = {};
    thread.ended = false;
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.stack.get(), .ss_size = kStackBytes};
    thread.context.uc_link = &scheduler_;
    const auto main = +[](Simulator* self) {
      self->run_thread(self->pointers_.data(), self->entry_, self->block_, self->running_);
      self->threads_[self->running_].ended = true;
    };
    makecontext(&thread.context, reinterpret_cast<void (*)()>(main), 1, this);
  }

  static void on_instruction(Link* link, const char* text, void* const* operands) {
    auto& self = static_cast<Simulator&>(*link);
    Thread& thread = self.threads_[self.running_];
    thread.waits_at = Instruction(text, operands);
    if (thread.waits_at.is("cvt.")) return run_cvt(thread.waits_at);
    swapcontext(&thread.context, &self.scheduler_);
  }

  /// Runs a thread until it ends or needs other threads.
  void run_alone(int number) {
    Thread& thread = threads_[running_ = number];
    for (;;) {
      swapcontext(&scheduler_, &thread.context);
      if (thread.ended) thread.waits_at = {};
      if (thread.waits_at.is("trap")) throw std::runtime_error(assertions.at(assert_record - 1).report);
      if (!thread.waits_at.is("cp.async")) return;
      thread.copies.run(thread.waits_at, memory_, tensors_);
    }
  }

  /// Runs a warp until it ends or reaches a barrier.
  void run_warp(int number) {
    const int lanes = std::min(32, static_cast<int>(threads_.size()) - number * 32);
    for (;;) {
      Warp warp{};
      for (int lane = 0; lane < lanes; ++lane) {
        run_alone(number * 32 + lane);
        warp[lane] = &threads_[number * 32 + lane].waits_at;
        if (warp[lane]->opcode != warp[0]->opcode)
          throw std::runtime_error("a warp's lanes reach different instructions");
      }
      if (warp[0]->opcode.empty() || warp[0]->is("bar.sync")) return;
      if (lanes == 32 && warp[0]->is("ldmatrix.")) {
        run_ldmatrix(warp, memory_);
      } else if (lanes == 32 && warp[0]->is("mma.")) {
        run_mma(warp);
      } else {
        throw std::runtime_error(fmt::format("cannot run {} on {} lanes", warp[0]->opcode, lanes));
      }
    }
  }

  const std::vector<tensors::TensorView>& tensors_;
  std::vector<void*> pointers_;
  std::span<char> memory_;
  std::deque<Thread> threads_;
  ucontext_t scheduler_{};
  int entry_ = 0;
  int block_ = 0;
  int running_ = 0;
};

}  // namespace

void simulate_on_host(const CompiledKernel& kernel, const std::vector<tensors::TensorView>& tensors) {
  static const auto compiler = toolchain::open_toolchain(cpu_target(16));
  const launch::CpuKernel library(compiler->build(host_source(kernel, tensors.size())).image, {{{"connect", 1}}});
  Simulator simulator(tensors);
  simulator.assertions = kernel.assertions;
  void* const link = static_cast<Link*>(&simulator);
  launch::ThreadPool this_thread(1);
  library.run(this_thread, &link);
  for (size_t entry = 0; entry < kernel.entries.size(); ++entry) {
    for (int block = 0; block < kernel.entries[entry].blocks; ++block) {
      simulator.run_block(kernel.entries[entry], static_cast<int>(entry), block);
    }
  }
}

}  // namespace tw::test

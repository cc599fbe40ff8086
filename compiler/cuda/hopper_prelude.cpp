#include "compiler/cuda/hopper_prelude.h"

#include <fmt/core.h>

#include <map>

#include "compiler/cuda/operand_list.h"
#include "compiler/cuda/tensor_cores.h"
#include "compiler/cuda/warpgroup_gemm.h"

namespace tw::cuda {
namespace {

const std::map<std::string, std::string_view> kHopperFunctions = {
    {"tw_tensor_map", "struct __align__(64) tw_tensor_map { unsigned char bytes[128]; };\n"},
    {"tw_prefetch_map", R"(__device__ __forceinline__ void tw_prefetch_map(const void* map) {
  asm volatile("prefetch.tensormap [%0];" :: "l"(map) : "memory");
}
)"},
    {"tw_elect", R"(// True for one lane of the warp.
__device__ __forceinline__ bool tw_elect() {
  unsigned elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}
)"},
    {"tw_give_registers", R"(template <int Left> __device__ __forceinline__ void tw_give_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(Left));
}
)"},
    {"tw_take_registers", R"(template <int Total> __device__ __forceinline__ void tw_take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(Total));
}
)"},
    {"tw_barrier_among", R"(template <int Threads> __device__ __forceinline__ void tw_barrier_among() {
  asm volatile("bar.sync 1, %0;" :: "n"(Threads) : "memory");
}
)"},
    {"tw_keep_order",
     R"(// A loop that is never entered. Without it the assembler moves a wait above the work that is meant to hide it.
__device__ __forceinline__ void tw_keep_order() {
  asm volatile("{ .reg .pred p; again: setp.gt.u32 p, %0, 1; @p nanosleep.u32 1; @p bra again; }"
               :: "r"(gridDim.y) : "memory");
}
)"},
    {"tw_take_turn", R"(// Waits until the warpgroup before this one has passed the turn on.
__device__ __forceinline__ void tw_take_turn() {
  asm volatile("bar.sync %0, 256;" :: "r"(2 + threadIdx.x / 128) : "memory");
}
)"},
    {"tw_pass_turn", R"(template <int Groups> __device__ __forceinline__ void tw_pass_turn() {
  asm volatile("bar.arrive %0, 256;" :: "r"(2 + (threadIdx.x / 128 + 1) % Groups) : "memory");
}
)"},
    {"tw_cluster_barrier", R"(// Among the cluster's threads that have not ended.
__device__ __forceinline__ void tw_cluster_barrier() {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
}
)"},
    {"tw_cluster_start", R"(// A barrier that orders only what tw_fence_mbarrier_init has released.
__device__ __forceinline__ void tw_cluster_start() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait.acquire;" ::: "memory");
}
)"},
    {"tw_fence_proxy", R"(__device__ __forceinline__ void tw_fence_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
)"},
    {"tw_warp_barrier", "__device__ __forceinline__ void tw_warp_barrier() { __syncwarp(); }\n"},
    {"tw_fence_mbarrier_init", R"(__device__ __forceinline__ void tw_fence_mbarrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
)"},
    {"tw_mbarrier_init", R"(__device__ __forceinline__ void tw_mbarrier_init(void* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
               :: "r"((unsigned)__cvta_generic_to_shared(barrier)), "r"(arrivals) : "memory");
}
)"},
    {"tw_mbarrier_wait", R"(__device__ __forceinline__ void tw_mbarrier_wait(void* barrier, int parity) {
  asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again; }"
               :: "r"((unsigned)__cvta_generic_to_shared(barrier)), "r"(parity) : "memory");
}
)"},
    {"tw_mbarrier_expect", R"(__device__ __forceinline__ void tw_mbarrier_expect(void* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :: "r"((unsigned)__cvta_generic_to_shared(barrier)), "r"(bytes) : "memory");
}
)"},
    {"tw_mbarrier_release", R"(// The warp arrives once at this barrier in each block of the cluster.
template <int Blocks> __device__ __forceinline__ void tw_mbarrier_release(void* barrier) {
  const unsigned address = (unsigned)__cvta_generic_to_shared(barrier), lane = threadIdx.x % 32;
  if constexpr (Blocks == 1) {
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }"
                 :: "r"(address), "r"(lane) : "memory");
  } else {
    asm volatile("{ .reg .pred p; .reg .b32 there; setp.lt.u32 p, %1, %3; mapa.shared::cluster.u32 there, %0, %2;"
                 "  @p mbarrier.arrive.shared::cluster.b64 _, [there]; }"
                 :: "r"(address), "r"(lane), "r"(lane % Blocks), "n"(Blocks) : "memory");
  }
}
)"},
    {"tw_tma_store_wait", R"(// Until all but the lane's last N stores have read their shared memory.
template <int N> __device__ __forceinline__ void tw_tma_store_wait() {
  asm volatile("cp.async.bulk.wait_group.read %0;" :: "n"(N) : "memory");
}
)"},
    {"tw_stmatrix", R"(__device__ __forceinline__ void tw_stmatrix(void* row, const void* registers) {
  const unsigned* const from = (const unsigned*)registers;
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
               :: "r"((unsigned)__cvta_generic_to_shared(row)), "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
               : "memory");
}
)"},
    {"tw_descriptor", R"(// A wgmma operand in `tile`. `low` holds its offset and the panels' stride, `high` the rest.
__device__ __forceinline__ long long tw_descriptor(const void* tile, unsigned low, unsigned high) {
  long long descriptor;
  asm("mov.b64 %0, {%1, %2};"
      : "=l"(descriptor) : "r"((((unsigned)__cvta_generic_to_shared(tile) & 0x3ffff) >> 4) + low), "r"(high));
  return descriptor;
}
)"},
    {"tw_uniform", R"(__device__ __forceinline__ int tw_uniform(int value) { return __shfl_sync(0xffffffff, value, 0); }
)"},
    {"tw_wgmma_fence", R"(__device__ __forceinline__ void tw_wgmma_fence() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
)"},
    {"tw_wgmma_commit", R"(__device__ __forceinline__ void tw_wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
)"},
    {"tw_wgmma_wait", R"(template <int N> __device__ __forceinline__ void tw_wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(N) : "memory");
}
)"},
};

std::string pin(const std::string& name, std::string_view type, char constraint) {
  return fmt::format(R"(template <int N> __device__ __forceinline__ void {0}(void* registers) {{
  #pragma unroll
  for (int i = 0; i < N; ++i) asm volatile("" : "+{2}"((({1}*)registers)[i]) :: "memory");
}}
)",
                     name, type, constraint);
}

std::string rounding_stmatrix(const std::string& name, std::string_view ptx_type) {
  return fmt::format(R"(__device__ __forceinline__ void {0}(void* row, const float* from) {{
  asm volatile("{{ .reg .b32 a, b, c, d; cvt.rn.{1}x2.f32 a, %2, %1; cvt.rn.{1}x2.f32 b, %4, %3;"
               "  cvt.rn.{1}x2.f32 c, %6, %5; cvt.rn.{1}x2.f32 d, %8, %7;"
               "  stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {{a, b, c, d}}; }}"
               :: "r"((unsigned)__cvta_generic_to_shared(row)), {2} : "memory");
}}
)",
                     name, ptx_type, numbered("\"f\"(from[{}])", 8));
}

/// The instruction counts axes from the contiguous one, and the function's parameters from the tensor's first.
std::string coordinates(int rank, int first_operand) {
  std::string text;
  for (int axis = rank - 1; axis >= 0; --axis) text += fmt::format("%{}{}", first_operand + axis, axis > 0 ? ", " : "");
  return text;
}

std::string tma_load(const std::string& name, int rank, bool multicasts) {
  return fmt::format(R"(__device__ __forceinline__ void {0}(void* to, void* barrier, {1}const void* map, {2}) {{
  asm volatile("cp.async.bulk.tensor.{3}d.shared::cluster.global.mbarrier::complete_tx::bytes{4}"
               " [%0], [%2, {{{5}}}], [%1]{6};"
               :: "r"((unsigned)__cvta_generic_to_shared(to)), "r"((unsigned)__cvta_generic_to_shared(barrier)),
                  "l"(map), {7}{8} : "memory");
}}
)",
                     name, multicasts ? "unsigned short blocks, " : "", numbered("int i{}", rank), rank,
                     multicasts ? ".multicast::cluster" : "", coordinates(rank, 3),
                     multicasts ? fmt::format(", %{}", 3 + rank) : "", numbered("\"r\"(i{})", rank),
                     multicasts ? ", \"h\"(blocks)" : "");
}

std::string tma_store(const std::string& name, int rank) {
  return fmt::format(R"(// One lane starts to store what the whole warp has written.
__device__ __forceinline__ void {0}(const void* from, const void* map, {1}) {{
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncwarp();
  asm volatile("{{ .reg .pred p; elect.sync _|p, 0xffffffff;"
               "  @p cp.async.bulk.tensor.{2}d.global.shared::cta.bulk_group [%1, {{{3}}}], [%0];"
               "  cp.async.bulk.commit_group; }}"
               :: "r"((unsigned)__cvta_generic_to_shared(from)), "l"(map), {4} : "memory");
}}
)",
                     name, numbered("int i{}", rank), rank, coordinates(rank, 2), numbered("\"r\"(i{})", rank));
}

/// The template's arguments say whether the depth of `a`, and of `b`, runs down the rows of its tile. An `a` in
/// registers has no such argument.
std::string wgmma(const std::string& name, const MmaForm& form, int width, bool from_registers) {
  const bool on_floats = form.accumulator == ir::kFloat32;
  const int sums = width / 2 * form.accumulator.bytes() / 4;
  const int b = sums + (from_registers ? 4 : 1);
  std::string options = form.input.is_float() ? ", 1, 1" : "";
  if (form.input.bits == 16) options += ", " + numbered("%{}", from_registers ? 1 : 2, b + 2);
  return fmt::format(
      R"(template <{orders}> __device__ __forceinline__ void {name}(void* sums, {a_type} a, long long b, bool adds) {{
  {sum}* const c = ({sum}*)sums;
  asm volatile("{{ .reg .pred p; setp.ne.b32 p, %{adds}, 0;"
               "  wgmma.mma_async.sync.aligned.m64n{width}k{depth}.{types} {{{c}}}, {a}, %{b}, p{options}; }}"
               : {outputs}
               : {a_inputs}, "l"(b), "r"((int)adds), {order_inputs});
}}
)",
      fmt::arg("orders", from_registers ? "int B" : "int A, int B"), fmt::arg("name", name),
      fmt::arg("a_type", from_registers ? "const void*" : "long long"),
      fmt::arg("sum", on_floats ? "float" : "unsigned"), fmt::arg("adds", b + 1), fmt::arg("width", width),
      fmt::arg("depth", form.depth()), fmt::arg("types", form.types.substr(0, form.types.rfind('.'))),
      fmt::arg("c", numbered("%{}", sums)),
      fmt::arg("a", from_registers ? "{" + numbered("%{}", 4, sums) + "}" : numbered("%{}", 1, sums)), fmt::arg("b", b),
      fmt::arg("options", options), fmt::arg("outputs", numbered(on_floats ? "\"+f\"(c[{}])" : "\"+r\"(c[{}])", sums)),
      fmt::arg("a_inputs", from_registers ? numbered("\"r\"(((const unsigned*)a)[{}])", 4) : "\"l\"(a)"),
      fmt::arg("order_inputs", from_registers ? R"("n"(B))" : R"("n"(A), "n"(B))"));
}

}  // namespace

std::string hopper_function(const std::string& name) {
  if (const auto found = kHopperFunctions.find(name); found != kHopperFunctions.end())
    return std::string(found->second);
  if (name == "tw_pin_floats") return pin(name, "float", 'f');
  if (name == "tw_pin_words") return pin(name, "unsigned", 'r');
  if (name == "tw_stmatrix_as_float16") return rounding_stmatrix(name, "f16");
  if (name == "tw_stmatrix_as_bfloat16") return rounding_stmatrix(name, "bf16");
  if (name.starts_with("tw_tma_")) {
    for (int rank = 2; rank <= 5; ++rank) {
      if (name == fmt::format("tw_tma_load_{}d", rank)) return tma_load(name, rank, false);
      if (name == fmt::format("tw_tma_multicast_{}d", rank)) return tma_load(name, rank, true);
      if (name == fmt::format("tw_tma_store_{}d", rank)) return tma_store(name, rank);
    }
  }
  for (const MmaForm& form : kMmaForms) {
    for (int width = 8; width <= kWidestWgmma && name.starts_with("tw_wgmma_"); width += 8) {
      const std::string function = wgmma_function(form, width);
      if (name == function) return wgmma(name, form, width, false);
      if (name == function + std::string(kFromRegisters)) return wgmma(name, form, width, true);
    }
  }
  return {};
}

}  // namespace tw::cuda

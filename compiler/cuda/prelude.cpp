#include "compiler/cuda/prelude.h"

#include <fmt/core.h>

#include <map>

#include "compiler/cuda/atomics.h"
#include "compiler/cuda/hopper_prelude.h"
#include "compiler/cuda/operand_list.h"
#include "compiler/cuda/tensor_cores.h"
#include "compiler/emit/float8.h"

namespace tw::cuda {
namespace {

const std::map<std::string, std::string_view> kFixedFunctions = {
    {"tw_barrier", "__device__ __forceinline__ void tw_barrier() { __syncthreads(); }\n"},
    {"tw_fail_assert", R"(__device__ unsigned* tw_assert_record;  // The launcher points this at the host's memory.
__device__ __forceinline__ void tw_fail_assert(unsigned number) {
  if (tw_assert_record) *(volatile unsigned*)tw_assert_record = number;
  __threadfence_system();
  __trap();
}
)"},
    {"tw_print", R"(template <class... T> __device__ __forceinline__ void tw_print(const char* format, T... values) {
  printf(format, values...);
}
)"},
    {"tw_fence", "__device__ __forceinline__ void tw_fence() { __threadfence(); }\n"},
    {"tw_compare_exchange",
     R"(template <class T> __device__ __forceinline__ T tw_compare_exchange(void* place, T expected, T next) {
  if constexpr (sizeof(T) == 2) {
    asm volatile("atom.cas.b16 %0, [%1], %0, %2;" : "+h"(expected) : "l"(place), "h"(next) : "memory");
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("atom.cas.b32 %0, [%1], %0, %2;" : "+r"(expected) : "l"(place), "r"(next) : "memory");
  } else {
    asm volatile("atom.cas.b64 %0, [%1], %0, %2;" : "+l"(expected) : "l"(place), "l"(next) : "memory");
  }
  return expected;
}
)"},
    {"tw_shuffle_xor", R"(template <class T> __device__ __forceinline__ T tw_shuffle_xor(T x, int distance) {
  return __shfl_xor_sync(0xffffffff, x, distance);
}
)"},
    {"tw_popcount", R"(template <class T> __device__ __forceinline__ int tw_popcount(T x) {
  return __popcll((unsigned long long)x << (64 - 8 * sizeof x));
}
)"},
    {"tw_clz", R"(template <class T> __device__ __forceinline__ int tw_clz(T x) {
  return x == 0 ? 8 * sizeof x : __clzll((unsigned long long)x << (64 - 8 * sizeof x));
}
)"},
    {"tw_fast_exp2", R"(__device__ __forceinline__ float tw_fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
)"},
    {"tw_fast_divide", R"(__device__ __forceinline__ float tw_fast_divide(float a, float b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
)"},
    {"tw_cp_async",
     R"(// If `wanted`, starts to copy N bytes, or to write N zeros where the source is not `inside` its tensor.
template <int N> __device__ __forceinline__ void tw_cp_async(void* to, const void* from, bool inside, bool wanted) {
  const unsigned address = (unsigned)__cvta_generic_to_shared(to);
  if constexpr (N == 16) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %4, 0; @p cp.async.cg.shared.global.L2::128B [%0], [%1], %2, %3; }"
                 :: "r"(address), "l"(from), "n"(N), "r"(inside ? N : 0), "r"((int)wanted) : "memory");
  } else {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %4, 0; @p cp.async.ca.shared.global [%0], [%1], %2, %3; }"
                 :: "r"(address), "l"(from), "n"(N), "r"(inside ? N : 0), "r"((int)wanted) : "memory");
  }
}
)"},
    {"tw_cp_async_commit", R"(__device__ __forceinline__ void tw_cp_async_commit() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}
)"},
    {"tw_cp_async_wait", R"(template <int N> __device__ __forceinline__ void tw_cp_async_wait() {
  asm volatile("cp.async.wait_group %0;" :: "n"(N) : "memory");
}
)"},
    {"tw_bfloat16_to_float32", R"(__device__ __forceinline__ float tw_bfloat16_to_float32(unsigned short x) {
  return __uint_as_float((unsigned)x << 16);
}
)"},
    {"tw_float16_to_float32", R"(__device__ __forceinline__ float tw_float16_to_float32(unsigned short x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}
)"},
};

std::string rounding(const std::string& name, std::string_view type, std::string_view ptx_type, int lanes) {
  if (lanes == 1) {
    return fmt::format(R"(__device__ __forceinline__ unsigned short {}(float x) {{
  unsigned short narrow;
  asm("cvt.rn.{}.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}}
)",
                       name, ptx_type);
  }
  return fmt::format(R"(__device__ __forceinline__ tw_{1}x{3} {0}(tw_float32x{3} x) {{
  tw_{1}x{3} narrow;
  #pragma unroll
  for (int i = 0; i < {3}; i += 2) {{
    asm("cvt.rn.{2}x2.f32 %0, %1, %2;" : "=r"(*(unsigned*)&narrow.lane[i]) : "f"(x.lane[i + 1]), "f"(x.lane[i]));
  }}
  return narrow;
}}
)",
                     name, type, ptx_type, lanes);
}

/// Chips from sm_89 on convert pairs of float8, to and from those of float16 and float32.
std::string float8_conversion(const std::string& name) {
  const std::string plain = emit::float8_conversion(name, "__device__ __forceinline__");
  const std::string_view type = name.find("e4m3") != std::string::npos ? "e4m3x2" : "e5m2x2";
  const std::string body = name.ends_with("_to_float32") ? fmt::format(R"(  float wide;
  asm("{{ .reg .b32 pair; .reg .b16 low, high; cvt.rn.f16x2.{} pair, %1; mov.b32 {{low, high}}, pair;"
      "  cvt.f32.f16 %0, low; }}" : "=f"(wide) : "h"((unsigned short)x));
  return wide;)",
                                                                       type)
                                                         : fmt::format(R"(  unsigned short pair;
  asm("cvt.rn.satfinite.{}.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
  return pair;)",
                                                                       type);
  return fmt::format("#if __CUDA_ARCH__ >= 890\n{}\n{}\n}}\n#else\n{}#endif\n", plain.substr(0, plain.find('\n')), body,
                     plain);
}

std::string ldmatrix(const std::string& name, int pieces, bool transposes) {
  return fmt::format(R"(__device__ __forceinline__ void {}(void* registers, const void* row) {{
  unsigned* const to = (unsigned*)registers;
  asm volatile("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {{{}}}, [%{}];"
               : {} : "r"((unsigned)__cvta_generic_to_shared(row)));
}}
)",
                     name, pieces, transposes ? ".trans" : "", numbered("%{}", pieces), pieces,
                     numbered("\"=r\"(to[{}])", pieces));
}

std::string mma_function(const MmaForm& form) {
  const bool on_floats = form.accumulator == ir::kFloat32;
  const int sums = form.accumulator.bytes();  // Four elements, in registers of four bytes.
  return fmt::format(
      R"(__device__ __forceinline__ void {0}(void* sums, const void* a_registers, const void* b_registers) {{
  {1}* const c = ({1}*)sums;
  const unsigned *const a = (const unsigned*)a_registers, *const b = (const unsigned*)b_registers;
  asm volatile("mma.sync.aligned.m16n8k{2}.row.col.{3} {{{4}}}, {{{5}}}, {{{6}}}, {{{4}}};"
               : {7}
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}}
)",
      form.function, on_floats ? "float" : "unsigned", form.depth(), form.types, numbered("%{}", sums),
      numbered("%{}", 4, sums), numbered("%{}", 2, sums + 4),
      numbered(on_floats ? "\"+f\"(c[{}])" : "\"+r\"(c[{}])", sums));
}

}  // namespace

std::string prelude_function(const std::string& name) {
  if (const auto found = kFixedFunctions.find(name); found != kFixedFunctions.end()) return std::string(found->second);
  for (const MmaForm& form : kMmaForms) {
    if (name == form.function) return mma_function(form);
  }
  for (const int pieces : {2, 4}) {
    if (name.starts_with(fmt::format("tw_ldmatrix_x{}", pieces)))
      return ldmatrix(name, pieces, name.ends_with("_trans"));
  }
  for (const int lanes : {1, 2, 4, 8, 16}) {
    const std::string from = "tw_" + to_string(ir::kFloat32.with_lanes(lanes));
    if (name == from + "_to_float16") return rounding(name, "float16", "f16", lanes);
    if (name == from + "_to_bfloat16") return rounding(name, "bfloat16", "bf16", lanes);
  }
  if (name.starts_with("tw_float8") || name.starts_with("tw_float32_to_float8")) return float8_conversion(name);
  return name.starts_with("tw_atomic_") ? atomic_function(name) : hopper_function(name);
}

}  // namespace tw::cuda

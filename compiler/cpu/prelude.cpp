#include "compiler/cpu/prelude.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <vector>
#include "compiler/cpu/dot_functions.h"
#include "compiler/cpu/vector_float8.h"
#include "compiler/cpu/vector_math.h"
#include "compiler/emit/float8.h"

namespace tw::cpu {
namespace {

const std::map<std::string, std::string_view> kScalarFunctions = {
    {"tw_splat", "template <class V, class T> static inline V tw_splat(T x) { return x - V{}; }\n"},
    {"tw_prefetch", "static inline void tw_prefetch(const void* line) { __builtin_prefetch(line, 0, 2); }\n"},
    {"tw_prefetch_near", "static inline void tw_prefetch_near(const void* line) { __builtin_prefetch(line); }\n"},
    {"tw_copy_bytes",
     "static inline void tw_copy_bytes(void* to, const void* from, int n) { __builtin_memcpy(to, from, n); }\n"},
    {"tw_fail_assert", R"(unsigned tw_assert_record;  // The launcher reads this once the grid has ended.
__attribute__((cold, noinline)) static void tw_fail_assert(unsigned number) {
  __sync_bool_compare_and_swap(&tw_assert_record, 0, number);
}
)"},
    {"tw_print", R"(template <class... T> static void tw_print(const char* format, T... values) {
  __builtin_printf(format, values...);
}
)"},
    {"tw_fence", "static inline void tw_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }\n"},
    {"tw_compare_exchange", R"(template <class T> static inline T tw_compare_exchange(void* place, T expected, T next) {
  return __sync_val_compare_and_swap((T*)place, expected, next);
}
)"},
    {"tw_popcount", R"(template <class T> static inline int tw_popcount(T x) {
  return __builtin_popcountll((unsigned long long)x << (64 - 8 * sizeof x));
}
)"},
    {"tw_clz", R"(template <class T> static inline int tw_clz(T x) {
  return x == 0 ? 8 * sizeof x : __builtin_clzll((unsigned long long)x << (64 - 8 * sizeof x));
}
)"},
    {"tw_bits_of_bfloat16", R"(static inline unsigned short tw_bits_of_bfloat16(float exact) {
  return __builtin_bit_cast(unsigned, exact) >> 16;
}
)"},
    {"tw_bits_of_float16", R"(static inline unsigned short tw_bits_of_float16(float exact) {
  const unsigned bits = __builtin_bit_cast(unsigned, exact), size = bits & 0x7fffffff, sign = bits >> 16 & 0x8000;
  if (size < 0x38800000) return sign | (unsigned)(__builtin_fabsf(exact) * 0x1p24f);
  return sign | (size - (size < 0x7f800000 ? 0x38000000 : 0x70000000)) >> 13;
}
)"},
    {"tw_exp10f", "static inline float tw_exp10f(float x) { return __builtin_powf(10, x); }\n"},
    {"tw_exp10", "static inline double tw_exp10(double x) { return __builtin_pow(10, x); }\n"},
    {"tw_bfloat16_to_float32", R"(static inline float tw_bfloat16_to_float32(unsigned short x) {
  return __builtin_bit_cast(float, (unsigned)x << 16);
}
)"},
    {"tw_float32_to_bfloat16", R"(static inline unsigned short tw_float32_to_bfloat16(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
)"},
    {"tw_float16_to_float32", R"(static inline float tw_float16_to_float32(unsigned short x) {
  const unsigned size = x & 0x7fff;
  const float value = size < 0x400 ? size * 0x1p-24f
                                   : __builtin_bit_cast(float, (size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000));
  return x & 0x8000 ? -value : value;
}
)"},
    {"tw_float32_to_float16", R"(static inline unsigned short tw_float32_to_float16(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x), size = bits & 0x7fffffff, sign = bits >> 16 & 0x8000;
  if (size >= 0x47800000) return sign | (size > 0x7f800000 ? 0x7e00 : 0x7c00);
  if (size < 0x38800000) return sign | (__builtin_bit_cast(unsigned, __builtin_fabsf(x) + 0.5f) & 0x7ff);
  return sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
}
)"},
};

// In these, {0} is the number of lanes, and {1} and {2} are the lanes that interleave the low and the high halves of
// two vectors.
const std::map<std::string_view, std::string_view> kVectorFunctions = {
    {"tw_float16x{0}_to_float32", R"(static inline tw_float32x{0} tw_float16x{0}_to_float32(tw_float16x{0} x) {{
  tw_float32x{0} wide;
  #ifdef __clang__  // Allowed memory, it would pass every value through the stack.
  __asm__("vcvtph2ps %1, %0" : "=v"(wide) : "v"(x));
  #else
  __asm__("vcvtph2ps %1, %0" : "=v"(wide) : "vm"(x));
  #endif
  return wide;
}}
)"},
    {"tw_float32x{0}_to_float16", R"(static inline tw_float16x{0} tw_float32x{0}_to_float16(tw_float32x{0} x) {{
  tw_float16x{0} narrow;
  __asm__("vcvtps2ph $0, %1, %0" : "=x"(narrow) : "x"(x));
  return narrow;
}}
)"},
    {"tw_bfloat16x{0}_to_float32", R"(static inline tw_float32x{0} tw_bfloat16x{0}_to_float32(tw_bfloat16x{0} x) {{
  typedef unsigned Bits __attribute__((vector_size({0} * 4)));
  Bits bits;
  #if !defined(__clang__) && ({0} == 8 && defined(__AVX2__) || {0} == 16 && defined(__AVX512F__))
  __asm__("vpmovzxwd %1, %0" : "=v"(bits) : "vm"(x));  // GCC would widen each half apart.
  #else
  bits = __builtin_convertvector(x, Bits);
  #endif
  return (tw_float32x{0})(bits << 16);
}}
)"},
    {"tw_float32x{0}_to_bfloat16", R"(static inline tw_bfloat16x{0} tw_float32x{0}_to_bfloat16(tw_float32x{0} x) {{
  typedef unsigned Bits __attribute__((vector_size({0} * 4)));
  const Bits bits = (Bits)x;
  return __builtin_convertvector(x != x ? Bits{{}} + 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16, tw_bfloat16x{0});
}}
)"},
    {"tw_transpose_float32x{0}",
     R"(// Interleaving the upper and the lower rows, log2({0}) times over, transposes a square.
static inline void tw_transpose_float32x{0}(float* square) {{
  typedef float Row __attribute__((vector_size({0} * 4), aligned(4)));
  typedef int Lanes __attribute__((vector_size({0} * 4)));
  Row rows[{0}], next[{0}];
  #pragma GCC unroll {0}
  for (int i = 0; i < {0}; ++i) rows[i] = ((Row*)square)[i];
  #pragma GCC unroll 4
  for (int done = 1; done < {0}; done *= 2) {{
    #pragma GCC unroll {0}
    for (int i = 0; i < {0} / 2; ++i) {{
      #ifdef __clang__
      next[2 * i] = __builtin_shufflevector(rows[i], rows[i + {0} / 2], {1});
      next[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + {0} / 2], {2});
      #else
      next[2 * i] = __builtin_shuffle(rows[i], rows[i + {0} / 2], Lanes{{{1}}});
      next[2 * i + 1] = __builtin_shuffle(rows[i], rows[i + {0} / 2], Lanes{{{2}}});
      #endif
    }}
    #pragma GCC unroll {0}
    for (int i = 0; i < {0}; ++i) rows[i] = next[i];
  }}
  #pragma GCC unroll {0}
  for (int i = 0; i < {0}; ++i) ((Row*)square)[i] = rows[i];
}}
)"},
};

std::string interleaving(int lanes, int first) {
  std::vector<int> order;
  for (int lane = first; lane < first + lanes / 2; ++lane) order.insert(order.end(), {lane, lane + lanes});
  return fmt::to_string(fmt::join(order, ", "));
}

}  // namespace

std::string prelude_function(const std::string& name) {
  if (const auto found = kScalarFunctions.find(name); found != kScalarFunctions.end())
    return std::string(found->second);
  if (std::string dot = dot_function(name); !dot.empty()) return dot;
  for (const int lanes : {2, 4, 8, 16}) {
    for (const auto& [pattern, text] : kVectorFunctions) {
      if (fmt::format(fmt::runtime(pattern), lanes) != name) continue;
      return fmt::format(fmt::runtime(text), lanes, interleaving(lanes, 0), interleaving(lanes, lanes / 2));
    }
  }
  if (name.find("float8") == std::string::npos) return vector_math_function(name);
  const std::string scalar = emit::float8_conversion(name, "static inline");
  return scalar.empty() ? vector_float8_conversion(name) : scalar;
}

}  // namespace tw::cpu

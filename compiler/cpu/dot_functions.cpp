#include "compiler/cpu/dot_functions.h"

#include <fmt/core.h>

namespace tw::cpu {
namespace {

// Intel SDM, "LDTILECFG": the palette, then from byte 16 each tile's bytes in a row, then from byte 48 its rows.
constexpr const char* kAmxBegin = R"amx(#define TW_TILE_LOAD(t, row, bytes) \
  __asm__ volatile("tileloadd (%0,%1,1), %%tmm" #t :: "r"(row), "r"(bytes) : "memory")
#define TW_TILE_STORE(t, row, bytes) \
  __asm__ volatile("tilestored %%tmm" #t ", (%0,%1,1)" :: "r"(row), "r"(bytes) : "memory")
#define TW_TILE_DOT(instruction, c, a, b) __asm__ volatile(#instruction " %%tmm" #b ", %%tmm" #a ", %%tmm" #c ::)
static inline void tw_amx_begin() {
  static int is_granted;
  if (!__atomic_load_n(&is_granted, __ATOMIC_ACQUIRE)) {
    long call = 158;  // arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA)
    __asm__ volatile("syscall" : "+a"(call) : "D"(0x1023L), "S"(18L) : "rcx", "r11", "memory");
    __atomic_store_n(&is_granted, 1, __ATOMIC_RELEASE);
  }
  struct Shapes { unsigned char palette[16]; unsigned short bytes[16]; unsigned char rows[16]; };
  static const Shapes shapes = {{1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  __asm__ volatile("ldtilecfg %0" :: "m"(shapes));
}
)amx";

std::string vector_dot(const std::string& name, const std::string& factors, int lanes) {
  const char* instruction = factors == "bfloat16" ? "vdpbf16ps" : lanes == 16 ? "vpdpbusd" : "%{vex%} vpdpbusd";
  const std::string body =
      factors == "int16"
          ? "__asm__(\"vpmaddwd %2, %1, %0\" : \"=v\"(a) : \"v\"(a), \"v\"(b));\n  return sum + (decltype(sum))a;"
          : fmt::format("__asm__(\"{} %2, %1, %0\" : \"+v\"(sum) : \"v\"(a), \"v\"(b));\n  return sum;", instruction);
  return fmt::format("static inline tw_{1}x{2} {0}(tw_{1}x{2} sum, tw_uint32x{2} a, tw_uint32x{2} b) {{\n  {3}\n}}\n",
                     name, factors == "bfloat16" ? "float32" : "int32", lanes, body);
}

/// Tiles 0 to 3 hold the sums, 4 and 5 `a`, and 6 and 7 `b`. Each operand comes as its first two rows.
std::string tile_dot(const std::string& name, const std::string& factors, int rows, int columns) {
  std::string loads;
  std::string step;
  std::string stores;
  for (int row = 0; row < rows; ++row) {
    step += fmt::format("    TW_TILE_LOAD({}, a + {} * (a1 - a) + k, 4 * (a1 - a));\n", 4 + row, 16 * row);
    for (int column = 0; column < columns; ++column) {
      const int sums = 2 * row + column;
      const std::string place =
          fmt::format("({}, c + {} * (c1 - c) + {}, 4 * (c1 - c));\n", sums, 16 * row, 16 * column);
      loads += "  TW_TILE_LOAD" + place;
      stores += "  TW_TILE_STORE" + place;
      if (row == 0)
        step += fmt::format("    TW_TILE_LOAD({}, b + k * (b1 - b) + {}, 4 * (b1 - b));\n", 6 + column, 16 * column);
      step += fmt::format("    TW_TILE_DOT({}, {}, {}, {});\n", factors == "int8" ? "tdpbusd" : "tdpbf16ps", sums,
                          4 + row, 6 + column);
    }
  }
  return fmt::format(
      "static inline void {0}(int depth, const unsigned* a, const unsigned* a1, const unsigned* b, const unsigned* b1, "
      "{1}* c, {1}* c1) {{\n"
      "{2}  for (int k = 0; k < depth; k += 16) {{\n{3}  }}\n{4}}}\n",
      name, factors == "int8" ? "int" : "float", loads, step, stores);
}

}  // namespace

std::string dot_function(const std::string& name) {
  if (!name.starts_with("tw_dot_") && !name.starts_with("tw_amx_")) return {};
  if (name == "tw_amx_begin") return kAmxBegin;
  if (name == "tw_amx_end") return "static inline void tw_amx_end() { __asm__ volatile(\"tilerelease\"); }\n";
  const std::string rest = name.substr(std::string_view("tw_dot_").size());
  const size_t cross = rest.rfind('x');
  const int last = std::stoi(rest.substr(cross + 1));
  if (name.starts_with("tw_dot_")) return vector_dot(name, rest.substr(0, cross), last);
  return tile_dot(name, rest.substr(0, cross - 2), rest[cross - 1] - '0', last);
}

}  // namespace tw::cpu

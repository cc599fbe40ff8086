#include "compiler/target/target.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "compiler/source/error.h"

namespace tw {
namespace {

struct Chip {
  int capability;
  int shared_kib;  ///< For one block.
  int processors;  ///< Of the best-known card, for compiling with no GPU at hand.
};

// CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
constexpr std::array kChips = {Chip{80, 163, 108}, Chip{86, 99, 82},   Chip{87, 163, 16},   Chip{88, 99, 12},
                               Chip{89, 99, 128},  Chip{90, 227, 132}, Chip{100, 227, 148}, Chip{103, 227, 148},
                               Chip{110, 227, 20}, Chip{120, 99, 170}, Chip{121, 99, 48}};
constexpr Chip kUnknownChip{0, 99, 128};

const Chip* find_chip(int capability) {
  const auto* chip = std::ranges::find(kChips, capability, &Chip::capability);
  return chip == kChips.end() ? nullptr : chip;
}

int widest_vector_bytes() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 16;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? 64 : 32;
#else
  return 16;
#endif
}

/// The bits are from the Intel SDM, "CPUID", leaf 7.
Target with_dot_products(Target target) {
#if defined(__x86_64__)
  std::array<std::array<unsigned, 4>, 2> leaves{};
  for (unsigned leaf = 0; leaf < leaves.size(); ++leaf) {
    auto& [a, b, c, d] = leaves[leaf];
    if (leaf <= leaves[0][0]) __get_cpuid_count(7, leaf, &a, &b, &c, &d);
  }
  const auto has = [&](int leaf, char reg, int bit) { return (leaves[leaf][reg - 'a'] >> bit & 1) != 0; };
  if (target.vector_bytes == 32) target.has_int8_dot = has(1, 'a', 4);
  if (target.vector_bytes != 64) return target;
  target.has_int8_dot = has(0, 'c', 11);
  target.has_bfloat16_dot = has(1, 'a', 5);
  // Linux grants the tile registers on request: ARCH_REQ_XCOMP_PERM of XFEATURE_XTILEDATA.
  target.has_amx = target.has_int8_dot && target.has_bfloat16_dot && has(0, 'd', 22) && has(0, 'd', 24) &&
                   has(0, 'd', 25) && syscall(SYS_arch_prctl, 0x1023, 18) == 0;
#endif
  return target;
}

int requested_vector_bytes(std::string_view name) {
  if (name == "avx512") return 64;
  if (name == "avx2") return 32;
  if (name == "portable") return 16;
  throw Error({}, fmt::format("TILEWRIGHT_CPU_VECTORS is '{}'", name), "use avx512, avx2 or portable");
}

}  // namespace

Target cpu_target(int vector_bytes) {
  Target target{.kind = Target::Kind::Cpu, .name = "cpu", .vector_bytes = vector_bytes};
#if defined(__aarch64__)
  target.vector_registers = 32;
#else
  target.vector_registers = vector_bytes == 64 ? 32 : 16;
#endif
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) target.processors = CPU_COUNT(&allowed);
  return target;
}

Target host_cpu_target() {
  const int widest = widest_vector_bytes();
  const char* requested = std::getenv("TILEWRIGHT_CPU_VECTORS");
  if (requested == nullptr || *requested == '\0') return with_dot_products(cpu_target(widest));
  const int bytes = requested_vector_bytes(requested);
  if (bytes > widest) throw Error({}, fmt::format("TILEWRIGHT_CPU_VECTORS is '{}', which this CPU lacks", requested));
  return with_dot_products(cpu_target(bytes));
}

Target cuda_target(int capability) {
  if (capability < 80) throw Error({}, fmt::format("sm_{} is too old: Tilewright needs sm_80 or later", capability));
  const Chip* known = find_chip(capability);
  const Chip& chip = known ? *known : kUnknownChip;
  return {.kind = Target::Kind::Cuda,
          .name = fmt::format("sm_{}{}", capability, capability == 90 ? "a" : ""),
          .processors = chip.processors,
          .capability = capability,
          .max_shared_bytes = int64_t{chip.shared_kib} * 1024};
}

Target parse_target(std::string_view name) {
  if (name == "cpu") return host_cpu_target();
  if (name.starts_with("sm_")) {
    int capability = 0;
    const auto [end, status] = std::from_chars(name.data() + 3, name.data() + name.size(), capability);
    const std::string_view suffix(end, name.data() + name.size());
    const bool spelled = status == std::errc() && (suffix.empty() || (suffix == "a" && capability >= 90));
    if (spelled && (capability < 80 || find_chip(capability) != nullptr)) {
      Target target = cuda_target(capability);
      target.name = name;
      return target;
    }
  }
  std::string known = "the targets are cpu";
  for (const Chip& chip : kChips) known += ", " + cuda_target(chip.capability).name;
  throw Error({}, fmt::format("unknown target '{}'", name), known);
}

}  // namespace tw

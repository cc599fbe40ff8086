#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tw {

/// What the compiler knows of the machine that will run a kernel.
struct Target {
  enum class Kind { Cpu, Cuda };

  Kind kind = Kind::Cpu;
  std::string name;    ///< "cpu", or the architecture as NVRTC spells it: "sm_80", "sm_90a".
  int processors = 1;  ///< Threads of a CPU, SMs of a GPU: what a kernel's device queries see.

  // CPU
  int vector_bytes = 16;          ///< 64 means AVX-512, 32 means AVX2 with FMA and F16C, 16 means portable vectors.
  int vector_registers = 16;      ///< Architectural vector registers.
  bool has_int8_dot = false;      ///< VNNI, at that width.
  bool has_bfloat16_dot = false;  ///< AVX512_BF16.
  bool has_amx = false;           ///< With int8 and bfloat16.

  // CUDA
  int capability = 0;  ///< 80 for sm_80.
  /// For one block's tiles, with the opt-in. The CPU keeps this bound on its scratch memory, far past any cache.
  int64_t max_shared_bytes = int64_t{256} << 20;
  int max_threads = 1024;  ///< For one block.
  int registers_per_block = 65536;
  int registers_per_thread = 255;

  bool is_cuda() const { return kind == Kind::Cuda; }
};

/// This machine's CPU, at the widest vectors that it has. $TILEWRIGHT_CPU_VECTORS (avx512, avx2 or portable) narrows
/// them; it is an Error to ask for more than the CPU has.
Target host_cpu_target();

/// A CPU with vectors of that many bytes (64, 32 or 16), and no dot products.
Target cpu_target(int vector_bytes);

/// A chip of that compute capability (90 for 9.0), with the limits of its generation. Throws Error below 80.
/// A chip newer than any that we know gets the least shared memory of any chip; its driver can say better.
Target cuda_target(int capability);

/// "cpu" or "sm_XX" with an optional "a". Throws Error for anything else.
Target parse_target(std::string_view name);

}  // namespace tw

// Runs one entry of a generated CPU kernel for pytorch_kernels.py. See compiler/emit/program.h for the contract.

#include <omp.h>

#include <algorithm>
#include <cstdint>

using BlockFunction = void (*)(void* const* tensors, char* scratch, int block);

/// `scratch` has `scratch_bytes` for each thread. Threads take blocks as they become free, as in `tune`.
extern "C" void launch_blocks(BlockFunction function, void* const* tensors, char* scratch, int64_t scratch_bytes,
                              int blocks, int threads) {
  const int claim = std::max(blocks / (64 * threads), 1);
#pragma omp parallel for num_threads(threads) schedule(dynamic, claim)
  for (int block = 0; block < blocks; ++block) function(tensors, scratch + omp_get_thread_num() * scratch_bytes, block);
}

#include "runner/cpu/cache_flush.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>

#include "compiler/source/error.h"

namespace tw::runner {

CacheFlush::CacheFlush(const std::vector<std::span<std::byte>>& ranges) {
#if defined(__x86_64__)
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0) line_bytes_ = 8 * (ebx >> 8 & 0xFF);
  has_clflushopt_ = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_CLFLUSHOPT) != 0;
#elif defined(__aarch64__)
  uint64_t cache_type = 0;
  asm volatile("mrs %0, ctr_el0" : "=r"(cache_type));
  line_bytes_ = size_t{4} << (cache_type >> 16 & 0xF);  // DminLine, the logarithm of the shortest line's words.
#endif
  if (line_bytes_ == 0) throw Error({}, "this processor's caches cannot be flushed", "time with warm caches");

  constexpr size_t kPieceBytes = size_t{64} << 10;
  for (const std::span<std::byte> range : ranges) {
    for (size_t start = 0; start < range.size(); start += kPieceBytes) {
      pieces_.push_back(range.subspan(start, std::min(kPieceBytes, range.size() - start)));
    }
  }
}

void CacheFlush::run(launch::ThreadPool& pool) {
  void* const self = this;
  pool.run(flush_piece, &self, static_cast<int>(pieces_.size()), 0);
}

// These instructions reach every cache that is coherent with this core's, and need only the right to read.
void CacheFlush::flush_piece(void* const* self, char* /*scratch*/, int piece) {
  const auto& flush = *static_cast<const CacheFlush*>(*self);
  const std::span<std::byte> bytes = flush.pieces_[piece];
  for (size_t offset = 0; offset < bytes.size(); offset += flush.line_bytes_) {
    [[maybe_unused]] const std::byte* line = bytes.data() + offset;
#if defined(__x86_64__)
    if (flush.has_clflushopt_) {  // NOLINT(bugprone-branch-clone): it does not read the instructions
      asm volatile("clflushopt (%0)" : : "r"(line) : "memory");
    } else {
      asm volatile("clflush (%0)" : : "r"(line) : "memory");
    }
#elif defined(__aarch64__)
    asm volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
  }
#if defined(__x86_64__)
  asm volatile("mfence" : : : "memory");
#elif defined(__aarch64__)
  asm volatile("dsb sy" : : : "memory");
#endif
}

}  // namespace tw::runner

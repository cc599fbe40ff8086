#include "runner/launch/scratch.h"

#include <sys/mman.h>

#include <cstdint>

#include "runner/launch/descriptor.h"

namespace tw::launch {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t round_up(size_t value) { return (value + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

Scratch::~Scratch() {
  if (mapping_ != nullptr) munmap(mapping_, mapped_bytes_);
}

void Scratch::reserve(size_t bytes) {
  if (bytes <= bytes_) return;
  const size_t usable = round_up(bytes);
  const size_t mapped = usable + 2 * kHugePage;
  void* mapping = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail_with_errno("cannot map " + std::to_string(bytes) + " bytes of scratch");
  if (mapping_ != nullptr) munmap(mapping_, mapped_bytes_);
  mapping_ = mapping;
  mapped_bytes_ = mapped;
  bytes_ = 0;

  data_ = reinterpret_cast<char*>(round_up(reinterpret_cast<uintptr_t>(mapping) + 1));
  if (mprotect(data_, usable, PROT_READ | PROT_WRITE) != 0) {
    fail_with_errno("cannot allocate " + std::to_string(bytes) + " bytes of scratch");
  }
  madvise(data_, usable, MADV_HUGEPAGE);
  bytes_ = usable;
}

}  // namespace tw::launch

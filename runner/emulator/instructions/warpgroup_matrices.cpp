#include <cstring>

#include "runner/emulator/banks.h"
#include "runner/emulator/instructions/product.h"
#include "runner/emulator/instructions/sets.h"
#include "runner/emulator/tensor_map.h"

// Each warp of a warpgroup does its 16 rows on its own, since the manual promises no order among the four. A wgmma's
// result is written as it starts. That cannot be seen, since any use of its registers before its wait is a fault.
namespace tw::emulator {
namespace {

constexpr uint32_t kCoreRowBytes = 16;
constexpr int kDepthBytes = 32;

/// PTX ISA, "Matrix Descriptor Format" and "Strides". `x` is a row of A or a column of B.
class SharedMatrix {
 public:
  SharedMatrix(uint64_t descriptor, const Type& type, bool is_transposed)
      : start_(field(descriptor, 0)),
        leading_(field(descriptor, 16)),
        stride_(field(descriptor, 32)),
        width_(descriptor >> 62 == 0 ? kCoreRowBytes : 256 >> (descriptor >> 62)),
        type_(type),
        is_transposed_(is_transposed) {}

  /// Calls `put(x - first, k, value)` for that many of x.
  template <class Put>
  void read(Warp& warp, int first, int count, const Access& access, const Put& put) const {
    const InputReader reader(type_);
    const int packed = static_cast<int>(kCoreRowBytes) / type_.bytes();
    const int x_step = is_transposed_ ? packed : 1, k_step = is_transposed_ ? 1 : packed;
    for (int x = 0; x < count; x += x_step) {
      for (int k = 0; k < kDepthBytes / type_.bytes(); k += k_step) {
        const Place place = chunk(warp, first + x, k);
        note_read(warp, kAllLanes, place, access);
        std::array<uint64_t, 2> words{};
        std::memcpy(words.data(), place.data, kCoreRowBytes);
        for (int j = 0; j < packed / 2; ++j) {
          for (const int n : {j, j + packed / 2}) {
            put(is_transposed_ ? x + n : x, is_transposed_ ? k : k + n, reader(words[n == j ? 0 : 1], j));
          }
        }
      }
    }
  }

  /// Each phase is a core matrix: 8 chunks, side by side across the axis along which a chunk lies.
  void count_banks(Warp& warp, int first, int count) const {
    const int packed = static_cast<int>(kCoreRowBytes) / type_.bytes();
    BankCounter banks(warp);
    int chunks = 0;
    for (int x = first; x < first + count; x += 8) {
      for (int k = 0; k < kDepthBytes / type_.bytes(); k += packed) {
        for (int row = 0; row < 8; ++row)
          banks.add(chunks++, is_transposed_ ? chunk(warp, x, k + row) : chunk(warp, x + row, k));
      }
    }
  }

 private:
  Place chunk(Warp& warp, int x, int k) const {
    const uint32_t address = swizzled(start_ + offset(x, k), width_);
    return locate(warp, 0, Space::Shared, in_block(address, warp.block.rank), kCoreRowBytes, kCoreRowBytes);
  }

  static uint32_t field(uint64_t descriptor, int at) { return static_cast<uint32_t>(descriptor >> at & 0x3FFF) << 4; }

  /// Of the chunk that starts with that element.
  uint32_t offset(uint32_t x, uint32_t k) const {
    const bool is_swizzled = width_ > kCoreRowBytes;
    if (!is_transposed_) {
      const uint32_t byte = k * type_.bytes();
      return x / 8 * stride_ + x % 8 * width_ + (is_swizzled ? byte : byte / kCoreRowBytes * leading_);
    }
    const uint32_t byte = x * type_.bytes();
    return byte / width_ * (is_swizzled ? leading_ : stride_) + byte % width_ +
           k / 8 * (is_swizzled ? stride_ : leading_) + k % 8 * width_;
  }

  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  uint32_t width_;
  Type type_;
  bool is_transposed_;
};

uint64_t descriptor_in(Warp& warp, Reg reg) {
  const uint64_t descriptor = warp[reg][0];
  for (const uint64_t other : warp[reg]) {
    if (other != descriptor) warp.fail(Fault::Kind::Undefined, "the lanes of a warp have different descriptors");
  }
  // The base offset means nothing without a swizzle.
  if (descriptor >> 62 != 0 && (descriptor >> 49 & 7) != 0)
    warp.fail(Fault::Kind::UnknownInstruction, "the emulator has no base offsets in descriptors");
  warp.wgmma_trace = warp.wgmma_trace * 0x9E3779B97F4A7C15 + descriptor + warp.running;
  return descriptor;
}

Action multiply_in_warpgroup(Decoder& decoder) {
  decoder.gather_warp();
  decoder.instruction.use = Instruction::Use::Wgmma;
  decoder.program.has_wgmma = true;
  const auto [columns, depth] = take_shape(decoder, 4 * Product::kRows);
  const Type type = decoder.take_type(), left = take_input_type(decoder), right = take_input_type(decoder);
  const std::vector<Reg> d = decoder.destinations(decoder.operand(0)), a = decoder.sources(decoder.operand(1));
  const bool a_is_shared = a.size() == 1;
  decoder.require((type == kF32 || type == kF16 || type == kS32) && left.bits == right.bits &&
                  depth * left.bytes() == kDepthBytes && std::ssize(d) * 64 == columns * type.bits &&
                  (a_is_shared || a.size() == 4));
  const auto scale = static_cast<float>(left.is_float() ? decoder.number(4) * decoder.number(5) : 1);
  const bool transposes_a = left.bits == 16 && a_is_shared && decoder.number(6) != 0;
  const bool transposes_b = left.bits == 16 && decoder.number(a_is_shared ? 7 : 6) != 0;

  return [=, columns = columns, depth = depth, b = decoder.source(2), accumulates = decoder.condition(3),
          saturates = decoder.take("satfinite")](Warp& warp, Lanes lanes) {
    if (lanes != kAllLanes) warp.fail(Fault::Kind::Undefined, "this needs all 128 threads of a warpgroup");
    const Access access = warp.access(Access::Kind::Async, false, warp.open(warp.wgmmas), 0);
    warp.wgmma_registers.lend(warp, d, true, access.stamp.time);
    Product product(columns, depth);
    if (a_is_shared) {
      const SharedMatrix matrix(descriptor_in(warp, a[0]), left, transposes_a);
      const int first = warp.index % 4 * Product::kRows;
      matrix.read(warp, first, Product::kRows, access, [&](int row, int k, float value) { product.a(row, k) = value; });
      matrix.count_banks(warp, first, Product::kRows);
    } else {
      warp.wgmma_registers.lend(warp, a, false, access.stamp.time);
      product.load_a(warp, a, left);
    }
    const SharedMatrix matrix(descriptor_in(warp, b), right, transposes_b);
    matrix.read(warp, 0, columns, access, [&](int column, int k, float value) { product.b(k, column) = value; });
    if (warp.index % 4 == 0) matrix.count_banks(warp, 0, columns);  // The four warps share what is read of B.
    product.finish(warp, d, accumulates.among(warp, lanes) != 0 ? d : std::vector<Reg>(), type, scale, saturates);
  };
}

Action fence_wgmmas(Decoder& decoder) {
  decoder.gather_warp();
  return [](Warp& warp, Lanes) { warp.wgmma_registers.fence(); };
}

Action commit_wgmmas(Decoder& decoder) {
  decoder.gather_warp();
  return [](Warp& warp, Lanes) { ++warp.wgmmas.committed; };
}

Action wait_for_wgmmas(Decoder& decoder) {
  decoder.gather_warp();
  return [left = static_cast<uint32_t>(decoder.number(0))](Warp& warp, Lanes lanes) {
    warp.await(warp.wgmmas, left, lanes);
    warp.wgmma_registers.finish(warp.wgmmas.committed - std::min(left, warp.wgmmas.committed));
  };
}

}  // namespace

const InstructionSet& warpgroup_matrices() {
  static const InstructionSet set = {{"wgmma.mma_async.sync.aligned", multiply_in_warpgroup},
                                     {"wgmma.fence.sync.aligned", fence_wgmmas},
                                     {"wgmma.commit_group.sync.aligned", commit_wgmmas},
                                     {"wgmma.wait_group.sync.aligned", wait_for_wgmmas}};
  return set;
}

}  // namespace tw::emulator

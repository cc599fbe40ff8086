#pragma once

#include "runner/emulator/decoder.h"

namespace tw::emulator {

/// One warp's `D = A B + C`, on 16 rows. PTX ISA, "Matrix Fragments for mma.m16n8k16" and "Register Fragments" of
/// wgmma: with g = lane / 4 and t = lane % 4, all share one layout.
class Product {
 public:
  static constexpr int kRows = 16;
  static constexpr int kMostDepth = 32;
  static constexpr int kMostColumns = 256;

  Product(int columns, int depth) : columns_(columns), depth_(depth) {}

  float& a(int row, int k) { return a_[row * kMostDepth + k]; }
  float& b(int k, int column) { return b_[k * columns_ + column]; }

  /// Register r holds row g + 8 (r % 2), from the depth of t + 4 (r / 2) registers.
  void load_a(Warp& warp, const std::vector<Reg>& registers, const Type& type);
  /// Register r holds column g, from the depth of t + 4 r registers.
  void load_b(Warp& warp, const std::vector<Reg>& registers, const Type& type);

  /// Value i of `d` and `c` is row g + 8 (i / 2 % 2) and column 8 (i / 4) + 2 t + i % 2. An empty `c` is zero.
  /// The products are summed in float32, which a chip does with some more bits and no promise.
  void finish(Warp& warp, const std::vector<Reg>& d, const std::vector<Reg>& c, const Type& type, float scale,
              bool saturates);

 private:
  int columns_;
  int depth_;
  std::array<float, kRows * kMostDepth> a_;
  std::array<float, kMostDepth * kMostColumns> b_;
};

/// Reads the elements of a tensor core's input type.
class InputReader {
 public:
  explicit InputReader(const Type& type) : table_(type.bits <= 16 ? decoding_table(type) : nullptr), bits_(type.bits) {}

  float operator()(uint64_t word, int element) const {
    if (table_ == nullptr) return std::bit_cast<float>(static_cast<uint32_t>(word >> 32 * element) & 0xFFFFE000);
    return table_[word >> bits_ * element & ((1U << bits_) - 1)];
  }

 private:
  const float* table_;
  int bits_;
};

/// The columns and depth in a shape such as "m64n256k16", which must have that many rows.
std::pair<int, int> take_shape(Decoder& decoder, int rows);

/// Takes the type of `a` or `b`.
Type take_input_type(Decoder& decoder);

}  // namespace tw::emulator

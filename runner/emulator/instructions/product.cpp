#include "runner/emulator/instructions/product.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <climits>

namespace tw::emulator {
namespace {

uint64_t add(const Type& type, uint64_t old, float sum, bool saturates) {
  if (type == kF32) return std::bit_cast<uint32_t>(std::bit_cast<float>(static_cast<uint32_t>(old)) + sum);
  if (type.is_float()) return type.encode(type.decode(old) + sum);
  const int64_t total = int64_t{static_cast<int32_t>(old)} + static_cast<int32_t>(sum);
  return kU32.extend(saturates ? std::clamp<int64_t>(total, INT_MIN, INT_MAX) : total);
}

}  // namespace

void Product::load_a(Warp& warp, const std::vector<Reg>& registers, const Type& type) {
  const InputReader read(type);
  const int packed = 32 / type.bits;
  for (int r = 0; r < std::ssize(registers); ++r) {
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int j = 0; j < packed; ++j)
        a(lane / 4 + r % 2 * 8, (lane % 4 + r / 2 * 4) * packed + j) = read(warp[registers[r]][lane], j);
    }
  }
}

void Product::load_b(Warp& warp, const std::vector<Reg>& registers, const Type& type) {
  const InputReader read(type);
  const int packed = 32 / type.bits;
  for (int r = 0; r < std::ssize(registers); ++r) {
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int j = 0; j < packed; ++j) b((lane % 4 + r * 4) * packed + j, lane / 4) = read(warp[registers[r]][lane], j);
    }
  }
}

void Product::finish(Warp& warp, const std::vector<Reg>& d, const std::vector<Reg>& c, const Type& type, float scale,
                     bool saturates) {
  const int packed = 32 / type.bits;
  std::array<Row, 4> results;
  for (int tile = 0; tile < columns_ / 8; ++tile) {
    std::array<std::array<float, 8>, kRows> sums;
    for (int row = 0; row < kRows; ++row) {
      std::array<float, 8> sum{};
      for (int k = 0; k < depth_; ++k) {
        const float left = a(row, k);
        const float* const right = &b(k, 8 * tile);
        for (int column = 0; column < 8; ++column) sum[column] += left * right[column];
      }
      sums[row] = sum;
    }
    const int first = 4 * tile / packed;
    for (int i = 0; i < 4; ++i) {
      const int shift = i % packed * type.bits;
      for (int lane = 0; lane < kLanes; ++lane) {
        const uint64_t old = c.empty() ? 0 : warp[c[first + i / packed]][lane] >> shift;
        const uint64_t value = add(type, old, scale * sums[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2], saturates);
        uint64_t& result = results[i / packed][lane];
        result = shift == 0 ? value : result | value << shift;
      }
    }
    for (int r = 0; r < 4 / packed; ++r) warp[d[first + r]] = results[r];
  }
  warp.cluster.grid.work += columns_ * (depth_ + 16) / 8;
}

std::pair<int, int> take_shape(Decoder& decoder, int rows) {
  const std::string_view shape = decoder.take_prefixed(fmt::format("m{}n", rows)).value_or("");
  const size_t k = shape.find('k');
  decoder.require(k != std::string_view::npos);
  int columns = 0, depth = 0;
  std::from_chars(shape.data(), shape.data() + k, columns);
  std::from_chars(shape.data() + k + 1, shape.data() + shape.size(), depth);
  decoder.require(columns > 0 && columns <= Product::kMostColumns && columns % 8 == 0 && depth > 0 &&
                  depth <= Product::kMostDepth);
  return {columns, depth};
}

Type take_input_type(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.require(type == kTF32 || (type.elements == 1 && (type.bits == 8 || (type.bits == 16 && type.is_float()))));
  return type;
}

}  // namespace tw::emulator

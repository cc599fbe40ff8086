#include "runner/tensors/fill.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "runner/tensors/elements.h"
#include "runner/tensors/random.h"

namespace tw::tensors {
namespace {

static_assert(std::endian::native == std::endian::little, "an element is taken to be the first bytes of a word");

/// Eight bytes of poisoned elements.
uint64_t poison_word(ir::Type type) {
  // Casts make the NaN 0x7F.
  if (type.is_float8()) return 0xFFFF'FFFF'FFFF'FFFF;
  if (type == ir::kFloat16) return 0x7DA5'7DA5'7DA5'7DA5;
  if (type == ir::kBFloat16) return 0x7FA5'7FA5'7FA5'7FA5;
  if (type == ir::kFloat32) return 0x7FA5A5A5'7FA5A5A5;
  if (type == ir::kFloat64) return 0x7FF5A5A5A5A5A5A5;
  return 0xA5A5A5A5A5A5A5A5;
}

double draw(ir::Type type, Random& random) {
  if (type.is_float()) return random.symmetric();
  if (type.is_bool()) return random.below(2);
  return random.below(7) - (type.code == ir::Type::Code::Int ? 3 : 0);
}

}  // namespace

Random random_for(const std::string& name, uint64_t seed) {
  for (const unsigned char letter : name) seed = scramble(seed) + letter;
  return Random(seed);
}

void fill_random(const TensorView& tensor, uint64_t seed) {
  Random random = random_for(tensor.spec.name, seed);
  const ir::Type type = tensor.spec.type;
  const int64_t count = tensor.spec.element_count();
  constexpr int64_t kChunk = 512;
  std::array<double, kChunk> values;
  for (int64_t first = 0; first < count; first += kChunk) {
    for (double& value : values) value = draw(type, random);
    encode(type, values.data(), std::min(kChunk, count - first), tensor.data + first * type.bytes());
  }
}

void fill_poison(const TensorView& tensor) {
  std::array<uint64_t, 512> pattern;
  pattern.fill(poison_word(tensor.spec.type));
  const size_t bytes = tensor.spec.bytes();
  for (size_t first = 0; first < bytes; first += sizeof pattern) {
    std::memcpy(tensor.data + first, pattern.data(), std::min(sizeof pattern, bytes - first));
  }
}

bool is_poison(const TensorView& tensor, int64_t index) {
  if (tensor.spec.type.is_integer() && tensor.spec.type.bits <= 16) return false;
  const uint64_t word = poison_word(tensor.spec.type);
  const int size = tensor.spec.type.bytes();
  return std::memcmp(tensor.data + index * size, &word, size) == 0;
}

}  // namespace tw::tensors

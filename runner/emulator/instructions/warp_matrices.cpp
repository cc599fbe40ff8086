#include <cstring>

#include "runner/emulator/banks.h"
#include "runner/emulator/instructions/product.h"
#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

void require_whole(const Warp& warp, Lanes lanes) {
  if (lanes != kAllLanes) warp.fail(Fault::Kind::Undefined, "this needs all 32 lanes of a warp");
}

Action multiply_in_warp(Decoder& decoder) {
  decoder.require(decoder.take("row") && decoder.take("col"));
  decoder.gather_warp();
  const auto [columns, depth] = take_shape(decoder, Product::kRows);
  const Type type = decoder.take_type(), left = take_input_type(decoder), right = take_input_type(decoder);
  const std::vector<Reg> d = decoder.destinations(decoder.operand(0)), a = decoder.sources(decoder.operand(1)),
                         b = decoder.sources(decoder.operand(2)), c = decoder.sources(decoder.operand(3), type);
  decoder.require(decoder.take_type() == type && (type == kF32 || type == kF16 || type == kS32) && columns == 8 &&
                  left.bits == right.bits && std::ssize(b) * 128 == depth * left.bits && a.size() == 2 * b.size() &&
                  std::ssize(d) == type.bytes() && c.size() == d.size());
  return [=, depth = depth, saturates = decoder.take("satfinite")](Warp& warp, Lanes lanes) {
    require_whole(warp, lanes);
    Product product(8, depth);
    product.load_a(warp, a, left);
    product.load_b(warp, b, right);
    product.finish(warp, d, c, type, 1, saturates);
  };
}

/// Lane 8 q + r has the address of row r of matrix q. Register q of lane 4 g + t holds the elements 2 t and 2 t + 1 of
/// that matrix's row g, or with `.trans` of its column g.
template <bool stores>
Action move_matrices(Decoder& decoder) {
  decoder.require(decoder.take("m8n8") && decoder.take("b16"));
  decoder.gather_warp();
  const std::string_view count = decoder.take_any({"x1", "x2", "x4"});
  const std::vector<Reg> registers =
      stores ? decoder.sources(decoder.operand(1)) : decoder.destinations(decoder.operand(0));
  decoder.require(!count.empty() && std::ssize(registers) == count[1] - '0');
  return [=, transposes = decoder.take("trans"), space = decoder.take_space(),
          address = decoder.address(stores ? 0 : 1)](Warp& warp, Lanes lanes) {
    require_whole(warp, lanes);
    std::array<std::array<uint16_t, 8>, kLanes> rows{};
    const auto element = [&](size_t matrix, int lane, int half) -> uint16_t& {
      const int g = lane / 4, t = lane % 4 * 2 + half;
      return transposes ? rows[8 * matrix + t][g] : rows[8 * matrix + g][t];
    };
    const auto each_register = [&](const auto& move) {
      for (size_t matrix = 0; matrix < registers.size(); ++matrix) {
        for (int lane = 0; lane < kLanes; ++lane)
          move(warp[registers[matrix]][lane], element(matrix, lane, 0), element(matrix, lane, 1));
      }
    };
    if (stores) each_register([](uint64_t both, uint16_t& low, uint16_t& high) { low = both, high = both >> 16; });
    BankCounter banks(warp);
    for (int lane = 0; lane < 8 * std::ssize(registers); ++lane) {
      const Place place = locate(warp, lane, space, address.of(warp, lane), 16, 16);
      banks.add(lane, place);
      const Access access = warp.access(Access::Kind::Matrix, stores, warp.knowledge.now(lanes), lane);
      if (stores) {
        write(warp, lanes, place, access, rows[lane].data());
      } else {
        note_read(warp, lanes, place, access);
        std::memcpy(rows[lane].data(), place.data, place.bytes);
      }
    }
    if (!stores) each_register([](uint64_t& both, uint64_t low, uint64_t high) { both = high << 16 | low; });
  };
}

}  // namespace

const InstructionSet& warp_matrices() {
  static const InstructionSet set = {{"mma.sync.aligned", multiply_in_warp},
                                     {"ldmatrix.sync.aligned", move_matrices<false>},
                                     {"stmatrix.sync.aligned", move_matrices<true>}};
  return set;
}

}  // namespace tw::emulator

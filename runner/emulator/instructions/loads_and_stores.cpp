#include <cstring>

#include "runner/emulator/banks.h"
#include "runner/emulator/instructions/reduction.h"
#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

constexpr size_t kMostBytes = 32;

/// What all these instructions say of their access.
struct Form {
  Form(Decoder& decoder, size_t position, bool is_atomic)
      : space(decoder.take_space()), type(decoder.take_type()), address(decoder.address(position)) {
    const std::string_view order = decoder.take_any({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
    const std::string_view vector = decoder.take_any({"v2", "v4", "v8"});
    decoder.take_any({"cta", "cluster", "gpu", "sys"});
    decoder.ignore_hints();
    kind = is_atomic || (!order.empty() && order != "weak") ? Access::Kind::Strong : Access::Kind::Plain;
    acquires = order.starts_with("acq");
    releases = order == "release" || order == "acq_rel";
    count = vector.empty() ? 1 : vector[1] - '0';
    decoder.require(type.bytes() > 0 && count * type.bytes() <= kMostBytes);
  }

  Place place(Warp& warp, int lane, BankCounter& banks) const {
    const size_t bytes = count * type.bytes();
    const Place place = locate(warp, lane, space, address.of(warp, lane), bytes, bytes);
    banks.add(lane, place);
    return place;
  }

  Access access(const Warp& warp, int lane, bool writes) const {
    return warp.access(kind, writes, warp.knowledge.now(only(lane)), lane);
  }

  uint64_t element(const std::byte* data, size_t index) const {
    uint64_t value = 0;
    std::memcpy(&value, data + index * type.bytes(), type.bytes());
    return type.extend(value);
  }

  // A strong access synchronises if it says so, or with the help of a fence.
  void release(Warp& warp, Lanes lanes) const {
    if (kind == Access::Kind::Strong) warp.release(lanes, !releases, warp.cluster.through_memory);
  }
  void acquire(Warp& warp, Lanes lanes) const {
    if (acquires) warp.knowledge.acquire(lanes, warp.cluster.through_memory);
  }

  Space space;
  Type type;
  Address address;
  Access::Kind kind = Access::Kind::Plain;
  bool acquires = false;
  bool releases = false;
  size_t count = 1;
};

Action load(Decoder& decoder) {
  const bool is_noncoherent = decoder.take("nc");
  const Form form(decoder, 1, false);
  const std::vector<Reg> to = decoder.destinations(decoder.operand(0));
  decoder.require(to.size() == form.count);
  return [=](Warp& warp, Lanes lanes) {
    BankCounter banks(warp);
    for (const int lane : Each{lanes}) {
      const Place place = form.place(warp, lane, banks);
      Access access = form.access(warp, lane, false);
      access.is_noncoherent = is_noncoherent;
      note_read(warp, only(lane), place, access);
      for (size_t n = 0; n < to.size(); ++n) warp[to[n]][lane] = form.element(place.data, n);
    }
    warp.cluster.grid.work += 8;
    form.acquire(warp, lanes);
  };
}

Action store(Decoder& decoder) {
  const Form form(decoder, 0, false);
  const std::vector<Reg> from = decoder.sources(decoder.operand(1), form.type);
  decoder.require(from.size() == form.count);
  return [=, size = static_cast<size_t>(form.type.bytes())](Warp& warp, Lanes lanes) {
    BankCounter banks(warp);
    for (const int lane : Each{lanes}) {
      std::array<std::byte, kMostBytes> bytes{};
      for (size_t n = 0; n < from.size(); ++n) std::memcpy(&bytes[n * size], &warp[from[n]][lane], size);
      write(warp, only(lane), form.place(warp, lane, banks), form.access(warp, lane, true), bytes.data());
    }
    form.release(warp, lanes);
  };
}

template <bool returns>
Action update(Decoder& decoder) {
  const size_t position = returns ? 1 : 0;
  const Form form(decoder, position, true);
  decoder.take("noftz");
  const std::optional<Reduction> reduction = take_reduction(decoder);
  decoder.require(reduction || decoder.take("cas"));
  const std::vector<Reg> from = decoder.sources(decoder.operand(position + 1), form.type);
  const Reg replacement = reduction ? from[0] : decoder.source(position + 2);
  const std::vector<Reg> to =
      returns ? decoder.destinations(decoder.operand(0)) : std::vector(form.count, decoder.rows.hidden("sink"));
  decoder.require(from.size() == form.count && to.size() == form.count);
  return [=, size = static_cast<size_t>(form.type.bytes())](Warp& warp, Lanes lanes) {
    BankCounter banks(warp);
    for (const int lane : Each{lanes}) {
      const Place place = form.place(warp, lane, banks);
      std::array<std::byte, kMostBytes> bytes{};
      for (size_t n = 0; n < from.size(); ++n) {
        const uint64_t old = form.element(place.data, n), value = warp[from[n]][lane];
        const uint64_t result = reduction                        ? reduce(*reduction, form.type, old, value)
                                : old == form.type.extend(value) ? warp[replacement][lane]
                                                                 : old;
        std::memcpy(&bytes[n * size], &result, size);
        warp[to[n]][lane] = old;
      }
      write(warp, only(lane), place, form.access(warp, lane, true), bytes.data());
      warp.cluster.grid.has_updated_atomically |= place.allocation != nullptr;
    }
    form.release(warp, lanes);
    form.acquire(warp, lanes);
  };
}

Action prefetch(Decoder& decoder) {
  decoder.take_space();
  decoder.take_any({"L1", "L2", "tensormap"});
  decoder.ignore_hints();
  return nothing();
}

Action create_policy(Decoder& decoder) {
  decoder.take("fractional");
  decoder.ignore_hints();
  return in_each_lane(decoder, 0, decoder.take_type(), [](uint64_t, uint64_t, uint64_t) { return 0; });
}

}  // namespace

const InstructionSet& loads_and_stores() {
  static const InstructionSet set = {{"ld", load},
                                     {"ldu", load},
                                     {"st", store},
                                     {"atom", update<true>},
                                     {"red", update<false>},
                                     {"prefetch", prefetch},
                                     {"createpolicy", create_policy}};
  return set;
}

}  // namespace tw::emulator

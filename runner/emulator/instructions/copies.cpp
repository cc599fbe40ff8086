#include <fmt/core.h>

#include <cstring>

#include "runner/emulator/banks.h"
#include "runner/emulator/instructions/sets.h"

// A copy moves its bytes as it starts. That cannot be seen, since any use of them before its wait is a fault.
namespace tw::emulator {
namespace {

Action copy(Decoder& decoder) {
  decoder.require((decoder.take("shared") || decoder.take("shared::cta")) && decoder.take("global"));
  const size_t operands = decoder.count() - (decoder.take("L2::cache_hint") ? 1 : 0);
  decoder.ignore_hints();
  const auto size = static_cast<size_t>(decoder.number(2));
  decoder.require(size == 4 || size == 8 || size == 16);
  const Reg limit = operands > 3 ? decoder.source(3) : decoder.rows.constant(size);
  const bool is_flag = operands > 3 && decoder.is_register(decoder.operand(3)) &&
                       decoder.symbol(decoder.operand(3), Symbol::Kind::Register).value == 1;
  return [=, to = decoder.address(0), from = decoder.address(1)](Warp& warp, Lanes lanes) {
    BankCounter banks(warp);
    for (const int lane : Each{lanes}) {
      const size_t wanted = is_flag ? (~warp[limit][lane] & 1) * size : kU32.extend(warp[limit][lane]);
      if (wanted > size)
        warp.fail(Fault::Kind::Undefined, fmt::format("a copy of {} bytes reads {}", size, wanted), lane);
      const Stamp stamp = warp.knowledge.open_copies(lane);
      std::array<std::byte, 16> bytes{};
      if (wanted > 0) {
        const Place source = locate(warp, lane, Space::Global, from.of(warp, lane), wanted, size);
        note_read(warp, only(lane), source, warp.access(Access::Kind::Copy, false, stamp, lane));
        std::memcpy(bytes.data(), source.data, wanted);
      }
      const Place target = locate(warp, lane, Space::Shared, to.of(warp, lane), size, size);
      banks.add(lane, target);
      write(warp, only(lane), target, warp.access(Access::Kind::Copy, true, stamp, lane), bytes.data());
    }
    warp.cluster.grid.work += 16;
  };
}

Action commit_copies(Decoder& /*decoder*/) {
  return [](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) warp.knowledge.commit_copies(lane);
  };
}

template <bool for_all>
Action wait_for_copies(Decoder& decoder) {
  return [left = for_all ? 0 : static_cast<uint32_t>(decoder.number(0))](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      if (for_all) warp.knowledge.commit_copies(lane);
      warp.knowledge.await_copies(lane, left);
    }
  };
}

}  // namespace

const InstructionSet& copies() {
  static const InstructionSet set = {{"cp.async", copy},
                                     {"cp.async.commit_group", commit_copies},
                                     {"cp.async.wait_group", wait_for_copies<false>},
                                     {"cp.async.wait_all", wait_for_copies<true>}};
  return set;
}

}  // namespace tw::emulator

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

uint32_t label(const Decoder& decoder, const Term& term) {
  return static_cast<uint32_t>(decoder.symbol(term, Symbol::Kind::Label).value);
}

Action branch(Decoder& decoder) {
  decoder.take("uni");
  return [target = label(decoder, decoder.operand(0))](Warp& warp, Lanes lanes) { warp.jump(lanes, target); };
}

Action branch_by_index(Decoder& decoder) {
  decoder.take("uni");
  std::vector<uint32_t> targets;
  for (const Term& term : decoder.symbol(decoder.operand(1), Symbol::Kind::Targets).targets) {
    targets.push_back(label(decoder, term));
  }
  return [targets, index = decoder.source(0)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const uint64_t choice = kU32.extend(warp[index][lane]);
      if (choice >= targets.size()) warp.fail(Fault::Kind::Undefined, "the index is past the last target", lane);
      warp.jump(only(lane), targets[choice]);
    }
  };
}

Reg return_address(Decoder& decoder, std::string_view function) {
  return decoder.rows.hidden(fmt::format("return from {}", function));
}

/// `(results), name, (arguments)`, where either list may be left out.
struct Call {
  explicit Call(const Decoder& decoder) {
    for (size_t position = 0; position < decoder.count(); ++position) {
      const Term& term = decoder.operand(position);
      if (term.kind == Term::Kind::Name) name = term.name;
      for (const Term& item : term.items) {
        const Symbol& symbol = decoder.symbol(item, Symbol::Kind::Generic);
        decoder.require(symbol.value - kLocalWindow < kWindowBytes);
        (name.empty() ? results : arguments).push_back({symbol.value - kLocalWindow, symbol.bytes});
      }
    }
    const auto found = decoder.syntax.functions.find(name);
    decoder.require(found != decoder.syntax.functions.end() && name != decoder.function());
    callee = found->second;
    decoder.require(std::ranges::equal(arguments, callee.params, {}, &Slot::bytes, &Slot::bytes) &&
                    std::ranges::equal(results, callee.results, {}, &Slot::bytes, &Slot::bytes));
  }

  std::string_view name;
  std::vector<Slot> results;
  std::vector<Slot> arguments;
  Function callee;
};

void copy_slots(Warp& warp, Lanes lanes, const std::vector<Slot>& to, const std::vector<Slot>& from) {
  for (const int lane : Each{lanes}) {
    std::byte* const own = warp.local.data() + lane * (warp.local.size() / kLanes);
    for (size_t n = 0; n < to.size(); ++n) std::memcpy(own + to[n].offset, own + from[n].offset, to[n].bytes);
  }
}

Action call(Decoder& decoder) {
  decoder.take("uni");
  const Call it(decoder);
  if (!it.callee.start) {
    Action action = system_call(it.name, it.arguments);
    if (action) return action;
    throw Fault(Fault::Kind::UnknownInstruction, fmt::format("the emulator has no function '{}'", it.name));
  }
  return
      [arguments = it.arguments, callee = it.callee, link = return_address(decoder, it.name)](Warp& warp, Lanes lanes) {
        copy_slots(warp, lanes, callee.params, arguments);
        for (const int lane : Each{lanes}) warp[link][lane] = warp.running + 1;
        warp.jump(lanes, *callee.start);
      };
}

Action after_call(Decoder& decoder) {
  const Call it(decoder);
  return [to = it.results, from = it.callee.results](Warp& warp, Lanes lanes) { copy_slots(warp, lanes, to, from); };
}

Action end_thread(Decoder& /*decoder*/) {
  return [](Warp& warp, Lanes lanes) { warp.exit(lanes); };
}

Action return_to_caller(Decoder& decoder) {
  decoder.take("uni");
  if (decoder.function().empty()) return end_thread(decoder);
  return [link = return_address(decoder, decoder.function())](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) warp.jump(only(lane), static_cast<uint32_t>(warp[link][lane]));
  };
}

Action trap(Decoder& /*decoder*/) {
  return [](Warp& warp, Lanes lanes) { warp.fail(Fault::Kind::Trap, "the kernel stops itself", first_lane(lanes)); };
}

Action sleep(Decoder& decoder) {
  decoder.take("u32");
  return nothing();
}

/// `inc` waits until the block's pool has enough.
template <bool takes>
Action set_register_count(Decoder& decoder) {
  decoder.require(decoder.take("sync") && decoder.take("aligned") && decoder.take("u32"));
  decoder.gather_warp();
  return [count = static_cast<int>(decoder.number(0))](Warp& warp, Lanes) {
    const int more = count - warp.register_count;
    if (count < 24 || count > 256 || count % 8 != 0 || (takes ? more < 0 : more > 0)) {
      warp.fail(Fault::Kind::RegisterBudget, fmt::format("a warp with {} registers cannot go {} to {}",
                                                         warp.register_count, takes ? "up" : "down", count));
    }
    warp.stalls = warp.lacks_registers = more > warp.block.free_registers;
    if (warp.stalls) return;
    warp.block.free_registers -= more;
    warp.register_count = count;
    warp.wgmma_trace = warp.wgmma_trace * 31 + count;
    ++warp.cluster.changes;
  };
}

}  // namespace

const InstructionSet& control() {
  static const InstructionSet set = {{"bra", branch},
                                     {"brx.idx", branch_by_index},
                                     {"call", call},
                                     {kAfterCall, after_call},
                                     {"ret", return_to_caller},
                                     {"exit", end_thread},
                                     {"trap", trap},
                                     {"nanosleep", sleep},
                                     {"setmaxnreg.inc", set_register_count<true>},
                                     {"setmaxnreg.dec", set_register_count<false>}};
  return set;
}

}  // namespace tw::emulator

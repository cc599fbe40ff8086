#include <fmt/core.h>

#include <algorithm>

#include "runner/emulator/machine.h"

namespace tw::emulator {

Warp::Warp(Block& block, int index)
    : block(block),
      cluster(block.cluster),
      index(index),
      local(cluster.grid.program.local_bytes * kLanes, kPoisonByte),
      register_count(cluster.grid.registers),
      knowledge((block.rank * cluster.warps_in_block + index) * kAgentsInWarp),
      wgmma_registers(cluster.grid.program) {
  const Grid& grid = cluster.grid;
  live = kAllLanes >> (kLanes - std::min<int64_t>(kLanes, grid.launch.block.count() - thread(0)));
  strands = {{grid.kernel.start, live}};
  registers.reserve(grid.program.first_values.size());
  for (const uint64_t value : grid.program.first_values) registers.emplace_back().fill(value);
  for (const Preset& preset : grid.program.presets) {
    for (int lane = 0; lane < kLanes; ++lane) registers[preset.reg][lane] = preset.value(*this, lane);
  }
  cluster.grid.work += std::ssize(registers);
}

bool Warp::run(int instructions) {
  int done = 0;
  // The lanes that are furthest behind go first, and so catch up with the others.
  for (size_t position = 0; done < instructions && !is_parked && position < strands.size();) {
    const bool has_run = step(position);
    position = has_run ? 0 : position + 1;
    done += has_run ? 1 : 0;
  }
  cluster.grid.work += done;
  return done > 0;
}

bool Warp::step(size_t position) {
  const Strand strand = strands[position];
  const Instruction& instruction = cluster.grid.program.code[running = strand.next];
  const Lanes lanes = instruction.guard
                          ? where(registers[*instruction.guard], strand.lanes, instruction.guard_is_negated)
                          : strand.lanes;
  const Lanes were_live = live;
  if (lanes != 0) {
    Lanes members = 0;
    if (instruction.members) {
      for (const int lane : Each{lanes}) members |= static_cast<Lanes>(registers[*instruction.members][lane]) & live;
    }
    if ((members & ~strand.lanes) != 0) return false;
    if ((members & ~lanes) != 0) fail(Fault::Kind::Undefined, "only some of the lanes that must run this do so");
    wgmma_registers.watch(*this, instruction);
    stalls = false;
    instruction.action(*this, lanes);
    if (stalls) return false;
    cluster.grid.has_run[running] = true;
  }
  ++strands[position].next;
  if (strands.size() > 1 || !jumps_.empty() || live != were_live) regroup(position);
  return true;
}

void Warp::regroup(size_t position) {
  for (const Strand& jump : jumps_) {
    strands[position].lanes &= ~jump.lanes;
    strands.push_back(jump);
  }
  jumps_.clear();
  strands[position].lanes &= live;
  std::ranges::sort(strands, {}, &Strand::next);
  for (size_t at = 1; at < strands.size(); ++at) {
    if (strands[at].next == strands[at - 1].next) strands[at].lanes |= std::exchange(strands[at - 1].lanes, 0);
  }
  std::erase_if(strands, [](const Strand& strand) { return strand.lanes == 0; });
}

void Warp::jump(Lanes lanes, uint32_t target) { jumps_.push_back({target, lanes}); }

void Warp::exit(Lanes lanes) {
  knowledge.release(lanes, block.at_end);
  live &= ~lanes;
  ++cluster.changes;
  cluster.check_barrier();
  if (live == 0) block.on_warp_end();
}

Access Warp::access(Access::Kind kind, bool writes, const Stamp& stamp, int lane) const {
  return {stamp, running, static_cast<uint16_t>(block.rank * cluster.warps_in_block * kLanes + thread(lane)), kind,
          writes};
}

Stamp Warp::open(Groups& groups) {
  if (!groups.agent) groups.agent = cluster.new_agent();
  return {*groups.agent, 1, groups.committed + 1};
}

void Warp::await(Groups& groups, uint32_t left, Lanes lanes) {
  if (groups.agent && groups.committed > left) knowledge.learn(lanes, *groups.agent, {groups.committed - left});
}

void Warp::fail(Fault::Kind kind, const std::string& cause, int lane) const {
  const Access here = access(Access::Kind::Plain, false, {}, lane < 0 ? first_lane(live) : lane);
  throw Fault(kind, fmt::format("{}\n  at {}", cause, cluster.describe(here)));
}

}  // namespace tw::emulator

#pragma once

#include <deque>
#include <random>
#include <unordered_map>
#include <utility>

#include "runner/emulator/history.h"
#include "runner/emulator/lanes.h"
#include "runner/emulator/wgmma_registers.h"

// The state of a running launch. Clusters run one after another, and a launch with none has clusters of one block.
namespace tw::emulator {

struct Block;
struct Cluster;

struct Grid {
  const Program& program;
  const Kernel& kernel;
  const Launch& launch;
  const std::vector<Allocation>& memory;
  const Options& options;
  Extent cluster;
  int registers;  ///< Of each thread at the start.
  std::vector<std::byte> params;
  std::mt19937_64 random;

  int64_t work = 0;
  bool has_updated_atomically = false;
  std::vector<bool> has_run;  ///< For each instruction, as is the next.
  std::vector<BankUse> bank_uses;
};

/// PTX ISA, "mbarrier".
struct Mbarrier {
  uint32_t address = 0;
  Agent agent = 0;
  uint32_t time = 0;  ///< Counts its initialisations and finished phases.
  uint32_t initialized_at = 0;
  uint32_t initializer = 0;  ///< The instruction.

  int64_t phase = 0;
  int64_t phase_seen = 0;  ///< The latest that a wait has found it in.
  int64_t expected = 0;
  int64_t pending = 0;
  int64_t bytes_announced = 0;  ///< In this phase, as are the next three.
  int64_t bytes_landed = 0;
  int64_t bytes_in_flight = 0;
  std::optional<uint32_t> announcer;

  Clock arrivals;
  Clock finished;  ///< What a wait acquires.
};

struct NamedBarrier {
  int arrived = 0;              ///< Threads.
  std::optional<int> expected;  ///< Nothing for all of the block that have not ended.
  int votes = 0;
  int voters = 0;
  Clock clock;
  std::vector<Warp*> waiting;
  std::vector<std::function<void(int votes, int voters)>> reductions;
};

/// Operations that finish in the order in which their groups were committed.
struct Groups {
  std::optional<Agent> agent;
  uint32_t committed = 0;
};

/// Lanes that are at one instruction.
struct Strand {
  uint32_t next;
  Lanes lanes;
};

struct Warp {
  Warp(Block& block, int index);

  /// Runs up to that many instructions. Returns whether it could run any.
  bool run(int instructions);

  Row& operator[](Reg reg) { return registers[reg]; }
  int thread(int lane) const { return index * kLanes + lane; }
  /// Of the running instruction.
  Access access(Access::Kind kind, bool writes, const Stamp& stamp, int lane) const;
  /// The stamp of what joins the open group.
  Stamp open(Groups& groups);
  /// Lets the lanes see the end of all but that many of the newest groups.
  void await(Groups& groups, uint32_t left, Lanes lanes);

  void release(Lanes lanes, bool is_relaxed, Clock& into) {
    is_relaxed ? into.join(before_fence) : knowledge.release(lanes, into);
  }

  void jump(Lanes lanes, uint32_t target);
  void exit(Lanes lanes);
  [[noreturn]] void fail(Fault::Kind kind, const std::string& cause, int lane = -1) const;

  Block& block;
  Cluster& cluster;
  const int index;
  std::vector<Row> registers;
  std::vector<std::byte> local;  ///< Each lane's in turn.
  Lanes live = 0;
  std::vector<Strand> strands;  ///< In the order of their instructions.
  uint32_t running = 0;         ///< The instruction.

  bool stalls = false;     ///< An instruction sets it to be tried again.
  bool is_parked = false;  ///< At a named barrier.
  const Mbarrier* awaited = nullptr;
  bool may_give_up = false;  ///< Whether its next try_wait ends by timing out.
  bool lacks_registers = false;
  int register_count;

  Knowledge knowledge;
  Clock before_fence;            ///< What a relaxed operation releases.
  Clock after_fence;             ///< What relaxed waits have found, and the next fence acquires.
  Clock initialized;             ///< Its mbarriers.
  Clock released_inits;          ///< Those of them before its last fence.mbarrier_init.
  Lanes in_cluster_barrier = 0;  ///< Arrived in the unfinished round.
  Lanes owes_cluster_wait = 0;

  std::array<Groups, kLanes> bulk_reads;
  std::array<Groups, kLanes> bulk_writes;
  Groups wgmmas;
  WgmmaRegisters wgmma_registers;
  uint64_t wgmma_trace = 0;  ///< A hash of its wgmmas and setmaxnregs, which is the same throughout a warpgroup.

 private:
  bool step(size_t position);
  void regroup(size_t position);

  std::vector<Strand> jumps_;
};

struct Block {
  Block(Cluster& cluster, Extent id, int rank);

  /// Notes an access to its shared memory that must be ordered before the end of one of its threads.
  void must_outlive(const Access& access);
  void on_warp_end();
  /// Releases the barrier's waiters if all have come.
  void check(NamedBarrier& barrier);

  Cluster& cluster;
  const Extent id;
  const int rank;
  std::vector<std::byte> shared;  ///< From kSharedStart.
  std::deque<Warp> warps;
  int live_warps = 0;
  std::array<NamedBarrier, 16> barriers;
  int free_registers = 0;  ///< Those that setmaxnreg has given up, counted for one thread of each warp.
  std::map<std::pair<Agent, Lanes>, Access> outlived;
  Clock at_end;
};

struct Cluster {
  Cluster(Grid& grid, Extent id);

  void run();

  Agent new_agent() { return agents++; }
  /// Ends the round of the cluster's barrier if every live thread has arrived.
  void check_barrier();

  /// "FILE:LINE (OPCODE), by thread N of block N".
  std::string describe(const Access& access) const;
  [[noreturn]] void fail_by_race(const Race& race, const Access& later, const std::string& memory) const;
  [[noreturn]] void fail_by_deadlock() const;

  Grid& grid;
  const Extent id;
  const int warps_in_block;
  Agent agents;
  std::deque<Block> blocks;
  History history;
  std::unordered_map<uint32_t, Mbarrier> mbarriers;  ///< By address.
  std::vector<std::function<void()>> in_flight;      ///< The end of each copy that signals an mbarrier.
  Clock barrier_arrivals;
  Clock barrier_finished;
  Clock through_memory;  ///< What strong writes have released, whatever their address.
  uint64_t changes = 0;  ///< Counts the events that a waiting thread could notice.

 private:
  bool let_waits_time_out();

  std::optional<uint64_t> changes_at_timeout_;
};

/// The place of that number in a box whose x is fastest.
inline Extent position(int64_t number, const Extent& size) {
  return {number % size.x, number / size.x % size.y, number / size.x / size.y};
}

/// "3", or "(3, 1, 0)" in a grid of more than one axis.
std::string block_name(const Block& block);

}  // namespace tw::emulator

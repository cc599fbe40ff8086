#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/station.h"
#include "tuner/task_pool.h"

namespace tw::tuner {

/// The stations and the compilers of a job. Stations whose times are comparable are of one kind.
/// Every method may be called from many threads.
class Fleet {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// The first node is this process, and some node has a station. A GPU or a host's CPU that several nodes offer is
  /// used through one of them. `warn` hears of each station or node that fails while others can do its work.
  Fleet(std::vector<runner::Node> nodes, runner::Interruption interruption, Warn warn = {});
  /// Of one device, which must outlive it.
  Fleet(const runner::Device& device, int compilers, runner::Interruption interruption);

  size_t kinds() const { return kinds_.size(); }
  /// Stands for all the devices of a kind.
  const runner::Device& device(size_t kind) const { return *kinds_.at(kind); }
  int stations(size_t kind) const;
  int compilers(size_t kind) const;

  /// For generating code, which this process does for all.
  TaskPool& generators() { return generators_; }

  /// On the node with the most idle compilers, once there is one. A failure may be that node's, so others try too.
  /// Throws as `Device::build` does.
  runner::Program build(size_t kind, const CompiledKernel& kernel);

 private:
  friend class Team;

  struct Member {
    runner::Node node;
    std::vector<const runner::Device*> builders;  ///< By kind; null where it has no such device, or cannot build.
    int building = 0;
    bool has_built = false;
    int lapses = 0;  ///< Failures in a row on sources that another node built.
  };
  struct Seat {
    runner::Station* station = nullptr;
    std::string name;
    size_t kind = 0;
    const void* team = nullptr;
    bool busy = false;
    bool lost = false;
  };

  using Failures = std::map<Member*, std::string>;  ///< Of one source.

  size_t kind_of(const runner::Device& device);
  static bool may_try(Member& member, size_t kind, const Failures& failures);
  Member* idlest_builder(size_t kind, const Failures& failures);
  bool has_other_builder(size_t kind, const Failures& failures);
  bool dismiss(Member& member, size_t kind, const std::string& cause);

  runner::Interruption interruption_;
  Warn warn_;
  std::vector<Member> members_;
  std::vector<const runner::Device*> kinds_;
  std::vector<Seat> seats_;
  mutable std::mutex mutex_;
  std::condition_variable compiler_freed_;
  std::condition_variable seat_freed_;
  TaskPool generators_;
};

/// What a fleet gives one problem.
struct Share {
  Fleet& fleet;
  size_t kind = 0;
  int stations = 1;  ///< At most.
  /// To be called when its last candidates are running, so that the next problem can get ready. It then needs one
  /// station.
  std::function<void()> wind_down = [] {};

  const runner::Device& device() const { return fleet.device(kind); }
  /// As many as its stations can keep busy, and at least those of this process.
  int compilers() const;
};

/// The stations of one kind that work on one problem. It takes free ones as it needs them, and keeps them, since
/// turning a station to another problem is slow.
class Team {
 public:
  struct Report {
    std::vector<runner::Outcome> outcomes;
    std::string station;  ///< Such as "node7 cuda:2".
    double seconds = 0;
  };

  Team(Fleet& fleet, size_t kind, int most_stations);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Waits for a station and runs the order there. If the station fails, another takes the order; the last one's
  /// failure is thrown. A station that fails both this order and one that was sound has failed. May be called from many
  /// threads.
  Report run(const std::shared_ptr<const runner::Problem>& problem, const runner::Order& order);

  /// Keeps at most that many stations from now on. No `run` may be under way.
  void shrink(int most_stations);

 private:
  Fleet::Seat& take_seat();
  void give_up(Fleet::Seat& seat, bool lost, const std::string& cause);
  bool is_usable(const Fleet::Seat& seat) const;
  void require_health(Fleet::Seat& seat, const std::shared_ptr<const runner::Problem>& problem,
                      const runner::Order& order, const std::vector<runner::Outcome>& outcomes);

  Fleet& fleet_;
  size_t kind_;
  int most_;
  // Guarded by the fleet's mutex.
  int held_ = 0;
  std::set<const Fleet::Seat*> shunned_;  ///< They failed on this problem, and may yet suit another.
  std::exception_ptr last_failure_;
  std::optional<runner::Order> sound_order_;  ///< A check that some station has passed. It is set once.
};

}  // namespace tw::tuner

#include "tuner/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/identity.h"

namespace tw::tuner {

namespace {

std::vector<runner::Node> lone_node(const runner::Device& device, int compilers) {
  std::vector<runner::Node> nodes;
  nodes.push_back(runner::own_node({{std::shared_ptr<void>(), &device}}, compilers));
  return nodes;
}

}  // namespace

Fleet::Fleet(const runner::Device& device, int compilers, runner::Interruption interruption)
    : Fleet(lone_node(device, compilers), interruption) {}

Fleet::Fleet(std::vector<runner::Node> nodes, runner::Interruption interruption, Warn warn)
    : interruption_(interruption),
      warn_(warn ? std::move(warn) : [](const std::string& /*warning*/) {}),
      generators_(nodes.at(0).compilers) {
  struct Offer {
    Seat seat;
    size_t member = 0;
  };
  std::vector<std::vector<Offer>> offers;  // For each piece of hardware.
  std::map<std::string, size_t> known;
  for (runner::Node& node : nodes) {
    Member& member = members_.emplace_back(Member{std::move(node)});
    for (const auto& station : member.node.stations) {
      const runner::DeviceInfo& info = station->device().info();
      const size_t kind = kind_of(station->device());
      member.builders.resize(kinds_.size());
      if (member.builders[kind] == nullptr) member.builders[kind] = &station->device();
      const std::string name = fmt::format("{} {}", member.node.host, info.name);
      const auto [hardware, is_new] =
          known.emplace(fmt::format("{} {}", kind, info.id.empty() ? name : info.id), offers.size());
      if (is_new) offers.emplace_back();
      offers[hardware->second].push_back({{.station = station.get(), .name = name, .kind = kind}, members_.size() - 1});
    }
  }
  for (Member& member : members_) member.builders.resize(kinds_.size());
  // The ranks of a host that all see its GPUs share them out, as each has cores of its own to check outputs with.
  std::vector<int> taken(members_.size());
  for (const std::vector<Offer>& rivals : offers) {
    const Offer& chosen =
        *std::ranges::min_element(rivals, {}, [&](const Offer& offer) { return taken[offer.member]; });
    ++taken[chosen.member];
    seats_.push_back(chosen.seat);
  }
}

size_t Fleet::kind_of(const runner::Device& device) {
  const auto same = std::ranges::find_if(kinds_, [&](const runner::Device* other) {
    return other->info().target.processors == device.info().target.processors &&
           setting_hash(*other, "") == setting_hash(device, "");
  });
  if (same != kinds_.end()) return same - kinds_.begin();
  kinds_.push_back(&device);
  return kinds_.size() - 1;
}

int Fleet::stations(size_t kind) const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(
      std::ranges::count_if(seats_, [&](const Seat& seat) { return seat.kind == kind && !seat.lost; }));
}

int Fleet::compilers(size_t kind) const {
  const std::lock_guard lock(mutex_);
  int count = 0;
  for (const Member& member : members_) count += member.builders[kind] != nullptr ? member.node.compilers : 0;
  return count;
}

bool Fleet::may_try(Member& member, size_t kind, const Failures& failures) {
  return member.builders[kind] != nullptr && !failures.contains(&member);
}

Fleet::Member* Fleet::idlest_builder(size_t kind, const Failures& failures) {
  const auto idle = [&](Member& member) {
    return may_try(member, kind, failures) ? member.node.compilers - member.building : 0;
  };
  Member& idlest = *std::ranges::max_element(members_, {}, idle);
  return idle(idlest) > 0 ? &idlest : nullptr;
}

bool Fleet::has_other_builder(size_t kind, const Failures& failures) {
  return std::ranges::any_of(members_, [&](Member& other) { return may_try(other, kind, failures); });
}

/// The last builder stays, so that every later build fails with its cause.
bool Fleet::dismiss(Member& member, size_t kind, const std::string& cause) {
  interruption_.throw_if_requested();
  if (!has_other_builder(kind, {{&member, cause}})) return false;
  if (std::exchange(member.builders[kind], nullptr) != nullptr) {
    warn_(fmt::format("going on without the compilers of a rank on {}: {}", member.node.host, cause));
  }
  return true;
}

runner::Program Fleet::build(size_t kind, const CompiledKernel& kernel) {
  constexpr int kMostLapses = 3;
  constexpr size_t kMostFailures = 4;
  Failures failures;
  std::unique_lock lock(mutex_);
  while (true) {
    compiler_freed_.wait(
        lock, [&] { return idlest_builder(kind, failures) != nullptr || !has_other_builder(kind, failures); });
    if (!has_other_builder(kind, failures)) throw runner::BuildFailure(failures.begin()->second);
    Member& member = *idlest_builder(kind, failures);
    const runner::Device& builder = *member.builders[kind];
    const auto leave = [&] {
      lock.lock();
      --member.building;
      compiler_freed_.notify_all();
    };
    ++member.building;
    lock.unlock();
    std::optional<runner::Program> program;
    try {
      program = builder.build(kernel);
    } catch (const runner::BuildFailure& failure) {
      leave();
      failures.emplace(&member, failure.what());
      const bool is_confirmed = failures.size() > 1 && member.has_built;
      if (is_confirmed || failures.size() == kMostFailures) throw;
      continue;
    } catch (const runner::NodeLost& loss) {
      leave();
      if (!dismiss(member, kind, loss.what())) throw;
      continue;
    } catch (const Error& error) {
      leave();
      if (!dismiss(member, kind, error.cause())) throw;
      continue;
    } catch (...) {
      leave();
      throw;
    }
    leave();
    member.has_built = true;
    member.lapses = 0;
    for (const auto& [failed, cause] : failures) {
      if (++failed->lapses == kMostLapses) dismiss(*failed, kind, "they fail on sources that others build: " + cause);
    }
    return std::move(*program);
  }
}

int Share::compilers() const {
  constexpr int kForAStation = 8;
  return std::min(fleet.compilers(kind), std::max(fleet.generators().threads(), kForAStation * stations));
}

Team::Team(Fleet& fleet, size_t kind, int most_stations) : fleet_(fleet), kind_(kind), most_(most_stations) {}

Team::~Team() { shrink(0); }

void Team::shrink(int most_stations) {
  std::unique_lock lock(fleet_.mutex_);
  most_ = most_stations;
  for (auto seat = fleet_.seats_.rbegin(); held_ > most_; ++seat) {
    if (seat->team != this) continue;
    lock.unlock();
    seat->station->rest();
    lock.lock();
    seat->team = nullptr;
    --held_;
    fleet_.seat_freed_.notify_all();
  }
}

bool Team::is_usable(const Fleet::Seat& seat) const {
  return seat.kind == kind_ && !seat.lost && !shunned_.contains(&seat);
}

Fleet::Seat& Team::take_seat() {
  std::unique_lock lock(fleet_.mutex_);
  auto& seats = fleet_.seats_;
  for (;; fleet_.seat_freed_.wait(lock)) {
    fleet_.interruption_.throw_if_requested();
    auto seat = std::ranges::find_if(seats, [&](const Fleet::Seat& own) { return own.team == this && !own.busy; });
    if (seat == seats.end() && held_ < most_) {
      seat = std::ranges::find_if(seats, [&](const Fleet::Seat& free) { return !free.team && is_usable(free); });
    }
    if (seat != seats.end()) {
      if (std::exchange(seat->team, this) == nullptr) ++held_;
      seat->busy = true;
      return *seat;
    }
    if (std::ranges::any_of(seats, [&](const Fleet::Seat& other) { return is_usable(other); })) continue;
    if (last_failure_) std::rethrow_exception(last_failure_);
    throw runner::NodeLost("every rank with this kind of device is lost");
  }
}

/// While the exception is being handled.
void Team::give_up(Fleet::Seat& seat, bool lost, const std::string& cause) {
  seat.station->rest();
  const std::lock_guard lock(fleet_.mutex_);
  seat.team = nullptr;
  seat.busy = false;
  seat.lost = lost;
  --held_;
  shunned_.insert(&seat);
  last_failure_ = std::current_exception();
  fleet_.seat_freed_.notify_all();
  const bool goes_on = std::ranges::any_of(fleet_.seats_, [&](const Fleet::Seat& other) { return is_usable(other); });
  if (goes_on && !fleet_.interruption_.requested())
    fleet_.warn_(fmt::format("going on without {}: {}", seat.name, cause));
}

/// Throws Error if a failure among the outcomes is the station's own, and another station could take its place.
void Team::require_health(Fleet::Seat& seat, const std::shared_ptr<const runner::Problem>& problem,
                          const runner::Order& order, const std::vector<runner::Outcome>& outcomes) {
  std::unique_lock lock(fleet_.mutex_);
  if (std::ranges::all_of(outcomes, &runner::Outcome::ok)) {
    if (!sound_order_) sound_order_ = runner::Order{.entrants = {order.entrants.at(0)}};
    return;
  }
  const auto is_other = [&](const Fleet::Seat& other) { return &other != &seat && is_usable(other); };
  if (!sound_order_ || std::ranges::none_of(fleet_.seats_, is_other)) return;
  lock.unlock();
  const runner::Outcome again = seat.station->run(problem, *sound_order_).at(0);
  if (!again.ok()) throw Error({}, "it fails a program that was right before: " + again.message);
}

Team::Report Team::run(const std::shared_ptr<const runner::Problem>& problem, const runner::Order& order) {
  while (true) {
    Fleet::Seat& seat = take_seat();
    const auto stand_up = [&] {
      const std::lock_guard lock(fleet_.mutex_);
      seat.busy = false;
      fleet_.seat_freed_.notify_all();
    };
    try {
      const auto start = std::chrono::steady_clock::now();
      Report report{seat.station->run(problem, order), seat.name};
      report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      require_health(seat, problem, order, report.outcomes);
      stand_up();
      return report;
    } catch (const runner::NodeLost& loss) {
      give_up(seat, true, loss.what());
    } catch (const Error& error) {
      give_up(seat, false, error.cause());
    } catch (...) {
      stand_up();
      throw;
    }
  }
}

}  // namespace tw::tuner

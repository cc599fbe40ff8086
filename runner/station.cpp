#include "runner/station.h"

#include <sys/utsname.h>

namespace tw::runner {
namespace {

class OwnStation final : public Station {
 public:
  explicit OwnStation(std::shared_ptr<const Device> device) : device_(std::move(device)) {}

  const Device& device() const override { return *device_; }

  std::vector<Outcome> run(const std::shared_ptr<const Problem>& problem, const Order& order) override {
    if (!bench_ || problem != problem_) {
      bench_.reset();
      problem_ = problem;
      bench_.emplace(*device_, *problem_);
    }
    const Entrant& first = order.entrants.at(0);
    switch (order.kind) {
      case Order::Kind::Check: return {bench_->check(first.program, first.scratch)};
      case Order::Kind::Measure: return {bench_->measure(first.program, order.best_us, first.scratch)};
      case Order::Kind::Round: return bench_->round(order.entrants);
      case Order::Kind::Count: return {bench_->count(first.program, first.scratch)};
    }
    throw std::logic_error("unknown order");
  }

  void rest() override {
    bench_.reset();
    problem_.reset();
  }

 private:
  std::shared_ptr<const Device> device_;
  std::shared_ptr<const Problem> problem_;
  std::optional<Bench> bench_;
};

}  // namespace

Node own_node(const std::vector<std::shared_ptr<const Device>>& devices, int compilers) {
  utsname machine{};
  uname(&machine);
  Node node{.host = machine.nodename, .compilers = compilers};
  for (const auto& device : devices) node.stations.push_back(std::make_unique<OwnStation>(device));
  return node;
}

}  // namespace tw::runner

#include "runner/cluster/remote_node.h"

#include "runner/session.h"

namespace tw::runner {
namespace {

/// A problem's copy on a rank, which is dropped with this object.
class RemoteProblem {
 public:
  RemoteProblem(Switchboard& switchboard, int rank, std::shared_ptr<const Problem> original)
      : switchboard_(switchboard), rank_(rank), id_(switchboard.next_id()), original_(std::move(original)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory throws here
  ~RemoteProblem() { switchboard_.tell(rank_, {.kind = Call::Kind::Forget, .problem = id_}); }
  RemoteProblem(const RemoteProblem&) = delete;
  RemoteProblem& operator=(const RemoteProblem&) = delete;

  uint64_t id() const { return id_; }
  const std::shared_ptr<const Problem>& original() const { return original_; }

  /// Unless that has been done. It goes in pieces, so that many ranks at once take little memory.
  void send() {
    constexpr size_t kPieceBytes = size_t{4} << 20;
    const std::lock_guard lock(mutex_);
    if (sent_) return;
    switchboard_.ask(rank_, {.kind = Call::Kind::Outline, .problem = id_, .outline = outline_of(*original_)});
    const std::vector<std::span<std::byte>> contents = contents_of(*original_);
    for (size_t tensor = 0; tensor < contents.size(); ++tensor) {
      const auto* data = reinterpret_cast<const uint8_t*>(contents[tensor].data());
      const size_t size = contents[tensor].size();
      for (size_t offset = 0; offset < size; offset += kPieceBytes) {
        switchboard_.ask(rank_, {.kind = Call::Kind::Fill,
                                 .problem = id_,
                                 .tensor = tensor,
                                 .offset = offset,
                                 .piece = {data + offset, data + std::min(size, offset + kPieceBytes)}});
      }
    }
    sent_ = true;
  }

 private:
  Switchboard& switchboard_;
  int rank_;
  uint64_t id_;
  std::shared_ptr<const Problem> original_;
  std::mutex mutex_;
  bool sent_ = false;
};

/// The problems that a rank's stations are using, so that they share one copy of each.
struct RemoteProblems {
  std::mutex mutex;
  std::map<const Problem*, std::weak_ptr<RemoteProblem>> copies;
};

class RemoteStation final : public Station, public Device {
 public:
  RemoteStation(Switchboard& switchboard, int rank, size_t number, Greeting::Offer offer,
                std::shared_ptr<RemoteProblems> problems)
      : switchboard_(switchboard),
        rank_(rank),
        number_(number),
        offer_(std::move(offer)),
        problems_(std::move(problems)) {}

  const DeviceInfo& info() const override { return offer_.device; }

  std::string toolchain_identity() const override { return offer_.toolchain; }

  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override {
    return compile(kernel, arguments, {.target = offer_.device.target});
  }

  Program build(const CompiledKernel& kernel) const override { return program_of(kernel, build_source(kernel.source)); }

  toolchain::Binary build_source(const std::string& source) const override {
    return switchboard_.ask(rank_, {.kind = Call::Kind::Build, .station = number_, .source = source}).binary;
  }

  std::unique_ptr<Session> start(const SharedTensors& /*initial*/) const override {
    throw std::logic_error("another rank's device runs programs only as a station");
  }

  const Device& device() const override { return *this; }

  std::vector<Outcome> run(const std::shared_ptr<const Problem>& problem, const Order& order) override {
    if (!problem_ || problem_->original() != problem) problem_ = copy_of(problem);
    problem_->send();
    return switchboard_
        .ask(rank_, {.kind = Call::Kind::Run, .station = number_, .problem = problem_->id(), .order = order})
        .outcomes;
  }

  void rest() override {
    switchboard_.tell(rank_, {.kind = Call::Kind::Rest, .station = number_});
    problem_.reset();
  }

 private:
  std::shared_ptr<RemoteProblem> copy_of(const std::shared_ptr<const Problem>& problem) {
    const std::lock_guard lock(problems_->mutex);
    std::erase_if(problems_->copies, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<RemoteProblem>& known = problems_->copies[problem.get()];
    std::shared_ptr<RemoteProblem> copy = known.lock();
    if (!copy) known = copy = std::make_shared<RemoteProblem>(switchboard_, rank_, problem);
    return copy;
  }

  Switchboard& switchboard_;
  int rank_;
  size_t number_;
  Greeting::Offer offer_;
  std::shared_ptr<RemoteProblems> problems_;
  std::shared_ptr<RemoteProblem> problem_;
};

}  // namespace

Node remote_node(Switchboard& switchboard, int rank, const Greeting& greeting) {
  Node node{.host = greeting.host, .compilers = greeting.compilers};
  const auto problems = std::make_shared<RemoteProblems>();
  for (const Greeting::Offer& offer : greeting.stations) {
    node.stations.push_back(std::make_unique<RemoteStation>(switchboard, rank, node.stations.size(), offer, problems));
  }
  return node;
}

}  // namespace tw::runner

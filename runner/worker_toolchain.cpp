#include "runner/worker_toolchain.h"

#include <mutex>

#include "runner/toolchain/binary_cache.h"
#include "runner/worker_process.h"

namespace tw::runner {
namespace {

class WorkerToolchain final : public toolchain::Toolchain {
 public:
  WorkerToolchain(const Target& target, DeviceOptions options)
      : target_(target), options_(std::move(options)), described_(toolchain::open_toolchain(target)) {}

  std::string identity() const override { return described_->identity(); }
  std::string fingerprint() const override { return described_->fingerprint(); }

  toolchain::Binary build(const std::string& source) const override {
    std::unique_ptr<WorkerProcess> worker = take_worker();
    const Request request{.kind = Request::Kind::Build, .device = {.target = target_}, .source = source};
    std::variant<Reply, Outcome> answer = worker->ask(request, seconds_);
    if (const auto* failure = std::get_if<Outcome>(&answer))
      throw BuildFailure("the compiler failed: " + failure->message);
    auto& reply = std::get<Reply>(answer);
    if (reply.kind != Reply::Kind::Done) throw BuildFailure(reply.message);

    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(worker));
    return std::move(reply.binary);
  }

 private:
  std::unique_ptr<WorkerProcess> take_worker() const {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<WorkerProcess>(options_, std::vector<int>());
    std::unique_ptr<WorkerProcess> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }

  Target target_;
  DeviceOptions options_;
  std::unique_ptr<toolchain::Toolchain> described_;  ///< Builds nothing.
  double seconds_ = toolchain::build_seconds();
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<WorkerProcess>> idle_;
};

}  // namespace

std::unique_ptr<toolchain::Toolchain> open_toolchain_in_workers(const Target& target, const DeviceOptions& options) {
  return std::make_unique<WorkerToolchain>(target, options);
}

std::unique_ptr<toolchain::Toolchain> open_device_toolchain(const Target& target, const DeviceOptions& options) {
  return toolchain::with_binary_cache(target.is_cuda() ? open_toolchain_in_workers(target, options)
                                                       : toolchain::open_toolchain(target, options.interruption));
}

}  // namespace tw::runner

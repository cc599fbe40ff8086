#include "tuner/offline_device.h"

#include <stdexcept>

#include "runner/session.h"

namespace tw::tuner {
namespace {

class OfflineDevice final : public runner::Device {
 public:
  explicit OfflineDevice(const Target& target) : info_{.name = target.name, .target = target} {}

  const runner::DeviceInfo& info() const override { return info_; }
  std::string toolchain_identity() const override { return {}; }

  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override {
    return compile(kernel, arguments, {info_.target});
  }

  runner::Program build(const CompiledKernel& /*kernel*/) const override {
    throw std::logic_error("an offline device builds nothing");
  }

  std::unique_ptr<runner::Session> start(const runner::SharedTensors& /*initial*/) const override {
    throw std::logic_error("an offline device runs nothing");
  }

 private:
  runner::DeviceInfo info_;
};

}  // namespace

std::unique_ptr<runner::Device> make_offline_device(const Target& target) {
  return std::make_unique<OfflineDevice>(target);
}

}  // namespace tw::tuner

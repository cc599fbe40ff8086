#include "runner/shared_tensors.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "compiler/source/error.h"

namespace tw::runner {
namespace {

using tensors::Parameter;
using tensors::Role;

constexpr size_t kGuard = SharedTensors::kGuardBytes;
constexpr size_t kGap = size_t{4} << 20;

/// A multiple of every page size, as kGuard is.
size_t region_bytes(const Parameter& param) { return (param.spec.bytes() + kGuard - 1) / kGuard * kGuard + 2 * kGuard; }

size_t file_bytes(const std::vector<Parameter>& params) {
  size_t total = 0;
  for (const Parameter& param : params) total += region_bytes(param);
  return total;
}

[[noreturn]] void fail_to_share() {
  throw Error({}, fmt::format("cannot put the tensors in shared memory: {}", std::strerror(errno)));
}

/// A signalling NaN in bfloat16 and float32, and a NaN in float16. It differs between tensors, so that copying one's
/// guard zone over another's shows.
void fill_guard(std::span<std::byte> zone, size_t param) {
  const std::array pattern = {static_cast<std::byte>(0x81 + param % 62), std::byte{0x7F}};
  for (std::byte& byte : zone) byte = pattern[reinterpret_cast<uintptr_t>(&byte) % 2];
}

}  // namespace

SharedTensors::SharedTensors(std::vector<Parameter> params)
    : params_(std::move(params)), file_(memfd_create("tilewright-tensors", MFD_CLOEXEC)) {
  // Such a file takes its pages as they are touched, and running out then would kill the process.
  double needed = 0;
  for (const Parameter& param : params_) needed += static_cast<double>(param.spec.bytes());
  const double installed = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (needed > installed) {
    throw Error({}, fmt::format("the tensors need {:.1f} GB of memory, and this machine has {:.1f} GB", needed / 1e9,
                                installed / 1e9));
  }
  if (file_.get() < 0 || ftruncate(file_.get(), static_cast<off_t>(file_bytes(params_))) != 0) fail_to_share();
  map(true);
  for (size_t param = 0; param < params_.size(); ++param) {
    fill_guard(regions_[param].first(kGuard), param);
    fill_guard(regions_[param].subspan(kGuard + params_[param].spec.bytes()), param);
  }
}

SharedTensors::SharedTensors(std::vector<Parameter> params, launch::Descriptor file, bool writable)
    : params_(std::move(params)), file_(std::move(file)) {
  map(writable);
}

void SharedTensors::map(bool writable) {
  const size_t reserved = file_bytes(params_) + (params_.size() + 1) * kGap;
  void* base = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) fail_to_share();
  mapping_ = {base, [reserved](void* address) { munmap(address, reserved); }};

  size_t offset = 0;
  for (const Parameter& param : params_) {
    const std::span region(static_cast<std::byte*>(base) + offset + (regions_.size() + 1) * kGap, region_bytes(param));
    if (mmap(region.data(), region.size(), PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED | MAP_FIXED, file_.get(),
             static_cast<off_t>(offset)) == MAP_FAILED) {
      fail_to_share();
    }
    regions_.push_back(region);
    offset += region.size();
  }
}

std::vector<tensors::TensorView> SharedTensors::views() const {
  std::vector<tensors::TensorView> all;
  all.reserve(params_.size());
  for (size_t param = 0; param < params_.size(); ++param) all.push_back(view(param));
  return all;
}

void SharedTensors::copy_written_from(const SharedTensors& other) const {
  for (size_t param = 0; param < params_.size(); ++param) {
    if (params_[param].role == Role::Input) continue;
    std::memcpy(regions_[param].data(), other.regions_[param].data(), regions_[param].size());
  }
}

std::vector<tensors::TensorView> SharedTensors::start_from(const SharedTensors& initial) const {
  copy_written_from(initial);
  std::vector<tensors::TensorView> all = initial.views();
  for (size_t param = 0; param < all.size(); ++param) {
    if (params_[param].role != Role::Input) all[param] = view(param);
  }
  return all;
}

std::optional<std::string> SharedTensors::find_stray_write(size_t param, std::span<const std::byte> after) const {
  const std::span<const std::byte> before = regions_[param];
  const auto first_change = [&](size_t from, size_t to) -> std::optional<size_t> {
    if (std::memcmp(before.data() + from, after.data() + from, to - from) == 0) return std::nullopt;
    return std::mismatch(before.data() + from, before.data() + to, after.data() + from).first - before.data() - from;
  };
  const tensors::TensorSpec& spec = params_[param].spec;
  const size_t end = kGuard + spec.bytes();
  if (const auto at = first_change(0, kGuard)) {
    return fmt::format("the kernel wrote outside {}, at byte {} before its start", spec.name, kGuard - *at);
  }
  if (const auto at = first_change(end, before.size())) {
    return fmt::format("the kernel wrote outside {}, at byte {} past its end", spec.name, *at + 1);
  }
  if (params_[param].role != Role::Input) return std::nullopt;
  if (const auto at = first_change(kGuard, end)) {
    return fmt::format("the kernel changed element {} of its input {}", *at / spec.type.bytes(), spec.name);
  }
  return std::nullopt;
}

std::optional<std::string> SharedTensors::find_stray_write(const SharedTensors& results) const {
  for (size_t param = 0; param < params_.size(); ++param) {
    if (params_[param].role == tensors::Role::Input) continue;
    if (auto stray = find_stray_write(param, results.region(param))) return stray;
  }
  return std::nullopt;
}

}  // namespace tw::runner

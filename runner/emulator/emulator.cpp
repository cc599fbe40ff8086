#include "runner/emulator/emulator.h"

#include <algorithm>
#include <numeric>

#include "runner/emulator/launch_rules.h"
#include "runner/emulator/load.h"
#include "runner/emulator/machine.h"

namespace tw::emulator {
namespace {

/// An order of `count` clusters that starts with the last and the first, where the ragged edges are, and spreads the
/// rest out.
class ClusterOrder {
 public:
  ClusterOrder(int64_t count, std::mt19937_64& random)
      : count_(count),
        inner_(std::max<int64_t>(count - 2, 1)),
        start_(random() % inner_),
        step_(1 + random() % inner_) {
    while (std::gcd(step_, inner_) != 1) ++step_;
  }

  int64_t at(int64_t turn) const {
    if (turn < 2) return turn == 0 ? count_ - 1 : 0;
    return 1 + static_cast<int64_t>((start_ + static_cast<__int128>(turn) * step_) % inner_);
  }

 private:
  int64_t count_;
  uint64_t inner_;
  uint64_t start_;
  uint64_t step_;
};

std::vector<std::byte> packed_params(const Kernel& kernel, const Launch& launch) {
  std::vector<std::byte> bytes;
  for (size_t n = 0; n < kernel.params.size(); ++n) {
    bytes.resize(kernel.params[n].offset, kPoisonByte);
    bytes.insert(bytes.end(), launch.params[n].begin(), launch.params[n].end());
  }
  return bytes;
}

}  // namespace

Module::Module(std::string_view ptx) : program_(std::make_unique<Program>()) { load(ptx, *program_); }

Module::~Module() = default;

std::optional<std::vector<size_t>> Module::param_sizes(const std::string& kernel) const {
  const auto found = program_->kernels.find(kernel);
  if (found == program_->kernels.end()) return std::nullopt;
  std::vector<size_t> sizes;
  for (const Slot& slot : found->second.params) sizes.push_back(slot.bytes);
  return sizes;
}

std::span<std::byte> Module::variable(const std::string& name) {
  const auto found = program_->variables.find(name);
  return found == program_->variables.end() ? std::span<std::byte>() : found->second;
}

void Module::check(const Launch& launch) const { settle(*program_, launch); }

Report Module::run(const Launch& launch, const std::vector<Allocation>& memory, const Options& options) {
  const auto [kernel, size, registers] = settle(*program_, launch);
  std::vector<Allocation> reachable = memory;
  for (auto& [name, bytes] : program_->variables) reachable.push_back({name, bytes});
  Grid grid{*program_,
            kernel,
            launch,
            reachable,
            options,
            size,
            registers,
            packed_params(kernel, launch),
            std::mt19937_64(options.seed)};
  grid.has_run.resize(program_->code.size());
  grid.bank_uses.resize(program_->code.size());

  Report report;
  const Extent clusters{launch.grid.x / size.x, launch.grid.y / size.y, launch.grid.z / size.z};
  const ClusterOrder order(clusters.count(), grid.random);
  int64_t budget = options.budget.value_or(INT64_MAX);
  for (int64_t turn = 0; turn < clusters.count(); ++turn) {
    if (turn >= 2 && grid.work >= budget && !grid.has_updated_atomically) {
      if (!options.is_enough || options.is_enough(report.blocks_run)) break;
      budget = 4 * grid.work;
    }
    Cluster(grid, position(order.at(turn), clusters)).run();
    report.blocks_run += size.count();
    if (options.on_cluster_end) options.on_cluster_end();
  }
  for (size_t index = 0; index < program_->code.size(); ++index) {
    if (grid.has_run[index]) report.instructions.insert(program_->code[index].opcode);
    if (grid.bank_uses[index].phases == 0) continue;
    report.bank_uses.emplace_back(grid.bank_uses[index]).instruction = program_->describe(index);
    report.bank_conflicts += grid.bank_uses[index].conflicts;
  }
  std::ranges::stable_sort(report.bank_uses, std::greater(), &BankUse::conflicts);
  return report;
}

}  // namespace tw::emulator

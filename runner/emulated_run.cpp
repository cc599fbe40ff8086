#include "runner/emulated_run.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runner/emulator/tensor_map.h"

namespace tw::runner {
namespace {

using tensors::TensorView;

template <class T>
std::vector<std::byte> bytes_of(T value) {
  const auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

/// As launch::encode asks of the driver.
std::vector<std::byte> encode(const launch::TensorMap& map, const std::byte* data) {
  const auto size = static_cast<unsigned>(map.element_bytes);
  emulator::TensorMapArguments arguments{.type = static_cast<int>(size / 2),
                                         .address = reinterpret_cast<uint64_t>(data),
                                         .shape = {map.shape.rbegin(), map.shape.rend()},
                                         .box = {map.box.rbegin(), map.box.rend()},
                                         .steps = std::vector<uint32_t>(map.box.size(), 1)};
  arguments.swizzle = std::countr_zero(arguments.box.at(0) * size) - 4;
  uint64_t stride = size;
  for (size_t axis = 1; axis < arguments.shape.size(); ++axis)
    arguments.strides.push_back(stride *= arguments.shape[axis - 1]);
  return emulator::encode_tensor_map(arguments);
}

emulator::Launch launch_of(const launch::Step& step, const Program& program, const std::vector<TensorView>& tensors) {
  emulator::Launch launch{
      .kernel = step.symbol, .grid = {step.blocks}, .block = {step.threads}, .shared_bytes = step.memory_bytes};
  // ptxas's figure is the largest of all entry points.
  if (program.recipe.steps.size() == 1) launch.registers = program.binary.resources.registers;
  for (const TensorView& tensor : tensors) launch.params.push_back(bytes_of(tensor.data));
  for (const launch::TensorMap& map : step.tensor_maps)
    launch.params.push_back(encode(map, tensors.at(map.param).data));
  return launch;
}

bool may_be_sampled(size_t step, const Program& program, const std::map<size_t, TensorView>& answer) {
  if (answer.empty() || program.written.size() != program.recipe.steps.size()) return false;
  return std::ranges::all_of(program.written[step], [&](size_t param) {
    const auto writes_it = [&](const std::vector<size_t>& params) { return std::ranges::count(params, param) > 0; };
    return answer.contains(param) && std::none_of(program.written.begin() + step + 1, program.written.end(), writes_it);
  });
}

/// Calls `visit(offset, bytes, is_same)` for runs of elements that are the same in both, and for each other element.
template <class Visit>
void compare_elements(const TensorView& a, const TensorView& b, const Visit& visit) {
  constexpr size_t kRun = 256;
  for (size_t start = 0, end = a.spec.bytes(); start < end; start += kRun) {
    const size_t count = std::min(kRun, end - start);
    const size_t step = std::memcmp(a.data + start, b.data + start, count) == 0 ? count : a.spec.type.bytes();
    for (size_t at = start; at < start + count; at += step)
      visit(at, step, std::memcmp(a.data + at, b.data + at, step) == 0);
  }
}

/// A tensor that a sampled launch writes.
class SampledTensor {
 public:
  SampledTensor(TensorView tensor, TensorView answer)
      : tensor_(std::move(tensor)), answer_(std::move(answer)), before_(tensor_.spec) {
    tensors::copy_contents(tensor_, before_.view());
  }

  /// Whether blocks that are this share of the grid have changed about as large a share of what must change.
  bool has_had(double share) const { return changes_in(tensor_) >= 0.75 * share * changes_in(answer_); }

  void complete() const {
    compare_elements(tensor_, before_.view(), [&](size_t at, size_t bytes, bool is_same) {
      if (is_same) std::memcpy(tensor_.data + at, answer_.data + at, bytes);
    });
  }

 private:
  double changes_in(const TensorView& after) const {
    size_t count = 0;
    compare_elements(after, before_.view(), [&](size_t, size_t, bool is_same) { count += is_same ? 0 : 1; });
    return static_cast<double>(count);
  }

  TensorView tensor_;
  TensorView answer_;
  tensors::Tensor before_;
};

}  // namespace

Outcome emulate(const Program& program, const std::vector<TensorView>& tensors, const emulator::Options& options,
                const std::map<size_t, TensorView>& answer, const std::vector<size_t>& scratch) {
  uint32_t failed_assert = 0;
  std::vector<emulator::Allocation> memory = {
      {"the record of asserts", std::as_writable_bytes(std::span(&failed_assert, 1))}};
  for (size_t param = 0; param < tensors.size(); ++param) {
    const tensors::TensorSpec& spec = tensors[param].spec;
    memory.push_back(
        {spec.name, {tensors[param].data, spec.bytes()}, program.params.at(param).role != tensors::Role::Input});
  }
  Outcome outcome;
  try {
    emulator::Module module(program.binary.ptx);
    const std::span<std::byte> record = module.variable("tw_assert_record");
    if (!record.empty()) std::ranges::copy(bytes_of(&failed_assert), record.begin());

    bool scratch_is_sampled = false;
    int64_t most_conflicts = 0;
    for (size_t number = 0; number < program.recipe.steps.size(); ++number) {
      const launch::Step& step = program.recipe.steps[number];
      if (step.blocks == 0) continue;
      emulator::Options own = options;
      std::vector<SampledTensor> sampled;
      if (!scratch_is_sampled && may_be_sampled(number, program, answer)) {
        for (const size_t param : program.written[number]) sampled.emplace_back(tensors[param], answer.at(param));
      } else {
        own.budget.reset();
      }
      // A kernel that drops its stores thus runs whole, and is found out.
      own.is_enough = [&](int64_t blocks) {
        const double share = static_cast<double>(blocks) / static_cast<double>(step.blocks);
        return std::ranges::all_of(sampled, [&](const SampledTensor& tensor) { return tensor.has_had(share); });
      };
      const emulator::Report report = module.run(launch_of(step, program, tensors), memory, own);
      outcome.bank_conflicts += report.bank_conflicts;
      if (report.bank_conflicts > 0 && report.bank_uses[0].conflicts > most_conflicts) {
        most_conflicts = report.bank_uses[0].conflicts;
        outcome.most_conflicts_at = report.bank_uses[0].instruction;
      }
      const int64_t skipped = step.blocks - report.blocks_run;
      outcome.blocks += step.blocks;
      outcome.skipped_blocks += skipped;
      if (skipped == 0) continue;
      for (const SampledTensor& tensor : sampled) tensor.complete();
      scratch_is_sampled = std::ranges::find_first_of(scratch, program.written[number]) != scratch.end();
    }
  } catch (const emulator::Fault& fault) {
    if (failed_assert == 0)
      return {.status = Status::Crashed, .message = fault.what(), .reason = std::string(reason(fault.kind()))};
    return {
        .status = Status::Crashed, .message = program.recipe.assertions.at(failed_assert - 1), .failed_assert = true};
  }
  return outcome;
}

}  // namespace tw::runner

#include "runner/check/sample.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/calls.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"
#include "runner/check/spread.h"
#include "runner/tensors/elements.h"
#include "runner/tensors/parameters.h"
#include "runner/tensors/random.h"

namespace tw::check {
namespace {

/// Moves every element about as far as a right candidate may have.
void disturb(const tensors::TensorView& tensor, const Tolerance& tolerance, tensors::Random& random) {
  if (!tensor.spec.type.is_float()) return;
  const int64_t count = tensor.spec.element_count();
  for (int64_t index = 0; index < count; ++index) {
    const double value = tensors::get_element(tensor, index);
    if (!std::isfinite(value)) continue;
    const double reach = (tolerance.atol + tolerance.rtol * std::abs(value)) / Spread::kMargin;
    tensors::set_element(tensor, index, value + reach * random.symmetric());
  }
}

}  // namespace

std::vector<Stage> stages_of(const ir::Function& function) {
  std::vector<Stage> stages;
  std::vector<bool> was_written(function.params.size());
  for (const ir::Stmt& launch : ir::statements_of(function.body)) {
    const std::vector<tensors::Use> uses = tensors::uses_of(function.params, launch);
    Stage stage{.launch = stages.size()};
    for (size_t param = 0; param < uses.size(); ++param) {
      if (uses[param].written) stage.written.push_back(param);
      if (uses[param].read && was_written[param]) stage.earlier.push_back(param);
      was_written[param] = was_written[param] || uses[param].written;
    }
    for_each_expr(launch, [&](const ir::Expr& expr) {
      stage.accumulates |= is_atomic(expr) && expr->args[0]->buffer->scope == ir::Scope::Global;
    });
    stages.push_back(std::move(stage));
  }
  return stages;
}

std::optional<std::vector<Stage>> split_into_stages(const ir::Function& function) {
  tile::Effects so_far;
  for (const ir::Stmt& launch : ir::statements_of(function.body)) {
    const tile::Effects effects = tile::effects_of(launch);
    if (std::ranges::any_of(effects.written, [&](const ir::Buffer& buffer) { return so_far.touches(buffer); }))
      return std::nullopt;
    so_far.add(effects);
  }
  return stages_of(function);
}

Sample::Sample(const ir::Function& function, const Stage& stage, std::vector<tensors::TensorView> before,
               const AnswerOptions& options)
    : function_(function),
      stage_(stage),
      options_(options),
      before_(std::move(before)),
      exact_(before_, stage.written),
      interpreter_(function, exact_.views(), {.limits = options.limits, .track_writes = true, .passes_asserts = true}),
      tallies_(stage.written.size()) {
  if (!stage.launch) {
    interpreter_.run();
    update_tallies();
    return;
  }
  order_.emplace(interpreter_.grid(*stage.launch));
  // The far corner may hold one element, and a masked block only zeros; neither says how large errors get.
  constexpr int64_t kEnoughNumbers = 1 << 16;
  while (run_next_block() && fewest_numbers() < kEnoughNumbers) {
    const int64_t allowance = fewest_numbers() > 0 ? options.work_limit / 8 : 2 * options.work_limit;
    if (blocks_.size() > 1 && interpreter_.work() >= allowance) break;
  }
}

bool Sample::run_next_block() {
  const std::optional<int64_t> block = order_->next();
  if (!block) return false;
  interpreter_.run_block(*stage_.launch, blocks_.emplace_back(*block));
  update_tallies();
  return true;
}

void Sample::update_tallies() {
  for (size_t n = 0; n < tallies_.size(); ++n) {
    const size_t param = stage_.written[n];
    const std::vector<int64_t>& indices = interpreter_.written(param);
    for (Tally& tally = tallies_[n]; tally.seen < indices.size(); ++tally.seen) {
      if (std::isnormal(tensors::get_element(exact_[param], indices[tally.seen]))) ++tally.numbers;
    }
  }
}

int64_t Sample::fewest_numbers() const {
  int64_t fewest = INT64_MAX;
  for (const Tally& tally : tallies_) fewest = std::min(fewest, tally.numbers);
  return fewest;
}

/// The worst of a few errors may be small by chance, so a sample of few numbers is run many times.
int64_t Sample::jittered_runs() const {
  const int64_t numbers = fewest_numbers();
  const int64_t affordable = options_.work_limit / 8 / (interpreter_.work() + 1);
  if (numbers == 0) return std::clamp<int64_t>(affordable, 1, 16);
  const int64_t needed = 16 / numbers + 1;
  const int64_t wanted = std::min<int64_t>(4096 / numbers, 64);
  return std::max(needed, std::min(wanted, affordable));
}

Workspace Sample::run_jittered(const reference::Jitter& jitter, const Tolerances& tolerances) const {
  std::vector<size_t> copied = stage_.written;
  std::ranges::copy_if(stage_.earlier, std::back_inserter(copied),
                       [&](size_t param) { return std::ranges::count(stage_.written, param) == 0; });
  Workspace workspace(before_, copied);
  tensors::Random random(~jitter.seed);
  for (const size_t param : stage_.earlier) disturb(workspace[param], tolerances[param], random);
  reference::Interpreter interpreter(function_, workspace.views(),
                                     {.limits = options_.limits, .jitter = jitter, .passes_asserts = true});
  if (!stage_.launch) interpreter.run();
  for (const int64_t block : blocks_) interpreter.run_block(*stage_.launch, block);
  return workspace;
}

void Sample::measure(const reference::Jitter& jitter, const std::vector<double>& largest,
                     Tolerances& tolerances) const {
  std::vector<Spread> spreads;
  spreads.reserve(stage_.written.size());
  for (const size_t param : stage_.written) spreads.emplace_back(exact_[param], interpreter_.written(param));
  reference::Jitter next = jitter;
  for (int64_t left = jittered_runs(); left > 0; --left, ++next.seed) {
    const Workspace jittered = run_jittered(next, tolerances);
    for (size_t n = 0; n < spreads.size(); ++n) spreads[n].add_run(jittered[stage_.written[n]]);
  }
  for (size_t n = 0; n < spreads.size(); ++n) {
    const size_t param = stage_.written[n];
    const Tolerance own = spreads[n].tolerance(largest[param]);
    // An earlier stage may have written other elements.
    tolerances[param] = {.rtol = std::max(tolerances[param].rtol, own.rtol),
                         .atol = std::max(tolerances[param].atol, own.atol * std::sqrt(writers_of_an_element(param)))};
  }
}

/// How many times more blocks add to an element in a whole run than in the sample. Each adds a rounding.
double Sample::writers_of_an_element(size_t param) const {
  if (!stage_.accumulates || blocks_.empty()) return 1;
  const double share =
      static_cast<double>(interpreter_.written(param).size()) / static_cast<double>(exact_[param].spec.element_count());
  return std::max(1.0, share * static_cast<double>(ir::product(interpreter_.grid(*stage_.launch))) /
                           static_cast<double>(blocks_.size()));
}

void Sample::run_more_blocks() {
  constexpr size_t kMostNamedBlocks = 1024;
  while (!order_->has_covered_all_kinds() || interpreter_.work() < options_.work_limit / 4) {
    if ((stage_.accumulates && blocks_.size() >= kMostNamedBlocks) || !run_next_block()) break;
  }
}

std::optional<Mismatch> Sample::verify_alone(const Tolerances& tolerances) {
  run_more_blocks();
  const Workspace plain(before_, stage_.written);
  options_.plain_part(*stage_.launch, blocks_, plain.views());
  for (const size_t param : stage_.written) {
    if (auto mismatch = compare(plain[param], exact_[param], tolerances[param])) return mismatch;
  }
  return std::nullopt;
}

std::optional<Mismatch> Sample::verify(const Workspace& results, const Tolerances& tolerances) {
  run_more_blocks();
  for (const size_t param : stage_.written) {
    const tensors::Tensor expected = tensors::copy_of(results[param]);
    const int size = expected.spec().type.bytes();
    for (const int64_t index : interpreter_.written(param)) {
      std::copy_n(exact_[param].data + index * size, size, expected.view().data + index * size);
    }
    if (auto mismatch = compare(results[param], expected.view(), tolerances[param])) return mismatch;
  }
  return std::nullopt;
}

}  // namespace tw::check

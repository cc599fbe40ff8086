#include "tuner/contest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/ir/inliner.h"
#include "runner/peaks.h"
#include "runner/sampling.h"
#include "tuner/arguments.h"
#include "tuner/identity.h"
#include "tuner/lookup.h"
#include "tuner/manifest.h"
#include "tuner/pass_configs.h"
#include "tuner/referee.h"
#include "tuner/scratch.h"
#include "tuner/workload.h"

namespace tw::tuner {
namespace {

/// Under that many operations a byte, memory bounds a kernel on any device of ours.
constexpr double kLowIntensity = 8;

/// The problem's arguments that another kernel takes too.
Arguments shared_arguments(const language::Kernel& kernel, const Plan& plan, const Target& target) {
  Arguments arguments;
  for (const language::Parameter& parameter : kernel.parameters(target)) {
    if (plan.problem.contains(parameter.name)) arguments[parameter.name] = plan.problem.at(parameter.name);
  }
  return arguments;
}

struct LibraryVariant {
  runner::Entrant entrant;
  std::string name;
  double us = 0;
};

/// A busy neighbour can halve a CPU's speed for one timing, so each variant that may be the fastest keeps its least of
/// three.
void time_again(std::vector<LibraryVariant>& variants, const runner::Device& device, const runner::Problem& problem) {
  for (int pass = 0; pass < 2; ++pass) {
    const double least = std::ranges::min_element(variants, {}, &LibraryVariant::us)->us;
    std::erase_if(variants,
                  [&](const LibraryVariant& variant) { return variant.us > runner::kBeyondDisturbance * least; });
    if (variants.size() == 1) return;
    for (auto& [entrant, name, us] : variants) {
      const runner::Outcome timed = runner::Bench(device, problem).measure(entrant.program, least, entrant.scratch);
      if (timed.ok()) us = std::min(us, results::median(timed.samples_us));
    }
  }
}

}  // namespace

CompiledKernel generate_winner(const Plan& plan, const runner::Device& device, const Arguments& config) {
  Arguments arguments = with_no_dumps(plan.arguments(config));
  const Arguments::value_type lines = {language::kDebugInfo, {std::string("source")}};
  if (std::ranges::count(plan.settings.pass_configs, lines) > 0) arguments = with_pass_configs(arguments, {lines});
  return device.generate(plan.kernel, as_only_config(arguments));
}

Baseline settled_baseline(Baseline baseline, const CompiledKernel& winner, const Target& target) {
  if (baseline.kind != Baseline::Kind::Auto) return baseline;
  const Workload workload = workload_of(winner.traced.module, target);
  const bool multiplies =
      std::ranges::any_of(workload, [](const LaunchWorkload& launch) { return launch.most(Measure::GemmDepth) > 0; });
  const results::Listing listing = listing_of(winner, target);
  if (multiplies && !runner::products_of(tensors::parameters_of(whole_program(winner.traced.module))).empty()) {
    baseline.kind = Baseline::Kind::Blas;
  } else {
    const bool is_bound = listing.peak.empty()
                              ? !multiplies
                              : listing.operations <= (multiplies ? 1 : 4) * kLowIntensity * listing.tensor_bytes;
    baseline.kind = is_bound ? Baseline::Kind::Copy : Baseline::Kind::None;
  }
  return baseline;
}

language::Kernel open_baseline(const Baseline& baseline, const Plan& plan) {
  Job job{.kernel = baseline.kernel, .settings = {.globals = plan.settings.globals}, .kernel_place = baseline.place};
  try {
    return open_kernel(job);
  } catch (const Error&) {
    job.settings.globals.clear();  // Another file may not use them.
    return open_kernel(job);
  }
}

Contest::Contest(const Plan& plan, const Arguments& fallback, const runner::Device& device,
                 runner::DeviceOptions options)
    : plan_(plan), device_(device), options_(std::move(options)) {
  try {
    if (plan.reference) problem_ = Referee(plan, reference_ = *plan.reference, device, options_).problem();
  } catch (const reference::AssertStop&) {
  }
  if (problem_) return;
  reference_ = make_reference(plan, fallback, generate_winner(plan, device, fallback).traced);
  problem_ = Referee(plan, reference_, device, options_).problem();
}

void Contest::seat_code(Seat& seat, const CompiledKernel& compiled) const {
  seat.side.code = code_hash(compiled);
  seat_program(seat, compiled, device_.build(compiled));
}

void Contest::seat_program(Seat& seat, const CompiledKernel& compiled, runner::Program program) const {
  seat.entrant = {std::move(program), own_scratch(whole_program(compiled.traced.module), reference_)};
  seat.entrant.scratch.insert(plan_.data.scratch.begin(), plan_.data.scratch.end());
}

const Contest::Side& Contest::add_binary(const CompiledKernel& alike, const std::string& image,
                                         const launch::Recipe& recipe) {
  Seat& seat = seats_.emplace_back(Seat{.problem = problem_});
  runner::Program program = runner::program_of(alike, {image});
  program.recipe = recipe;
  seat_program(seat, alike, std::move(program));
  return seat.side;
}

const Contest::Side& Contest::add_config(const Arguments& config) {
  Seat& seat = seats_.emplace_back(Seat{.side = {.name = describe(config)}, .problem = problem_});
  try {
    seat_code(seat, generate_winner(plan_, device_, config));
  } catch (const Unfit& unfit) {
    seat.side.failure = unfit.cause();
  } catch (const runner::BuildFailure& failure) {
    seat.side.failure = failure.what();
  }
  return seat.side;
}

/// The first form that is right decides; of its variants, the fastest.
void Contest::seat_library(Seat& seat) const {
  const bool is_gpu = device_.info().target.is_cuda();
  std::optional<double> best_us;
  std::vector<LibraryVariant> variants;
  std::string obstacle;
  const std::vector<runner::LibraryGemm> products = runner::products_of(problem_->params);
  for (auto product = products.begin(); product != products.end() && !best_us; ++product) {
    runner::Entrant entrant{{.params = problem_->params, .uses_tf32 = is_gpu, .library = *product}, plan_.data.scratch};
    entrant.scratch.insert(reference_.allocated.begin(), reference_.allocated.end());
    std::optional<runner::Bench> bench;
    for (;; ++entrant.program.library.variant) {
      if (!bench || !is_gpu) bench.emplace(device_, *problem_);  // A CPU's libraries get a process each.
      const runner::Outcome checked = bench->check(entrant.program, entrant.scratch);
      if (checked.message == runner::kNoSuchVariant) break;
      if (checked.message == runner::kNotInstalled) continue;
      const runner::Outcome timed = checked.ok() ? bench->measure(entrant.program, best_us, entrant.scratch) : checked;
      if (timed.ok()) {
        variants.push_back({entrant, checked.message, results::median(timed.samples_us)});
        best_us = std::min(variants.back().us, best_us.value_or(HUGE_VAL));
        continue;
      }
      const bool is_wrong = timed.status == runner::Status::Wrong;
      if (obstacle.empty())
        obstacle = (is_wrong ? "the library's product is not the kernel's output: " : "") + timed.message;
      if (!best_us && (is_gpu || is_wrong)) break;
    }
  }
  if (best_us) {
    if (!is_gpu) time_again(variants, device_, *problem_);
    const LibraryVariant& fastest = *std::ranges::min_element(variants, {}, &LibraryVariant::us);
    seat.entrant = fastest.entrant;
    seat.side.name = fastest.name;
    return;
  }
  if (products.empty()) obstacle = "the kernel's tensors are not those of a matrix product";
  if (obstacle.empty()) {
    obstacle = is_gpu ? "cuBLASLt has no algorithm for this product"
                      : "there is no BLAS; install OpenBLAS, oneDNN or MKL, or name a library in TILEWRIGHT_BLAS";
    if (const char* named = std::getenv("TILEWRIGHT_BLAS"); !is_gpu && named != nullptr && *named != '\0') {
      obstacle = fmt::format("there is no BLAS: nothing in TILEWRIGHT_BLAS={} can be loaded", named);
    }
  }
  seat.side.failure = obstacle;
}

void Contest::seat_kernel(Seat& seat, Baseline baseline, const results::Store* store) const {
  const Target& target = device_.info().target;
  const language::Kernel kernel = open_baseline(baseline, plan_);
  const Arguments problem = shared_arguments(kernel, plan_, target);
  if (store != nullptr && baseline.config.empty()) {
    const Lookup lookup = look_up(*store, {kernel, problem, plan_.settings.globals, {}}, device_);
    if (lookup.winner) baseline.config = lookup.winner->config;
  }
  seat_code(seat,
            device_.generate(
                kernel, as_only_config(with_no_dumps(one_config(kernel, target, merged(problem, baseline.config))))));
  seat.side.name = kernel.name() + (baseline.config.empty() ? "" : " (" + describe(baseline.config) + ")");
  seat.side.files = attachments_of(kernel, "baseline");
  seat.side.job = to_json(to_literal(baseline, seat.side.files.front().name + ":" + kernel.name()));
}

const Contest::Side& Contest::add_baseline(const Baseline& baseline, const results::Listing& winner,
                                           const results::Store* store) {
  Seat& seat = seats_.emplace_back(Seat{.side = {.job = to_json(to_literal(baseline, {}))}, .problem = problem_});
  try {
    if (baseline.kind == Baseline::Kind::Blas) seat_library(seat);
    if (baseline.kind == Baseline::Kind::Kernel) seat_kernel(seat, baseline, store);
    if (baseline.kind == Baseline::Kind::Copy) {
      runner::Copy copy = runner::make_copy(device_, winner.tensor_bytes);
      seat.side.name = "a copy of as many bytes";
      seat.entrant = {std::move(copy.program)};
      seat.problem = std::make_shared<const runner::Problem>(std::move(copy.problem));
    }
  } catch (const Error& error) {
    seat.side.failure = error.what();
  } catch (const runner::BuildFailure& failure) {
    seat.side.failure = failure.what();
  }
  return seat.side;
}

void Contest::check() {
  for (auto& [side, entrant, problem] : seats_) {
    if (!side.failure.empty()) continue;
    const runner::Outcome outcome = runner::Bench(device_, *problem).check(entrant.program, entrant.scratch);
    options_.interruption.throw_if_requested();
    if (!outcome.ok()) side.failure = outcome.message;
  }
}

void Contest::round() {
  for (auto& [side, entrant, problem] : seats_) {
    if (!side.failure.empty()) continue;
    const runner::Outcome outcome = runner::Bench(device_, *problem).measure(entrant.program, {}, entrant.scratch);
    options_.interruption.throw_if_requested();
    if (!outcome.ok()) {
      side.failure = outcome.message;
      continue;
    }
    side.rounds_us.push_back(results::median(outcome.samples_us));
    side.conditions.push_back(outcome.conditions);
  }
  seats_.splice(seats_.end(), seats_, seats_.begin());  // The next round starts with another.
}

}  // namespace tw::tuner

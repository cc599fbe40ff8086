#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "results/evidence.h"
#include "results/store.h"
#include "runner/bench.h"
#include "tuner/plan.h"

namespace tw::tuner {

/// What a baseline of the kind Auto comes to for this kernel: a library for what may be a matrix product, a copy for
/// what memory bounds, and else none.
Baseline settled_baseline(Baseline baseline, const CompiledKernel& winner, const Target& target);

/// The kernel that a baseline names. Throws Error, at the place where it is named.
language::Kernel open_baseline(const Baseline& baseline, const Plan& plan);

/// Times a few programs on one problem's data, in rounds. Each has a fresh worker in each round, and is checked there
/// first, so rounds are independent, and no library's idle threads slow a rival.
///
/// Its methods throw Interrupted, and Error if the machine is at fault. The plan and the device must outlive it.
class Contest {
 public:
  struct Side {
    std::string name;
    std::string failure;            ///< Once there is one, it takes no more rounds.
    std::vector<double> rounds_us;  ///< Each round's median.
    std::vector<results::Readings> conditions;
    std::string code;  ///< Of a config.
    // As a Rematch's, for a baseline.
    std::string job;
    std::vector<results::Attachment> files;
  };

  /// Makes the answer, with `fallback` if the plan's own config gives none.
  Contest(const Plan& plan, const Arguments& fallback, const runner::Device& device, runner::DeviceOptions options);

  // The sides live as long as the contest.
  const Side& add_config(const Arguments& config);
  /// A binary that was built elsewhere, and takes the tensors of `alike`.
  const Side& add_binary(const CompiledKernel& alike, const std::string& image, const launch::Recipe& recipe);
  /// `baseline` is settled. Another kernel takes its winner from `store`, if that is not null and has one.
  const Side& add_baseline(const Baseline& baseline, const results::Listing& winner, const results::Store* store);

  /// Checks each side, and times none.
  void check();
  void round();

 private:
  struct Seat {
    Side side;
    runner::Entrant entrant;
    std::shared_ptr<const runner::Problem> problem;
  };

  void seat_code(Seat& seat, const CompiledKernel& compiled) const;
  void seat_program(Seat& seat, const CompiledKernel& compiled, runner::Program program) const;
  void seat_library(Seat& seat) const;
  void seat_kernel(Seat& seat, Baseline baseline, const results::Store* store) const;

  const Plan& plan_;
  const runner::Device& device_;
  runner::DeviceOptions options_;
  Reference reference_;
  std::shared_ptr<const runner::Problem> problem_;
  std::list<Seat> seats_;
};

/// As `generate_candidate`, for a config that has won. Throws Error and Unfit.
CompiledKernel generate_winner(const Plan& plan, const runner::Device& device, const Arguments& config);

}  // namespace tw::tuner

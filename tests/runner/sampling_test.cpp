#include "runner/sampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/catch.h"

namespace tw::runner {
namespace {

/// A kernel whose n-th run, from 0, takes `time_of(n)` microseconds.
struct Simulated {
  std::function<double(int run)> time_of;
  int runs = 0;
  double spent_us = 0;

  std::vector<double> sample(std::optional<double> best_us = {}) {
    const auto take = [this](int count) {
      Outcome batch;
      while (count-- > 0) spent_us += batch.samples_us.emplace_back(time_of(runs++));
      return batch;
    };
    return collect_samples(take, best_us).samples_us;
  }
};

TEST_CASE("The median's interval has the ranks of the sign test's tables") {
  const auto [count, rank] =
      GENERATE(table<int, int>({{6, 1}, {8, 1}, {9, 2}, {12, 3}, {20, 6}, {100, 40}, {200, 86}}));
  std::vector<double> samples(count);
  std::iota(samples.rbegin(), samples.rend(), 1);
  CHECK(median_interval(samples).value().low == rank);
  CHECK(median_interval(samples).value().high == count + 1 - rank);
  CHECK_FALSE(median_interval({1, 2, 3, 4, 5}));
  CHECK_FALSE(median_interval({}));
}

TEST_CASE("The interval holds the median of a skewed distribution 95 times in 100") {
  std::mt19937 random(1);
  std::exponential_distribution<double> noise;
  int held = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> samples(20);
    for (double& sample : samples) sample = noise(random);
    const MedianInterval interval = median_interval(samples).value();
    held += interval.low <= std::log(2) && std::log(2) <= interval.high ? 1 : 0;
  }
  CHECK(held >= 1890);
  CHECK(held <= 1950);
}

TEST_CASE("Sampling goes on until the interval is tight, which a rare outlier does not prevent") {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(2000, 60);
  const std::vector<double> samples = Simulated{[&](int run) { return run % 9 == 0 ? 5000 : noise(random); }}.sample();
  const MedianInterval interval = median_interval(samples).value();
  CHECK(interval.high <= 1.02 * interval.low);
  CHECK(samples.size() > 30);
  CHECK(samples.size() < 125);
}

TEST_CASE("Slow preparations count towards the caps") {
  int runs = 0;
  const auto take = [&](int count) {
    runs += count;
    return Outcome{.samples_us = std::vector<double>(count, 2), .untimed_us = 20e3 * count};
  };
  CHECK(collect_samples(take, {}).samples_us.size() >= 5);
  CHECK(runs <= 10);
}

TEST_CASE("Slowed samples make no clear loser, and a few sound ones are preferred to them") {
  int batches = 0;
  const auto take = [&](int count) {
    const bool slowed = ++batches != 3 && batches != 5;
    return Outcome{.samples_us = std::vector<double>(count, slowed ? 30e3 : 10e3),
                   .conditions = {{"slowed", slowed}, {"sm_clock_mhz", 100 * batches}, {"temperature_c", batches}}};
  };
  const Outcome outcome = collect_samples(take, 10e3);
  CHECK(outcome.samples_us == std::vector{10e3, 10e3});
  CHECK(outcome.conditions ==
        Readings{{"slowed", 0}, {"dropped_samples", 10}, {"sm_clock_mhz", 400}, {"temperature_c", 5}});
}

TEST_CASE("Cold runs are not among the samples") {
  const std::vector<double> samples = Simulated{[](int run) { return run < 10 ? 900.0 : 300.0; }}.sample();
  REQUIRE(samples.size() >= 5);
  CHECK(std::ranges::max(samples) == 300);
}

TEST_CASE("A noisy kernel gets more samples than a steady one, within the time cap") {
  std::mt19937 random(1);
  Simulated steady{[](int) { return 10e3; }};
  Simulated noisy{[&](int) { return 10e3 + static_cast<double>(random() % 5000); }};
  CHECK(noisy.sample().size() > 3 * steady.sample().size());
  CHECK(steady.spent_us < 120e3);
  CHECK(noisy.spent_us < 500e3);
}

TEST_CASE("Kernels of any length get several samples in few runs") {
  const double time_us = GENERATE(0.0, 0.05, 3.0, 200.0, 30e3, 200e3, 5e6);
  Simulated kernel{[&](int) { return time_us; }};
  CHECK(kernel.sample().size() >= (time_us > 1e6 ? 3 : 5));
  CHECK(kernel.runs <= 400);
  CHECK(kernel.spent_us <= std::max(6 * time_us, 150e3));
}

TEST_CASE("A clear loser stops early, but not on one slow sample, and a close one does not") {
  Simulated loser{[](int) { return 200e3; }};
  CHECK(loser.sample(20e3).size() == 2);
  CHECK(loser.runs == 2);
  CHECK(Simulated{[](int run) { return run == 0 ? 300e3 : 100e3; }}.sample(100e3).size() >= 5);
  CHECK(Simulated{[](int) { return 110e3; }}.sample(100e3).size() >= 5);
}

TEST_CASE("A disturbance of 50 ms makes no clear loser") {
  const int start = GENERATE(0, 20);
  const std::vector<double> samples =
      Simulated{[&](int run) { return run >= start && run < start + 30 ? 1700.0 : 1000.0; }}.sample(1000);
  CHECK(median_interval(samples).value().high == 1000);
}

TEST_CASE("A failure while timing is the outcome") {
  int batches_left = GENERATE(0, 4);
  const auto take = [&](int count) {
    if (batches_left-- == 0) return Outcome{.status = Status::Timeout, .message = "late"};
    return Outcome{.samples_us = std::vector<double>(count, 10e3)};
  };
  const Outcome outcome = collect_samples(take, {});
  CHECK(outcome.status == Status::Timeout);
  CHECK(outcome.samples_us.empty());
}

}  // namespace
}  // namespace tw::runner

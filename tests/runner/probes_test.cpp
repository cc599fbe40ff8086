#include "tests/runner/hand_written.h"
#include "tests/runner/probes_contract.h"

namespace tw::runner {
namespace {

DeviceOptions options_for(const std::string& place) {
  DeviceOptions options = test::with_test_worker();
  options.in_own_process = place == "own process";
  return options;
}

std::unique_ptr<Device> open(const std::string& place) {
  return open_device(place == "reference" ? place : "cpu", options_for(place));
}

TEST_CASE("A failed assert reports its message and each macro frame unchanged, across files of one name") {
  const auto [place, debug_info] = GENERATE(table<std::string, std::string>(
      {{"reference", "none"}, {"reference", "ir"}, {"worker", "none"}, {"worker", "ir"}, {"own process", "source"}}));
  CAPTURE(place, debug_info);
  test::check_asserts(*open(place), debug_info);
}

TEST_CASE("T.print writes messages, scalars, tiles and regions to stderr") {
  const std::string place = GENERATE("reference", "worker", "own process");
  CAPTURE(place);
  test::check_prints(*open(place));
}

TEST_CASE("A candidate prints in its checked run alone, and runs after one whose assert failed") {
  const std::string place = GENERATE("worker", "own process");
  CAPTURE(place);
  test::check_probes_on_a_bench(*open(place), options_for(place));
}

}  // namespace
}  // namespace tw::runner

#include "runner/cuda/metric_plan.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "tests/support/catch.h"

// These ask the toolkit's own CUPTI, whose host API needs no GPU.
namespace tw::runner {
namespace {

TEST_CASE("CUPTI knows every metric on GH100, and collects them in a few passes") {
  const CuptiProfiling cupti;
  const MetricPlan plan(cupti, "GH100");
  CHECK(plan.metrics().size() == all_counters().size());
  CHECK(plan.passes() >= 1);
  CHECK(plan.passes() <= 10);
}

TEST_CASE("A chip without wgmma lacks only that stall reason") {
  const CuptiProfiling cupti;
  const MetricPlan plan(cupti, GENERATE("GA100", "GA102", "AD102"));
  for (const Counter& counter : all_counters()) {
    INFO(counter.name);
    CHECK(std::ranges::count(plan.metrics(), counter.metric) == (counter.name == std::string("stall_gmma") ? 0 : 1));
  }
  CHECK_FALSE(plan.config().empty());
}

TEST_CASE("A chip that CUPTI does not know asks for a newer toolkit") {
  const CuptiProfiling cupti;
  CHECK_THROWS_WITH(MetricPlan(cupti, "GZ999"), HasText("install a newer CUDA toolkit"));
}

TEST_CASE("The manual gives the metric behind each counter") {
  std::ifstream page("docs/timing.md");
  const std::string text(std::istreambuf_iterator<char>(page), {});
  for (const Counter& counter : all_counters()) {
    CHECK_THAT(text, HasText("| `" + std::string(counter.name) + "` |") && HasText(counter.metric));
  }
}

}  // namespace
}  // namespace tw::runner

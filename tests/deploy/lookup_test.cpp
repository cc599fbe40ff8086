#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <set>

#include "results/hash.h"
#include "tests/deploy/opened.h"

namespace tw::test {
namespace {

tilewright::Answer ask(const tilewright::Kernel& kernel, int64_t m, int64_t n, int64_t k) {
  return kernel.lookup({{"M", m}, {"N", n}, {"K", k}, {"dtype", "float32"}});
}

TEST_CASE("a tuned problem gets its own winner, with its arguments in any order and its defaults left out") {
  const Opened file(bundle_of({gemm_winner(64, 64, 64, 16, 5), gemm_winner(64, 64, 64, 32, 3, "float16")}));
  const tilewright::Kernel gemm = file.catalog.kernel("gemm");
  const tilewright::Answer answer = gemm.lookup({{"dtype", "float32"}, {"K", 64}, {"N", 64}, {"M", 64}});
  CHECK(answer.status == TW_OK);
  CHECK(answer.match == TW_EXACT);
  CHECK(answer.time_us == 5);
  CHECK(answer.config_json == std::string(R"({"block":16})"));
  CHECK(answer.device == own_model());
  CHECK(block_of(gemm.lookup({{"M", 64}, {"N", 64}, {"K", 64}})) == 32);
  CHECK(block_of(gemm.lookup({{"M", 64}, {"N", 64}, {"K", 64}, {"transposed", false}})) == 32);
}

TEST_CASE("what is no size must match, and a miss says why") {
  const Opened file(bundle_of({gemm_winner(64, 64, 64, 16, 5)}));
  const auto miss = [&](const char* kernel, tilewright::Problem problem) {
    const tilewright::Answer answer = file.catalog.kernel(kernel).lookup(problem);
    CHECK(answer.status == TW_MISS);
    CHECK(answer.match == TW_NONE);
    return std::string(tw_last_error());
  };
  CHECK_THAT(miss("gemm", {{"M", 64}, {"N", 64}, {"K", 64}, {"dtype", "int8"}}), HasText("never tuned with dtype="));
  CHECK_THAT(miss("gemm", {{"M", 64}, {"N", 64}, {"K", 64}, {"dtype", "float32"}, {"transposed", true}}),
             HasText("never tuned with transposed=True"));
  CHECK_THAT(miss("gemm", {{"M", 64}, {"N", 64}, {"dtype", "float32"}}), HasText("the size K is not given"));
  CHECK_THAT(miss("gemm", {{"M", 0}, {"N", 64}, {"K", 64}, {"dtype", "float32"}}), HasText("no tuned config"));
  CHECK_THAT(miss("gemm", {{"rows", 64}}), HasText("has 'rows'"));
  CHECK_THAT(miss("softmax", {}), HasText("the file has gemm.py:gemm"));
}

TEST_CASE("a neighbour's config is offered only where its condition holds") {
  deploy::Tuned aligned = gemm_winner(128, 128, 128, 64, 1);
  aligned.advice.options[0].condition = "M 64 % 0 ==";
  const Opened file(bundle_of({aligned, gemm_winner(4096, 4096, 4096, 8, 1e6)}));
  const tilewright::Kernel gemm = file.catalog.kernel("gemm");
  CHECK(ask(gemm, 192, 128, 128).match == TW_NEAREST);
  CHECK(block_of(ask(gemm, 192, 128, 128)) == 64);
  CHECK(block_of(ask(gemm, 129, 128, 128)) == 8);
}

TEST_CASE("a runner-up wins a shape that the winner's tile would pad") {
  deploy::Tuned tuned = gemm_winner(256, 256, 256, 256, 100);
  tuned.advice.options = {{R"({"block":256})", 100, "1", "M 255 + 256 // 256 *", 100.0 / 256},
                          {R"({"block":32})", 110, "1", "M 31 + 32 // 32 *", 110.0 / 256}};
  const Opened file(bundle_of({tuned}));
  CHECK(block_of(ask(file.catalog.kernel("gemm"), 512, 256, 256)) == 256);
  CHECK(block_of(ask(file.catalog.kernel("gemm"), 288, 256, 256)) == 32);
}

TEST_CASE("among configs of one speed, the nearest that may serve wins, as a scan of all entries finds") {
  std::mt19937 random(7);
  const auto size = [&] { return static_cast<int64_t>(std::exp2(std::uniform_real_distribution(0.0, 14.0)(random))); };
  std::set<std::array<int64_t, 3>> distinct;
  while (distinct.size() < 700) distinct.insert({size(), size(), size()});
  const std::vector shapes(distinct.begin(), distinct.end());
  std::vector<deploy::Tuned> problems;
  for (const auto& [m, n, k] : shapes) {
    const int number = static_cast<int>(problems.size());
    problems.push_back(gemm_winner(m, n, k, number, static_cast<double>(m * n * k)));
    problems.back().advice.options[0].condition = fmt::format("M {} % 0 ==", 1 + number % 3);
  }
  const Opened file(bundle_of(problems));
  for (int round = 0; round < 500; ++round) {
    const std::array<int64_t, 3> asked = {size(), size(), size()};
    const auto distance = [&](size_t entry) {
      const auto gap = [&](int axis) { return std::log2(shapes[entry][axis]) - std::log2(asked[axis]); };
      const bool serves = shapes[entry] == asked || asked[0] % (1 + entry % 3) == 0;
      return serves ? std::hypot(gap(0), gap(1), gap(2)) : HUGE_VAL;
    };
    double least = HUGE_VAL;
    for (size_t entry = 0; entry < shapes.size(); ++entry) least = std::min(least, distance(entry));
    const tilewright::Answer answer = ask(file.catalog.kernel("gemm"), asked[0], asked[1], asked[2]);
    REQUIRE(answer);
    CHECK(distance(block_of(answer)) <= least + 1e-4);
  }
}

TEST_CASE("another device's answer comes with a status of its own") {
  deploy::Tuned foreign = gemm_winner(64, 64, 64, 16, 5);
  foreign.origin.device = "Another CPU, 512-bit vectors";
  const Opened file(bundle_of({foreign}));
  const tilewright::Answer answer = ask(file.catalog.kernel("gemm"), 64, 64, 64);
  CHECK(answer.status == TW_OTHER_DEVICE);
  CHECK_THAT(tw_last_error(), HasText("on Another CPU"));
  CHECK(block_of(answer) == 16);
  CHECK(ask(file.catalog.kernel("gemm", {.model = "Another CPU, 512-bit vectors"}), 64, 64, 64).status == TW_OK);

  file.replace(bundle_of({gemm_winner(64, 64, 64, 16, 5)}));
  CHECK(ask(file.catalog.kernel("gemm", {.threads = 3}), 64, 64, 64).status == TW_OTHER_DEVICE);
}

TEST_CASE("an answer from an older text of the kernel is stale") {
  deploy::Tuned tuned = gemm_winner(64, 64, 64, 16, 5);
  tuned.origin.hashes = {{"gemm.py", results::hash_of({"first"})}};
  const Opened file(bundle_of({tuned}));
  const tilewright::Kernel gemm = file.catalog.kernel(file.folder.write("gemm.py", "first"));
  CHECK(ask(gemm, 64, 64, 64).status == TW_OK);
  file.folder.write("gemm.py", "second");
  file.catalog.reload();
  CHECK(ask(gemm, 64, 64, 64).status == TW_STALE);
  CHECK(ask(gemm, 65, 64, 64).status == TW_STALE);
  CHECK_THAT(tw_last_error(), HasText("before an edit of gemm.py"));
  CHECK(ask(file.catalog.kernel(file.folder.write("gemm.py", "first")), 64, 64, 64).status == TW_OK);
  CHECK_THROWS_WITH(file.catalog.kernel("elsewhere/gemm.py"), HasText("there is no file"));
}

TEST_CASE("lookups and launches allocate nothing") {
  const Opened gemms(bundle_of({gemm_winner(64, 64, 64, 16, 5)}));
  const Opened fills(fill_bundle());
  const tilewright::Kernel gemm = gemms.catalog.kernel("gemm");
  const tilewright::Kernel fill = fills.catalog.kernel("fill");
  const Vector x(9);
  const Vector y(9);
  fill.launch({&x.tensor, &y.tensor});
  const size_t before = allocations();
  const bool is_served = ask(gemm, 64, 64, 64) && ask(gemm, 65, 64, 64);
  fill.launch({&x.tensor, &y.tensor});
  const size_t after = allocations();
  CHECK(is_served);
  CHECK(after == before);
}

TEST_CASE("each problem without an exact answer is logged once, if a job could hold it") {
  const Opened file(bundle_of({gemm_winner(64, 64, 64, 16, 5)}));
  const tilewright::Kernel gemm = file.catalog.kernel("gemm");
  gemm.log_misses(file.folder.path() / "misses.csv");
  for (const int m : {64, 65, 65}) ask(gemm, m, 64, 64);
  ask(gemm, 0, 64, 64);
  gemm.lookup({{"m", 1}, {"N", 2}, {"K", 3}});
  gemm.lookup({{"M", 1}, {"N", 2}, {"K", 3}, {"dtype", "=a,\"b"}, {"transposed", true}});
  std::ifstream log(file.folder.path() / "misses.csv");
  CHECK(std::string(std::istreambuf_iterator<char>(log), {}) ==
        "M,N,K,dtype,transposed\n65,64,64,float32,\n1,2,3,\"\"\"=a,\\\"\"b\"\"\",True\n");
}

TEST_CASE("null pointers and bad names get a status") {
  const Opened file(fill_bundle());
  tw_catalog* catalog = nullptr;
  tw_kernel* kernel = file.catalog.kernel("fill").get();
  tw_answer answer;
  const tw_argument nameless = tw_int(nullptr, 1);
  const tw_device unknown = {"tpu"};
  CHECK(tw_open(nullptr, &catalog) == TW_BAD_ARGUMENT);
  CHECK(tw_open("no such file", &catalog) == TW_BAD_FILE);
  CHECK(tw_open(file.folder.path().c_str(), &catalog) == TW_BAD_FILE);
  CHECK(tw_reload(nullptr) == TW_BAD_ARGUMENT);
  CHECK(tw_lookup(nullptr, nullptr, 0, &answer) == TW_BAD_ARGUMENT);
  CHECK(tw_lookup(kernel, nullptr, 1, &answer) == TW_BAD_ARGUMENT);
  CHECK(tw_lookup(kernel, &nameless, 1, &answer) == TW_BAD_ARGUMENT);
  CHECK(status_of_launch(file.catalog.kernel("fill"), {nullptr}) == TW_BAD_ARGUMENT);
  CHECK(tw_find_kernel(file.catalog.get(), "fill", &unknown, &kernel) == TW_BAD_ARGUMENT);
  tw_close(nullptr);
}

}  // namespace
}  // namespace tw::test

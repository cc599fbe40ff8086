#include <cstring>
#include <random>
#include <span>

#include "deploy/bundle.h"
#include "results/hash.h"
#include "tests/deploy/opened.h"
#include "tests/support/rounds.h"

namespace tw::test {
namespace {

constexpr size_t kHeaderBytes = 48;

tw_status status_of_opening(const std::string& bytes) {
  static const ScratchFolder folder;
  tw_catalog* catalog = nullptr;
  const tw_status status = tw_open(folder.write("kernels.twb", bytes).c_str(), &catalog);
  tw_close(catalog);
  return status;
}

uint64_t word_at(const std::string& bytes, size_t number) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + 8 * number, 8);
  return word;
}

TEST_CASE("a bundle that is cut, lengthened or altered anywhere is refused") {
  const std::string whole = fill_bundle();
  REQUIRE(status_of_opening(whole) == TW_OK);
  CHECK(status_of_opening(whole + '\0') == TW_BAD_FILE);
  for (size_t at = 0; at < whole.size(); at += at < 64 ? 1 : at / 16) {
    std::string altered = whole;
    altered[at] ^= 4;
    INFO(at);
    CHECK(status_of_opening(altered) == TW_BAD_FILE);
    CHECK(status_of_opening(whole.substr(0, at)) == TW_BAD_FILE);
  }
  CHECK_THAT(tw_last_error(), HasText("kernels.twb is damaged: it is truncated"));
}

TEST_CASE("a bundle of a later release says so") {
  std::string bytes = fill_bundle();
  bytes[8] = deploy::kBundleVersion + 1;
  CHECK(status_of_opening(bytes) == TW_BAD_FILE);
  CHECK_THAT(tw_last_error(), HasText("from a newer Tilewright"));
}

/// Changes a few bytes of a part: to others at random, to digits, or to the ends of a number's range.
void mutate(std::span<char> part, std::mt19937_64& random) {
  for (uint64_t count = 1 + random() % 3; count > 0; --count) {
    const size_t at = random() % part.size();
    const auto digit = std::find_if(part.begin() + static_cast<ptrdiff_t>(at), part.end(),
                                    [](char letter) { return letter >= '0' && letter <= '9'; });
    const uint64_t kind = random() % 4;
    if (kind == 0) part[at] = static_cast<char>(random());
    if (kind == 1) part[at] = part[random() % part.size()];
    if (kind == 2 && digit != part.end()) *digit = "0123456789-"[random() % 11];
    if (kind == 3) std::memset(&part[at], "\x00\xFF\x7F\x80"[random() % 4], std::min<size_t>(8, part.size() - at));
  }
}

// The checksums are made right again, or they would stop every change. No binary is run: a bundle is trusted as code.
TEST_CASE("fuzzed tables and recipes get an answer or an error") {
  std::vector<deploy::Tuned> problems = {fill_winner(4, 0), fill_winner(8, 1)};
  problems[1].advice.options.push_back({"{}", 1, "N 6 >= N 3 % &", "N 7 + 8 //", 1, 1, true});
  problems[1].ranged = {"N"};
  for (int m = 1; m < 12; ++m) problems.push_back(gemm_winner(m, 64, 100 - m, m, 1));
  const std::vector<deploy::Table> tables = deploy::make_tables(problems);
  deploy::Program program = fill_program();
  program.image = "no binary";
  program.steps[0].tensor_maps = {{0, 4, {8}}};

  std::mt19937_64 random(1);
  const Opened file(fill_bundle());
  int opened = 0;
  for (int round = 0; round < 3000 * rounds(1); ++round) {
    std::vector programs(2, to_bytes(program));
    if (round % 3 == 0) mutate(programs[1], random);
    std::string bytes = deploy::bundle_bytes(tables, programs);
    const std::span index(bytes.data() + kHeaderBytes, word_at(bytes, 2) + word_at(bytes, 3));
    if (round % 3 != 0) mutate(index, random);
    const uint64_t checksum = results::checksum_of({index.data(), index.size()});
    std::memcpy(&bytes[kHeaderBytes - 8], &checksum, 8);
    try {
      const tilewright::Catalog catalog(file.folder.write("fuzzed.twb", bytes));
      ++opened;
      const tilewright::Answer answer =
          catalog.kernel("gemm").lookup({{"M", round % 14}, {"N", 64}, {"K", 95}, {"dtype", "float32"}});
      if (answer.match != TW_NONE) CHECK(answer.config_json[0] == '{');
      const Vector x(4 + round % 7);
      const size_t tensors = catalog.kernel("fill").describe({&x.tensor}).size();
      CHECK(tensors <= TW_MOST_TENSORS);
    } catch (const tilewright::Error& error) {
      INFO(round << ": " << error.what());
      REQUIRE(error.status != TW_FAILED);
    }
  }
  CHECK(opened > 1000);
}

}  // namespace
}  // namespace tw::test

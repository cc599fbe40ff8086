#include <atomic>
#include <thread>

#include "tests/deploy/opened.h"

namespace tw::test {
namespace {

std::string bundle_with_block(int block) {
  return bundle_of({gemm_winner(64, 64, 64, block, block), fill_winner(8, 0)}, {fill_program(block % 2 == 0 ? 8 : 0)});
}

tilewright::Answer ask_for(const tilewright::Kernel& gemm, int m) {
  return gemm.lookup({{"M", m}, {"N", 64}, {"K", 64}, {"dtype", "float32"}});
}

TEST_CASE("a kernel follows reloads, its answers outlast them, and one that fails changes nothing") {
  const Opened file(bundle_with_block(1));
  const tilewright::Kernel gemm = file.catalog.kernel("gemm");
  const tilewright::Answer first = ask_for(gemm, 64);
  file.replace(bundle_with_block(2));
  CHECK_THROWS_AS(file.replace("TWBUNDLE, but no more"), tilewright::Error);
  CHECK(block_of(ask_for(gemm, 64)) == 2);
  CHECK(block_of(first) == 1);
}

TEST_CASE("threads look up and launch while another reloads, and see whole answers that never go back") {
  const Opened file(bundle_with_block(1));
  constexpr int kLast = 40;
  std::atomic<int> faults = 0;
  std::vector<std::jthread> readers;
  for (int reader = 0; reader < 3; ++reader) {
    readers.emplace_back([&, reader] {
      const tilewright::Kernel gemm = file.catalog.kernel("gemm");
      const tilewright::Kernel fill = file.catalog.kernel("fill");
      if (reader == 2) gemm.log_misses(file.folder.path() / "misses.csv");
      const Vector x(8);
      for (int64_t seen = 1; seen < kLast && faults == 0; std::this_thread::yield()) {
        const tilewright::Answer answer = ask_for(gemm, 64 + reader);
        if (!answer || block_of(answer) < seen || answer.time_us != static_cast<double>(block_of(answer))) ++faults;
        seen = block_of(answer);
        const Vector y(8);
        if (status_of_launch(fill, {&x.tensor, &y.tensor}) != TW_OK || y.values[7] != 8) ++faults;
      }
    });
  }
  for (int block = 2; block <= kLast; ++block) file.replace(bundle_with_block(block));
  readers.clear();
  CHECK(faults == 0);
}

}  // namespace
}  // namespace tw::test

#include "runner/toolchain/binary_cache.h"

#include <fstream>

#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::toolchain {
namespace {

namespace fs = std::filesystem;

/// A binary is its source, a thousand times.
class CountingToolchain final : public Toolchain {
 public:
  CountingToolchain(std::string name, int& builds) : name_(std::move(name)), builds_(builds) {}

  std::string identity() const override { return name_; }

  Binary build(const std::string& source) const override {
    ++builds_;
    if (source == "refused") throw BuildFailure("refused");
    Binary binary{.ptx = "ptx of " + source, .log = "log", .resources = {40, 8, 16}, .seconds = 0.5};
    for (int copy = 0; copy < 1000; ++copy) binary.image += source;
    return binary;
  }

 private:
  std::string name_;
  int& builds_;
};

struct Cached {
  test::ScratchFolder folder;
  CacheOptions options{folder.path() / "cache", 100'000};
  int builds = 0;

  Binary build(const std::string& source, const std::string& toolchain = "cc 1") {
    return with_binary_cache(std::make_unique<CountingToolchain>(toolchain, builds), options)->build(source);
  }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator(options.folder)) {
      if (entry.path().extension() == ".twbin") found.push_back(entry.path());
    }
    return found;
  }
};

TEST_CASE_METHOD(Cached, "A binary is built once for each source and toolchain, and a failure every time") {
  const Binary built = build("one");
  const Binary kept = build("one");
  CHECK(builds == 1);
  CHECK(kept.image == built.image);
  CHECK(kept.ptx == "ptx of one");
  CHECK(kept.resources.registers == 40);
  CHECK(kept.resources.stack_bytes == 16);
  CHECK(build("two").image != built.image);
  build("one", "cc 2");
  CHECK(builds == 3);
  CHECK_THROWS_AS(build("refused"), BuildFailure);
  CHECK_THROWS_AS(build("refused"), BuildFailure);
  CHECK(builds == 5);
}

TEST_CASE_METHOD(Cached, "The cache stays under its cap, and keeps what was used last") {
  for (int number = 0; number < 40; ++number) {
    build("favourite");
    build("source " + std::to_string(number));
    uintmax_t bytes = 0;
    for (const fs::path& entry : entries()) {
      bytes += fs::file_size(entry);
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::seconds(1));
    }
    REQUIRE(bytes <= 100'000);
  }
  CHECK(builds == 41);
  build("source 0");
  CHECK(builds == 42);
}

TEST_CASE_METHOD(Cached, "An entry that is cut, altered or open to others costs only a build") {
  const std::string image = build("one").image;
  const fs::path entry = entries().at(0);
  SECTION("cut") { fs::resize_file(entry, 1000); }
  SECTION("altered") { std::fstream(entry, std::ios::in | std::ios::out).seekp(1000).put('?'); }
  SECTION("open") { fs::permissions(entry, fs::perms::others_write, fs::perm_options::add); }
  CHECK(build("one").image == image);
  CHECK(build("one").image == image);
  CHECK(builds == 2);
}

TEST_CASE_METHOD(Cached, "A folder that cannot be made costs only builds") {
  options.folder = folder.write("a file", "") + "/cache";
  CHECK(build("one").image == build("one").image);
  CHECK(builds == 2);
}

}  // namespace
}  // namespace tw::toolchain

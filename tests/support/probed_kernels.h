#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/language/kernel.h"
#include "tests/support/scratch_folder.h"

namespace tw::test {

/// What would end a C string, start a format or a comment, or be lost in ASCII, in Python's syntax and as it is.
inline constexpr const char* kAwkwardInPython = R"('"); \'q\' \\n 100% %s %n ?)"
                                                R"(?/ */ {0} größe 大')";
inline const std::string kAwkward = R"("); 'q' \n 100% %s %n ?)"
                                    R"(?/ */ {0} größe 大)";

/// Kernels with asserts and prints, in files with awkward paths. X and Y are 256 float32; give X the values 0 to 255.
///
/// `guarded` sets Y = X + 1, and asserts through two macros that X is below its argument `limit`.
/// `talkative` prints `expected_lines`.
class ProbedKernels {
 public:
  ProbedKernels() {
    for (const char* package : {"left", "right"}) std::filesystem::create_directories(root + "/" + package);
    write("right/checks.py", fmt::format(R"(import tilelang.language as T
@T.macro
def inner(x, limit, bare):
    T.device_assert(x < limit, {}, no_stack_info=bare)
)",
                                         kAwkwardInPython));
    write("left/checks.py", R"(import tilelang.language as T
from right.checks import inner

@T.macro
def outer(x, limit, bare):
    inner(x, limit, bare)
)");
    write("main.py", fmt::format(R"(import tilelang.language as T
from left.checks import outer

def guarded(limit, bare=False):
    @T.prim_func
    def main(X: T.Tensor((256,), "float32"), Y: T.Tensor((256,), "float32")):
        with T.Kernel(4, threads=64) as b:
            T.device_assert(X[b] >= 0, "this one holds")
            for i in T.Parallel(64):
                outer(X[b * 64 + i], limit, bare)
                Y[b * 64 + i] = X[b * 64 + i] + 1
    return main

@T.prim_func
def talkative(X: T.Tensor((256,), "float32"), Y: T.Tensor((256,), "float32")):
    with T.Kernel(2, 1, threads=64) as (bx, by):
        tile = T.alloc_shared((2, 2), "float16")
        part = T.alloc_fragment((2,), "int64")
        for i, j in T.Parallel(2, 2):
            tile[i, j] = X[bx * 4 + i * 2 + j] / 4
        for i in T.Parallel(2):
            part[i] = T.cast(X[i + 1], "int64") * -4000000000
        T.print(tile, {}, warp_id=1)
        if bx == 1:
            T.print(part)
            T.print(tile[1, 0:2])
            T.print(msg="here")
            T.print(X[1] / 10, "tenth")
            T.print(T.cast(-X[1], "int64").astype("uint64"))
        for i in T.Parallel(128):
            Y[bx * 128 + i] = X[bx * 128 + i] + 1
            if i == 0:
                T.print(X[bx + 7] > 7, "once")
)",
                                 kAwkwardInPython));
  }

  language::Kernel kernel(const std::string& name) const { return language::Kernel(root + "/main.py:" + name); }

  std::string expected_report() const {
    return fmt::format(
        "Device assert failed: {0}\n  at {1}/main.py:10 in main\n  at {1}/left/checks.py:6 in outer\n"
        "  at {1}/right/checks.py:4 in inner",
        kAwkward, root);
  }

  /// Sorted. Off a GPU, one thread runs a block.
  static std::vector<std::string> expected_lines(bool on_gpu) {
    std::vector<std::string> lines;
    const auto add = [&](int block, int thread, const std::string& text) {
      lines.push_back(fmt::format("block ({}, 0) thread {}: {}", block, thread, text));
    };
    for (int n = 0; n < 8; ++n) {
      add(n / 4, on_gpu ? 32 : 0, fmt::format("{}: tile[{}, {}] = {:g}", kAwkward, n / 2 % 2, n % 2, n / 4.0));
    }
    for (const char* text : {"part[0] = -4000000000", "part[1] = -8000000000", "tile[1, 0] = 1.5", "tile[1, 1] = 1.75"})
      add(1, 0, text);
    for (int thread = 0; thread < (on_gpu ? 64 : 1); ++thread) {
      for (const char* text : {"here", "tenth: 0.100000001", "18446744073709551615"}) add(1, thread, text);
    }
    add(0, 0, "once: 0");
    add(1, 0, "once: 1");
    std::ranges::sort(lines);
    return lines;
  }

 private:
  static constexpr const char* kFolder = R"(it's "50%d" \n größe)";

  void write(const std::string& name, const std::string& text) const { folder_.write(kFolder + ("/" + name), text); }

  ScratchFolder folder_;

 public:
  const std::string root = folder_.path() / kFolder;
};

}  // namespace tw::test

#if TILEWRIGHT_CATCH_MAJOR >= 3
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <cstdlib>

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a test program may end so
  // For every compilation of every test, and of the programs that tests start.
  setenv("TILEWRIGHT_VERIFY_PASSES", "1", 1);
  setenv("TILEWRIGHT_CACHE_MB", "0", 1);  // No test may fill the user's cache, or pass by what it holds.
  return Catch::Session().run(argc, argv);
}

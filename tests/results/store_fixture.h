#pragma once

#include <string>

#include "results/store.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"
#include "tests/support/scratch_folder.h"

namespace tw::results {

inline Problem gemm_problem() { return {"gemm", R"({"M":64})", "{}", "Some CPU", 2}; }

inline Trial timed(const std::string& config, double time, const std::string& source = "def gemm(): ...") {
  return {.config = config,
          .code = "code of " + config + source,
          .path = "gemm.py",
          .source = source,
          .compiler = "0.1.0",
          .outcome = {.key = "key of " + config + source,
                      .answer = {"answer", "self-consistent", "", 1024},
                      .rounds_us = {{time}},
                      .cost = Cost{time / 10, 0.5}}};
}

inline std::string contents(const std::string& path) { return test::file_text(path); }

inline std::string query(const std::string& path, const char* sql) {
  const Database database(path, false);
  Statement row(database, sql);
  REQUIRE(row.step());
  return row.text(0);
}

/// The trial after a final, whose rounds each took `time`.
inline Trial after_final(Trial trial, double time, bool beaten, const std::string& final = "final") {
  trial.outcome.rounds_us = {trial.outcome.rounds_us.front(), {time}, {time}};
  trial.outcome.final = final;
  trial.outcome.beaten = beaten;
  return trial;
}

inline Trial failed(Trial trial, Status status) {
  trial.outcome.status = status;
  trial.outcome.rounds_us.clear();
  return trial;
}

struct Fixture {
  test::ScratchFolder folder;
  std::string path = folder.path() / "store.db";
};

}  // namespace tw::results

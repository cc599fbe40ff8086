#include "tests/runner/surroundings.h"
#include "tests/tuner/program.h"

namespace tw::tuner {
namespace {

/// Four ranks under Open MPI's mpirun. All but rank 0 work in an empty folder.
struct Ranks : Program {
  const test::ScopedVariable as_root{"OMPI_ALLOW_RUN_AS_ROOT", "1"};
  const test::ScopedVariable surely{"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"};
  const test::ScopedVariable in_memory{"OMPI_MCA_btl", "self,vader"};
  const test::ScopedVariable plainly{"OMPI_MCA_pml", "ob1"};
  const test::ScopedVariable patience{"TILEWRIGHT_RANK_TIMEOUT", "4"};
  const std::string job = "scale.py:scale --set n=99 --space block=$(seq -s, 16) --device cpu --threads 1 --json";

  Ranks() {
    std::filesystem::create_directory(folder.path() / "elsewhere");
    folder.write("rank", R"(echo $$ >pid$OMPI_COMM_WORLD_RANK
      [ $OMPI_COMM_WORLD_RANK = 0 ] || cd elsewhere
      exec "$@")");
  }

  static std::string command(const std::string& arguments, const std::string& flags = "") {
    return fmt::format(R"(mpirun --oversubscribe -n 4 {} sh rank "$TUNE" {} --jobs 1)", flags, arguments);
  }

  /// Sends a rank a signal once three trials are reported.
  Finished signal_rank(int rank, const std::string& signal, const std::string& flags = "") const {
    return shell(command(job, flags) + fmt::format(R"( 2>progress &
      until grep -qs '^\[3/' progress || ! kill -0 $!; do sleep 0.02; done
      kill -{} $(cat pid{}); wait $!; status=$?; cat progress >&2; exit $status)",
                                                   signal, rank));
  }
};

TEST_CASE_METHOD(Ranks, "When a killed rank ends mpirun, the same command resumes the job") {
  CHECK(signal_rank(GENERATE(0, 2), "KILL").status != 0);
  const Finished resumed = shell(command(job));
  INFO(resumed.err);
  REQUIRE(resumed.status == 0);
  CHECK_THAT(resumed.err, HasText("with 4 compilers"));
  CHECK(resumed.result()["counts"]["ok"] == 16);
  CHECK(resumed.result()["reused"] >= 3);
  CHECK(std::filesystem::is_empty(folder.path() / "elsewhere"));
}

TEST_CASE_METHOD(Ranks, "Where mpirun lets it, a job goes on without a killed rank") {
  const Finished run = signal_rank(1, "KILL", "--enable-recovery");
  INFO(run.err);
  CHECK_THAT(run.err, HasText("rank 1 no longer answers"));
  CHECK(run.result()["counts"]["ok"] == 16);
}

TEST_CASE_METHOD(Ranks, "An interrupted rank 0 prints the best so far, and dismisses the others") {
  const Finished run = signal_rank(0, "TERM");
  INFO(run.err);
  CHECK(run.status != 0);
  CHECK(run.result()["ending"] == "interrupted");
  CHECK(run.result()["best"].is_object());
}

TEST_CASE_METHOD(Ranks, "Bad input is reported once, and ends every rank") {
  const Finished run = shell(command("missing.json --device cpu"));
  CHECK(run.status == 2);
  CHECK(run.err.find("missing.json") != std::string::npos);
  CHECK(run.err.find("missing.json") == run.err.rfind("missing.json"));
}

#if TILEWRIGHT_CUDA
TEST_CASE_METHOD(Ranks, "The GPUs of other ranks are sent the tensors and the answer, and find the wrong configs") {
  const test::ScopedVariable libraries("LD_LIBRARY_PATH", test::beside_this_program("stand_in"));
  const test::ScopedVariable gpus("STAND_IN_GPUS", "90 90 90 90");
  const Finished run =
      shell(command("scale.py:row_sums --set rows=32 --set columns=12 --debug source --json "
                    "--space step=1,2,3,4,5,6,7,12 --device cuda"));
  INFO(run.err);
  REQUIRE(run.status == 0);
  CHECK_THAT(run.err, HasText("and 3 more like it"));
  CHECK(run.result()["counts"]["ok"] == 6);
  CHECK(run.result()["counts"]["wrong"] == 2);
  CHECK(run.result()["stations"].size() > 1);
}
#endif

}  // namespace
}  // namespace tw::tuner

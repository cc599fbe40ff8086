#include "runner/session.h"
#include "tests/runner/cuda/stand_in.h"
#include "tests/runner/hand_written.h"
#include "tests/runner/probes_contract.h"

// Our own generated kernels, through NVRTC, a worker and the CUDA runner, to the stand-in driver.
namespace tw::runner {
namespace {

using test::ScopedVariable;

/// A stand-in GPU. Every source gets a line directive, and so a cubin that holds its PTX.
class StandInGpu final : public Device {
 public:
  explicit StandInGpu(const std::string& capability) : gpus_("STAND_IN_GPUS", capability) {}

  const DeviceInfo& info() const override { return device_->info(); }
  std::string toolchain_identity() const override { return device_->toolchain_identity(); }
  std::unique_ptr<Session> start(const SharedTensors& initial) const override { return device_->start(initial); }

  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override {
    return device_->generate(kernel, arguments);
  }

  Program build(const CompiledKernel& kernel) const override {
    CompiledKernel marked = kernel;
    marked.source += "\n#line 1\n";
    return device_->build(marked);
  }

 private:
  test::StandIn stand_in_;
  ScopedVariable gpus_;
  std::unique_ptr<Device> device_ = open_device("cuda", test::with_test_worker());
};

/// Checks and times a ragged product of random floats.
Program run_shipped_gemm(const Device& gpu, const std::map<std::string, int64_t>& knobs) {
  const language::Kernel kernel("search-spaces/gemm.py:gemm");
  language::Arguments arguments = {{"M", {int64_t{200}}}, {"N", {int64_t{120}}}, {"K", {int64_t{168}}}};
  const Problem problem = prepare_problem(kernel, arguments, gpu.info().target, {}, test::with_test_worker());
  for (const auto& [name, value] : knobs) arguments[name] = {value};
  Program program = gpu.build(gpu.generate(kernel, arguments));

  const Outcome outcome = Bench(gpu, problem).measure(program);
  INFO(outcome.message);
  CHECK(outcome.ok());
  CHECK(outcome.samples_us.size() >= 5);
  return program;
}

TEST_CASE("On the stand-in sm_80, the shipped GEMM matches the reference") {
  const Program program = run_shipped_gemm(StandInGpu("80"), {{"block_N", 64}});
  CHECK_THAT(program.binary.ptx, HasText("mma.sync") && HasText("cp.async.cg"));
}

TEST_CASE("On the stand-in sm_90a, the shipped GEMM matches the reference, with tensor maps and in clusters") {
  const int64_t cluster = GENERATE(1, 2);
  const Program program = run_shipped_gemm(StandInGpu("90"), {{"block_N", 64}, {"compiler.cluster", cluster}});
  CHECK_THAT(program.binary.ptx, HasText("wgmma.mma_async") && HasText("cp.async.bulk.tensor"));
  CHECK(program.recipe.steps.at(0).tensor_maps.size() >= 2);
  CHECK((program.binary.ptx.find("multicast::cluster") != std::string::npos) == (cluster == 2));
}

TEST_CASE("On the stand-in GPU, a config is checked and timed with its own shape for a scratch tensor") {
  const StandInGpu gpu("80");
  const language::Kernel kernel("tests/tuner/kernels/ragged.py:split_sums");
  language::Arguments arguments = {{"columns", {int64_t{64}}}};
  const Problem problem = prepare_problem(kernel, arguments, gpu.info().target, {}, test::with_test_worker());
  Bench bench(gpu, problem);
  for (const int64_t splits : {4, 5, 2}) {
    arguments["splits"] = {splits};
    const Outcome outcome = bench.measure(gpu.build(gpu.generate(kernel, arguments)), {}, {"Partial"});
    INFO(outcome.message);
    CHECK(outcome.status == (12 % splits == 0 ? Status::Ok : Status::Wrong));
  }
}

TEST_CASE("On the stand-in GPU, a failed assert reports its message and stack") {
  test::check_asserts(StandInGpu("80"), "none");
  test::check_asserts(StandInGpu("90"), "source");
}

TEST_CASE("On the stand-in GPU, T.print writes a scalar from each thread and a tile from one") {
  test::check_prints(StandInGpu("90"));
}

TEST_CASE("On the stand-in GPU, a candidate prints in its checked run alone, and runs after one whose assert failed") {
  test::check_probes_on_a_bench(StandInGpu("80"), test::with_test_worker());
}

}  // namespace
}  // namespace tw::runner

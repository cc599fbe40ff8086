#include <cmath>

#include "compiler/source/error.h"
#include "runner/tensors/npy.h"
#include "tests/runner/hand_written.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::runner {
namespace {

using language::Arguments;
using test::with_test_worker;

constexpr const char* kKernels = R"(
import tilelang
import tilelang.language as T

@tilelang.jit
def add(offset=0, reach=0):
    @T.prim_func
    def main(X: T.Tensor((8,), "float32"), S: T.Tensor((8,), "float32")):
        with T.Kernel(1, threads=32):
            tile = T.alloc_shared((8,), "float32")
            T.copy(X, tile)
            for i in T.serial(8):
                S[i] = S[i] + tile[i + T.cast(X[0] * 0, "int32") + reach] + offset
    return main
)";

/// The kernel S += X, in a file.
struct Adding {
  Adding() : kernel(folder.write("add.py", kKernels)) {}

  /// A file of the eight numbers `first`, `first + step` and so on.
  std::string write_ramp(const std::string& name, double first, double step) const {
    const tensors::Tensor ramp({name, ir::kFloat32, {8}});
    for (int index = 0; index < 8; ++index) tensors::set_element(ramp.view(), index, first + step * index);
    std::string path = folder.path() / name;
    tensors::write_npy(path, ramp.view());
    return path;
  }

  Problem prepare(const ProblemOptions& options) const {
    return prepare_problem(kernel, {}, host_cpu_target(), options, with_test_worker());
  }

  Outcome check(const std::string& device_name, const Problem& problem, const Arguments& config) const {
    const std::unique_ptr<Device> device = open_device(device_name, with_test_worker());
    return Bench(*device, problem).check(device->build(device->generate(kernel, config)));
  }

  test::ScratchFolder folder;
  language::Kernel kernel;
};

TEST_CASE("The CPU and the reference are always listed, last, with the threads asked for") {
  DeviceOptions options = with_test_worker();
  options.threads = 3;
  const DeviceList list = list_devices(options);
  REQUIRE(list.devices.size() >= 2);
  const DeviceInfo& cpu = list.devices.end()[-2];
  CHECK(cpu.name == "cpu");
  CHECK(cpu.target.processors == 3);
  CHECK(list.devices.back().name == "reference");
  CHECK(list.devices.back().timing_method.empty());
  CHECK((list.devices.size() > 2 || !list.gpu_note.empty()));
  CHECK(open_device("auto", options)->info().name == list.devices.front().name);
}

TEST_CASE("A bad device name or thread count is an Error that says what would do") {
  CHECK_THROWS_WITH(open_device("cuad"), HasText("unknown device 'cuad'") && HasText("did you mean 'cuda'?"));
  for (const char* name : {"", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999999999999", "emulator"}) {
    CHECK_THROWS_WITH(open_device(name), HasText("unknown device"));
  }
  CHECK_THROWS_WITH(open_device("cuda:999", with_test_worker()), HasText("no GPU for the device 'cuda:999': "));
  CHECK_THROWS_WITH(open_device("cpu", {.threads = 100000}), HasText("use 1 to 1024"));
}

TEST_CASE_METHOD(Adding, "A config that computes something else than the default one is wrong, on either device") {
  const std::string device = GENERATE("cpu", "reference");
  const Problem problem = prepare({});
  CHECK(problem.answer.basis == check::Basis::SelfConsistent);
  CHECK(check(device, problem, {}).ok());
  CHECK(check(device, problem, {{"offset", {int64_t{1}}}}).status == Status::Wrong);
}

TEST_CASE_METHOD(Adding, "The user's inputs and expected outputs decide which config is right") {
  const Problem problem = prepare({.inputs = {{"X", write_ramp("x.npy", 0, 1)}, {"S", write_ramp("s.npy", 10, 2)}},
                                   .expected = {{"S", write_ramp("sum.npy", 11, 3)}}});
  CHECK(problem.answer.basis == check::Basis::ExpectedOutputs);
  CHECK(check("reference", problem, {}).status == Status::Wrong);
  CHECK(check("reference", problem, {{"offset", {int64_t{1}}}}).ok());

  CHECK_THROWS_WITH(prepare({.inputs = {{"bias", "x.npy"}}}), HasText("no tensor 'bias'") && HasText("are X, S"));
  CHECK_THROWS_WITH(prepare({.expected = {{"bias", "x.npy"}}}), HasText("no tensor 'bias'"));
}

TEST_CASE_METHOD(Adding, "The seed decides the inputs") {
  const auto first_input = [&](uint64_t seed) { return tensors::get_element(prepare({.seed = seed}).initial[0], 0); };
  CHECK(first_input(1) == first_input(1));
  CHECK(first_input(1) != first_input(2));
}

TEST_CASE_METHOD(Adding, "The reference device names the line of a bad access, and refuses to time") {
  const Problem problem = prepare({});
  const Outcome outcome = check("reference", problem, {{"reach", {int64_t{1}}}});
  CHECK(outcome.status == Status::Crashed);
  CHECK_THAT(outcome.message, HasText("add.py:13:"));

  const std::unique_ptr<Device> device = open_device("reference");
  const Program program = device->build(device->generate(kernel, {}));
  CHECK_THROWS_WITH(Bench(*device, problem).measure(program), HasText("cannot time"));
  CHECK(Bench(*device, problem).check(program).ok());
}

TEST_CASE("The answer to a problem too large to interpret comes from a worker, and is the product") {
  constexpr int64_t kSize = 2100;
  const language::Kernel kernel("search-spaces/gemm.py:gemm");
  const Arguments arguments = {{"M", {kSize}}, {"N", {kSize}}, {"K", {kSize}}, {"dtype", {std::string("float32")}}};
  const test::ScratchFolder folder;
  const std::string worker = folder.write(
      "worker", "#!/bin/sh\ntouch \"$0.started\"\nexec '" + with_test_worker().worker_program + "' \"$@\"\n");
  std::filesystem::permissions(worker, std::filesystem::perms::owner_all);

  const Problem problem = prepare_problem(kernel, arguments, cuda_target(90), {}, {.worker_program = worker});
  CHECK(std::filesystem::exists(worker + ".started"));
  CHECK(problem.answer.warnings.empty());
  CHECK(problem.flops == 2 * kSize * kSize * kSize);
  for (const int64_t row : {int64_t{0}, int64_t{777}, kSize - 1}) {
    const int64_t column = row * 13 % kSize;
    double sum = 0;
    for (int64_t k = 0; k < kSize; ++k) {
      sum += tensors::get_element(problem.initial[0], row * kSize + k) *
             tensors::get_element(problem.initial[1], k * kSize + column);
    }
    CHECK(std::abs(tensors::get_element(problem.answer.outputs.at(0).values.view(), row * kSize + column) - sum) <
          1e-3);
  }
}

}  // namespace
}  // namespace tw::runner

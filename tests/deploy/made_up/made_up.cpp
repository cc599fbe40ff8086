#include "tests/deploy/made_up.h"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <numeric>

#include "deploy/bundle.h"
#include "runner/launch/host_cpu.h"

namespace {

thread_local size_t allocation_count = 0;

}  // namespace

// The sanitizers have their own, and then `allocations` stays 0.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocation_count;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
#endif

namespace tw::test {
namespace {

deploy::Origin origin_of(const std::string& kernel) {
  return {kernel, kernel + ".py", own_model(), 1, {{kernel + ".py", "text 1"}}};
}

std::vector<deploy::TensorForm> fill_tensors(const std::string& length) {
  using Role = deploy::TensorForm::Role;
  return {{"X", "float32", Role::Input, {length}}, {"Y", "float32", Role::Result, {length}}};
}

}  // namespace

size_t allocations() { return allocation_count; }

std::string own_model() { return launch::host_cpu().model + ", 128-bit vectors"; }

deploy::Tuned gemm_winner(int64_t m, int64_t n, int64_t k, int block, double time_us, const std::string& dtype) {
  const deploy::Option option{fmt::format(R"({{"block":{}}})", block), time_us, "1", "M N * K *",
                              time_us / static_cast<double>(m * n * k)};
  return {origin_of("gemm"),
          fmt::format(R"({{"M": {}, "N": {}, "K": {}, "dtype": "{}"}})", m, n, k, dtype),
          "0.1.0",
          {{"K", "M", "N"}, R"({"dtype": "float16", "transposed": false})", {option}}};
}

deploy::Program fill_program(int64_t length) {
  std::ifstream file(TILEWRIGHT_FILL_KERNEL, std::ios::binary);
  deploy::Program program{.machine = launch::host_cpu().machine,
                          .tensors = fill_tensors(length > 0 ? std::to_string(length) : "N"),
                          .steps = {{length > 0 ? "fill" : "fill_all", std::to_string(std::max<int64_t>(length, 1))}},
                          .image = {std::istreambuf_iterator<char>(file), {}}};
  if (length == 0) program.sizes = {"N"};
  return program;
}

deploy::Tuned fill_winner(int64_t length, int32_t program) {
  const deploy::Option option{R"({"block":1})", 1, "1", "N", 1, program};
  return {
      origin_of("fill"), fmt::format(R"({{"N": {}}})", length), "0.1.0", {{"N"}, "{}", {option}}, fill_tensors("N")};
}

std::string fill_bundle() {
  deploy::Tuned eight = fill_winner(8, 1);
  eight.advice.options.push_back({R"({"block":2})", 1, "N 6 >= N 100 <= &", "N", 1, 2, true});
  eight.ranged = {"N"};
  return bundle_of({fill_winner(4, 0), eight}, {fill_program(4), fill_program(8), fill_program()});
}

std::string bundle_of(const std::vector<deploy::Tuned>& problems, const std::vector<deploy::Program>& programs) {
  std::vector<std::string> bytes;
  for (const deploy::Program& program : programs) bytes.push_back(to_bytes(program));
  return deploy::bundle_bytes(deploy::make_tables(problems), bytes);
}

Vector::Vector(int64_t count)
    : length(count), values(count), tensor{values.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &length, nullptr, 0} {
  std::iota(values.begin(), values.end(), 0.0F);
}

}  // namespace tw::test

#pragma once

#include <tilewright/tilewright.hpp>

#include <string>
#include <vector>

#include "deploy/program.h"

// Bundles that no tuning made, so that tests and benchmarks choose what they hold.
namespace tw::test {

/// As a store names this machine's CPU.
std::string own_model();

/// A winner of `gemm` in gemm.py, on this CPU with one thread. Its config is `{"block": block}`, and it serves any
/// sizes with the work M * N * K.
deploy::Tuned gemm_winner(int64_t m, int64_t n, int64_t k, int block, double time_us,
                          const std::string& dtype = "float32");

/// Y = X + 1 for float32 vectors: of that length, or else of N at run time.
deploy::Program fill_program(int64_t length = 0);
/// A winner of `fill` for N = `length`, whose binary is that of the number `program`.
deploy::Tuned fill_winner(int64_t length, int32_t program);
/// `fill` with binaries for N = 4 and 8, and one for N from 6 to 100.
std::string fill_bundle();

std::string bundle_of(const std::vector<deploy::Tuned>& problems, const std::vector<deploy::Program>& programs = {});

struct Vector {
  explicit Vector(int64_t count);
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;

  int64_t length;
  std::vector<float> values;  ///< 0, 1, 2...
  DLTensor tensor;
};

/// How often this thread has called `operator new`.
size_t allocations();

}  // namespace tw::test

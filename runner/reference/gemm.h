#pragma once

#include <vector>

#include "runner/reference/machine.h"

namespace tw::reference {

/// Runs gemm steps. It keeps its working arrays from one to the next.
class GemmUnit {
 public:
  void run(Machine& machine, const Step& gemm);

 private:
  /// Row-major and untransposed. `a` and `c` have spare rows, and `b` and `c` spare columns, up to a multiple of 4.
  template <class Number>
  struct Matrices {
    std::vector<Number> a, b, c;
    std::vector<Number> row;
  };

  template <class Number>
  static void run_in(Matrices<Number>& matrices, Machine& machine, const Step& gemm);

  Matrices<double> reals_;
  Matrices<int64_t> integers_;
};

}  // namespace tw::reference

#pragma once

#include <string>
#include <vector>

#include "compiler/language/kernel.h"
#include "runner/reference/interpreter.h"
#include "runner/tensors/parameters.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tensor_values.h"

namespace tw::test {

/// A kernel in the tile dialect, with tensors as they are before a run.
struct TileKernel {
  /// `text` is a kernel file less its imports, which are put on its first line.
  explicit TileKernel(const std::string& text, const python::Arguments& arguments = {}) {
    const ScratchFolder folder;
    const language::Kernel kernel(folder.write("kernel.py", "import tilelang; import tilelang.language as T" + text));
    function = kernel.trace(arguments, cpu_target(16)).module.functions.at(0);
    for (const tensors::Parameter& parameter : tensors::parameters_of(function)) {
      tensors::fill_initial(tensors.emplace_back(parameter.spec).view(), parameter.role, 1);
    }
  }

  std::vector<tensors::TensorView> views() const { return tensors::views_of(tensors); }
  Numbers numbers(size_t param) const { return numbers_in(tensors.at(param).view()); }
  void set(size_t param, const Numbers& numbers) const { set_numbers(tensors.at(param).view(), numbers); }
  void interpret(const reference::Options& options = {}) const {
    reference::Interpreter(function, views(), options).run();
  }

  ir::Function function;
  std::vector<tensors::Tensor> tensors;
};

/// C = epilogue(op(A) @ op(B)), where `epilogue` is an expression in the sum `x` and the column's bias `b`.
inline std::string gemm_text(const std::string& epilogue = "x") {
  return R"(
@tilelang.jit(out_idx=[-1])
def gemm(M, N, K, bm=16, bn=16, bk=16, dtype="float32", accum="float32", out=None, ta=False, tb=False):
    @T.prim_func
    def main(A: T.Tensor((K, M) if ta else (M, K), dtype), B: T.Tensor((N, K) if tb else (K, N), dtype),
             Bias: T.Tensor((N,), out if out else dtype), C: T.Tensor((M, N), out if out else dtype)):
        with T.Kernel(T.ceildiv(N, bn), T.ceildiv(M, bm)) as (x0, y0):
            a_tile = T.alloc_shared((bk, bm) if ta else (bm, bk), dtype)
            b_tile = T.alloc_shared((bn, bk) if tb else (bk, bn), dtype)
            sums = T.alloc_fragment((bm, bn), accum)
            T.clear(sums)
            for k in T.Pipelined(T.ceildiv(K, bk), num_stages=2):
                T.copy(A[k * bk, y0 * bm] if ta else A[y0 * bm, k * bk], a_tile)
                T.copy(B[x0 * bn, k * bk] if tb else B[k * bk, x0 * bn], b_tile)
                T.gemm(a_tile, b_tile, sums, transpose_A=ta, transpose_B=tb)
            for i, j in T.Parallel(bm, bn):
                x = sums[i, j]
                b = Bias[x0 * bn + j]
                sums[i, j] = )" +
         epilogue + R"(
            T.copy(sums, C[y0 * bm, x0 * bn])
    return main
)";
}

inline python::Arguments gemm_arguments(int64_t m, int64_t n, int64_t k, python::Arguments others = {}) {
  others.insert({{"M", {m}}, {"N", {n}}, {"K", {k}}});
  return others;
}

}  // namespace tw::test

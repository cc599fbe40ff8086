#pragma once

#include "compiler/ir/verifier.h"
#include "compiler/tile/block.h"

namespace tw::tile {

/// Adds the rules of regions, tile operations, tile loops, blocks and annotations to the common checks.
class Verifier : public ir::Verifier {
 protected:
  void check(const ir::Stmt& stmt) override;

 private:
  void check_region(const Region& region);
  void check_copy(const Copy& copy);
  void check_gemm(const Gemm& gemm);
  void check_combination(const ir::Buffer& source, const ir::Buffer& result, int axis, ir::Op op);
  void check_parallel(const Parallel& parallel);
  void check_block(const BlockRealize& realize);
};

/// Checks a module of either dialect or of both: every function gets the common checks, and those of the core dialect
/// get the execution checks too. Throws ir::InvalidIr, which is a std::logic_error.
void verify(const ir::Module& module);

}  // namespace tw::tile

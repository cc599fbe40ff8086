#pragma once

#include "compiler/cpu/micro_kernels.h"
#include "compiler/cpu/operands.h"
#include "compiler/passes/pass.h"

// Dot-product instructions take neighbours along a gemm's depth in one 32-bit word.
namespace tw::cpu {

struct WordGemm {
  Factors factors;
  int per_word;
  tile::Gemm gemm;     ///< Its `a` and `b` are new tiles of words, and not transposed.
  ir::Stmt packing;    ///< Allocates and fills them, from the operands' sources where they have some.
  ir::Buffer offsets;  ///< If set, the packing also puts there what the products of each column lack.
};

/// Nothing if the target has no instruction for these types, or the gemm's extents are no whole words and vectors.
std::optional<WordGemm> in_words(const tile::Gemm& gemm, const OperandNotes& notes, const passes::Context& context,
                                 const Span& span);

}  // namespace tw::cpu

#pragma once

#include "compiler/ir/simplifier.h"
#include "compiler/tile/analyzer.h"

namespace tw::tile {

/// Also drops the tile loops, blocks and prefetches that do nothing, and the copies of a region to itself.
class Simplifier : public ir::Simplifier {
 public:
  explicit Simplifier(Analyzer& analyzer) : ir::Simplifier(analyzer) {}
  using ir::Simplifier::mutate;
  ir::Stmt mutate(const ir::Stmt& stmt) override;

 private:
  bool does_nothing(const ir::Stmt& stmt) const;
};

}  // namespace tw::tile

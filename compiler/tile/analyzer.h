#pragma once

#include "compiler/ir/analyzer.h"

namespace tw::tile {

/// Also knows the variables of tile loops and blocks.
class Analyzer : public ir::Analyzer {
 public:
  Analyzer() = default;
  explicit Analyzer(const ir::Launch& launch) { enter_launch(launch); }

  void enter(const ir::Stmt& stmt) override;
  /// Learns the ranges of all the variables in `stmt`, for questions that are asked out of order.
  void enter_all(const ir::Stmt& stmt);
};

}  // namespace tw::tile

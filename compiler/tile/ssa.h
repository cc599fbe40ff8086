#pragma once

#include "compiler/ir/ssa.h"

namespace tw::tile {

/// Also converts memory layouts, which bind their axes out of the visitors' sight.
class SsaConverter : public ir::SsaConverter {
 public:
  using ir::SsaConverter::mutate;
  ir::Stmt mutate(const ir::Stmt& stmt) override;
};

/// `stmt`, of either dialect, with each variable and buffer bound once.
ir::Stmt to_ssa(const ir::Stmt& stmt);

}  // namespace tw::tile

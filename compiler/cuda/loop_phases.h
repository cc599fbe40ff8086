#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/ir/stmt.h"

namespace tw::cuda {

/// A loop's body that prepares an operand and ends by multiplying by it. It may start from another product, as
/// attention does.
struct Phases {
  std::vector<ir::Stmt> first;   ///< Up to the end of the first run of other gemms, if there is one.
  std::vector<ir::Stmt> beside;  ///< The work that may run while the iteration before is in its last gemm.
  std::vector<ir::Stmt> after;   ///< The work that must wait for that gemm.
  ir::Stmt last;
  bool can_delay_last = false;  ///< Whether `last` may run after the next iteration's `first`.
};

/// `is_gemm` picks the gemms that run on while their threads do.
std::optional<Phases> find_phases(const std::vector<ir::Stmt>& body,
                                  const std::function<bool(const ir::Stmt&)>& is_gemm);

}  // namespace tw::cuda

#pragma once

#include <optional>

#include "compiler/compile/compile.h"

namespace tw {

/// Carries out, for one compilation, the pass configs that ask to see into it. It throws passes::DumpFailure.
class Inspection {
 public:
  explicit Inspection(const python::Arguments& pass_configs);

  /// The instruments that were asked for, and then `more`.
  std::vector<passes::Instrument*> instruments(const std::vector<passes::Instrument*>& more);

  /// Runs the passes under those, for the module to generate code from.
  /// Under IR debug info its spans are in the file of its text. What a pass throws carries the findings so far.
  ir::Module lowered(const ir::Module& traced, const std::vector<passes::Pass>& list, const passes::Context& context,
                     const std::vector<passes::Instrument*>& more);
  bool wants_line_directives() const { return debug_info_ != "none"; }

  /// Once the passes have run on `traced`.
  Findings findings(const ir::Module& traced) const;

 private:
  ir::Module located(ir::Module lowered) const;

  std::filesystem::path folder_;
  std::string debug_info_;
  bool warns_;
  std::optional<passes::TimePasses> timer_;
  std::optional<passes::DumpIr> dump_;
  std::optional<passes::VerifyIr> verifier_;
};

}  // namespace tw

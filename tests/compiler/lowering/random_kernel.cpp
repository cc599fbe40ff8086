#include "tests/compiler/lowering/random_kernel.h"

#include "tests/compiler/lowering/random_launch.h"

namespace tw::test {

RandomKernel random_kernel(unsigned seed) {
  draft::Draft d(seed);
  std::optional<draft::Tile> scratch;
  if (d.one_in(6)) {
    const draft::Shape shape = {1 + d.below(3), d.one_of({3, 16, 64}), d.one_of({5, 32, 48})};
    scratch = d.allocate(shape, d.type_for(draft::kSmall), draft::Scope::Global, 8);
    draft::Launch(d).write(1 + d.below(2), std::nullopt, scratch);
  }
  draft::Launch(d).write(2 + d.below(4), scratch, std::nullopt);
  std::string knobs = fmt::format("compiler.unroll={}", d.one_of({1, 1, 2, 3}));
  knobs += fmt::format(" compiler.raster={}", d.one_of({0, 0, 2}));
  knobs += fmt::format(" compiler.cluster={}", d.one_of({1, 2, 2}));
  for (const char* knob : {"wgmma", "tma", "persistent", "warp_specialize"})
    knobs += fmt::format(" compiler.{}={}", knob, d.one_of({0, 1, 1, 1, 1, 1, 1, 1}));
  knobs += fmt::format(" compiler.overlap={}", d.one_of({0, 1, 2, 2, 2}));
  return {d.text(), knobs};
}

}  // namespace tw::test

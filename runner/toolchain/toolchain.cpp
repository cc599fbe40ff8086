#include "runner/toolchain/toolchain.h"

#include "compiler/source/error.h"
#include "runner/toolchain/cuda/nvrtc_compiler.h"
#include "runner/toolchain/host_compiler.h"

namespace tw::toolchain {

std::unique_ptr<Toolchain> open_toolchain(const Target& target, Interruption interruption) {
  if (!target.is_cuda()) return open_host_compiler(target, kBuildSeconds, interruption);
#if TILEWRIGHT_CUDA
  return open_nvrtc(target, kBuildSeconds, interruption);
#else
  throw Error({}, "cannot compile for " + target.name + ": Tilewright was built without the CUDA toolkit",
              "install CUDA 13 and build it again");
#endif
}

}  // namespace tw::toolchain

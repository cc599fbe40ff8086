#include "runner/kernel_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace tw::runner {

KernelOutput::KernelOutput(To destination) : original_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
  std::fflush(stdout);
  const launch::Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (original_.get() >= 0) dup2(destination == To::Stderr ? STDERR_FILENO : nowhere.get(), STDOUT_FILENO);
}

KernelOutput::~KernelOutput() {
  std::fflush(stdout);
  dup2(original_.get(), STDOUT_FILENO);
}

}  // namespace tw::runner

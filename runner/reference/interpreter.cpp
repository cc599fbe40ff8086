#include "runner/reference/interpreter.h"

#include <stdexcept>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"
#include "runner/reference/executor.h"

namespace tw::reference {

struct Interpreter::State {
  State(const ir::Function& function, const std::vector<tensors::TensorView>& tensors, Options options)
      : program(resolve(function)), machine(program, tensors, std::move(options)), executor(machine) {}

  Program program;
  Machine machine;
  Executor executor;
};

Interpreter::Interpreter(const ir::Function& function, const std::vector<tensors::TensorView>& tensors,
                         Options options) {
  if (tensors.size() != function.params.size()) throw std::logic_error("the tensors are not the kernel's params");
  state_ = std::make_unique<State>(function, tensors, std::move(options));
}

Interpreter::~Interpreter() = default;

void Interpreter::run() {
  for (size_t launch = 0; launch < launch_count(); ++launch) {
    const int64_t blocks = ir::product(grid(launch));
    for (int64_t block = 0; block < blocks; ++block) run_block(launch, block);
  }
}

size_t Interpreter::launch_count() const { return state_->program.launches.size(); }

const std::vector<int64_t>& Interpreter::grid(size_t launch) const {
  return state_->program.launches.at(launch).extents;
}

void Interpreter::run_block(size_t launch, int64_t block) {
  try {
    state_->executor.run_block(state_->program.launches.at(launch), block);
  } catch (const Error&) {
    // A fault after an assert that was passed over is what the assert was there to prevent.
    if (const auto& trap = failed_assert()) throw AssertStop(*trap);
    throw;
  }
}

const std::optional<ir::Trap>& Interpreter::failed_assert() const { return state_->machine.failed_assert(); }

int64_t Interpreter::work() const { return state_->machine.work(); }

const std::vector<int64_t>& Interpreter::written(size_t param) const {
  return state_->machine.storage(static_cast<int>(param)).written;
}

}  // namespace tw::reference

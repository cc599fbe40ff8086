#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/ir/probes.h"
#include "compiler/source/error.h"
#include "runner/tensors/tensor.h"

namespace tw::reference {

struct Limits {
  /// A longer run is an Error at the loop that it had reached.
  std::chrono::duration<double> time = std::chrono::minutes(30);
  /// Called every few milliseconds, if set. It may throw to end the run.
  std::function<void()> poll;
};

/// Makes a run err at random by as much as a right candidate may, to learn what that does to the outputs.
struct Jitter {
  uint64_t seed = 0;
  bool tf32 = false;         ///< Float32 operands of a gemm keep only 10 fraction bits, and float8 sums 13.
  bool input_casts = false;  ///< Also in narrowing an input, which all devices do alike but a user's formula may skip.
};

struct Options {
  Limits limits;
  std::optional<Jitter> jitter;
  bool track_writes = false;
  /// Whether a run goes on after an assert has failed. Else that is an Error.
  bool passes_asserts = false;
  /// Takes each line of T.print, if set.
  std::function<void(const std::string&)> print;
};

/// A run has ended at this assert, or at a fault that came after it.
struct AssertStop : Error {
  explicit AssertStop(ir::Trap failed)
      : Error(failed.stack, ir::report_of({failed.message})), trap(std::move(failed)) {}

  ir::Trap trap;
};

/// Runs a kernel in the tile dialect as the front end made it, block by block on the calling thread.
///
/// A gemm sums in float64 and rounds once; every other value is rounded to its type. Tiles start as NaN. Running throws
/// Error for an element access outside a tile, an integer division by zero and a loop that does not end.
class Interpreter {
 public:
  /// `tensors` are the function's params in order, with their first contents. Their memory must outlive this object.
  Interpreter(const ir::Function& function, const std::vector<tensors::TensorView>& tensors, Options options = {});
  ~Interpreter();

  /// Runs every block of every launch.
  void run();

  size_t launch_count() const;
  /// The launch's extents, x first.
  const std::vector<int64_t>& grid(size_t launch) const;
  /// Runs one block; x varies fastest in its number.
  void run_block(size_t launch, int64_t block);

  /// The first assert that has failed, if any.
  const std::optional<ir::Trap>& failed_assert() const;

  /// What has been run so far, in units of about a nanosecond. It is counted, so it is the same on every machine.
  int64_t work() const;
  /// Under `track_writes`, the row-major indices of the elements of a param that were written, each once.
  const std::vector<int64_t>& written(size_t param) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tw::reference

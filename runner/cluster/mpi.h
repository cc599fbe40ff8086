#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runner/launch/shared_library.h"

namespace tw::runner {

/// How many processes `mpirun` or `srun` has started with this one; 1 without them, or if $TILEWRIGHT_MPI is 0.
int launched_ranks();

/// Open MPI, opened at run time, for the one thread that made this object. Methods throw Error.
class Mpi {
 public:
  using Transfer = void*;
  struct Arrival {
    int from = 0;
    int bytes = 0;
  };

  /// Returns once every rank has got this far.
  Mpi();

  int rank() const { return rank_; }
  int size() const { return size_; }

  // The bytes must stay until the transfer is done.
  Transfer start_sending(int to, std::span<const uint8_t> bytes) const;
  Transfer start_receiving(int from, std::span<uint8_t> bytes) const;
  /// Nothing if it failed. Either ending uses the transfer up.
  std::optional<bool> is_done(Transfer& transfer) const;
  /// The next message that no transfer has taken.
  std::optional<Arrival> probe() const;

  /// Waits for every rank to call it. To a launcher, a process that ends without it has failed.
  void finalize() const;

 private:
  template <typename... Arguments>
  int attempt(const char* function, Arguments... arguments) const;
  template <typename... Arguments>
  void call(const char* function, Arguments... arguments) const;

  launch::SharedLibrary library_;
  void* world_;
  void* byte_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace tw::runner

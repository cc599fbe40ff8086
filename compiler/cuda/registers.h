#pragma once

#include "compiler/ir/stmt.h"
#include "compiler/target/target.h"

namespace tw::cuda {

/// What each of a block's threads starts with, if an SM is to hold that many blocks.
int64_t registers_for_each_thread(int64_t threads, int64_t blocks, const Target& target);

/// The registers of each thread, where a warpgroup of producers stands beside a launch's own threads.
struct RegisterSplit {
  int64_t at_entry;
  int64_t producer;  ///< Both equal `at_entry` where the consumers have no use for more.
  int64_t consumer;
};

RegisterSplit split_registers(int64_t consumer_threads, int64_t blocks, const Target& target);

/// Whether the fragments that have a layout fit in the consumers' registers, with some left to work in.
bool fits_beside_producers(const ir::Launch& launch, int64_t blocks, const Target& target);

/// The same for a block that has no producers.
bool fits_in_registers(const ir::Launch& launch, const Target& target);

}  // namespace tw::cuda

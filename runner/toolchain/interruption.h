#pragma once

#include <atomic>
#include <exception>

namespace tw::toolchain {

/// Thrown by work that stopped because it was asked to. Its child processes and temporary files are gone by then.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

/// Watches a flag that a signal handler or another thread may set. By default there is none, and nothing interrupts.
struct Interruption {
  const std::atomic<bool>* flag = nullptr;

  bool requested() const { return flag != nullptr && flag->load(); }
  void throw_if_requested() const {
    if (requested()) throw Interrupted();
  }
};

}  // namespace tw::toolchain

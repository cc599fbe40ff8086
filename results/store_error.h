#pragma once

#include <stdexcept>
#include <string>

namespace tw::results {

/// The store cannot be used. `what()` names the file and the cause.
class StoreError : public std::runtime_error {
 public:
  StoreError(const std::string& cause, std::string hint) : std::runtime_error(cause), hint_(std::move(hint)) {}

  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

/// Another connection holds a lock.
class StoreLocked : public StoreError {
  using StoreError::StoreError;
};

/// The store, or a file beside it, cannot be opened, written or locked.
class StoreInaccessible : public StoreError {
  using StoreError::StoreError;
};

/// `Waiting::stop` was set during a wait for a lock, or a merge. Nothing of the call was committed.
class StoreInterrupted : public StoreError {
 public:
  explicit StoreInterrupted(const std::string& path) : StoreError("interrupted while using the store " + path, {}) {}
};

}  // namespace tw::results

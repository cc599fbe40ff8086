#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/cluster/post.h"
#include "runner/station.h"

// What passes between rank 0 and the other ranks. All are one release, so the encoding is private.
namespace tw::runner {

/// A rank's first letter.
struct Greeting {
  struct Offer {
    DeviceInfo device;
    std::string toolchain;
  };

  std::string release;
  std::string host;
  int compilers = 0;
  std::vector<Offer> stations;
  std::string obstacle;  ///< Why it has none.
};

/// A problem without the contents of its tensors.
struct Outline {
  struct Output {
    size_t param = 0;
    tensors::TensorSpec spec;
    check::Tolerance tolerance;
    check::Tolerance tf32_tolerance;
  };

  std::vector<tensors::Parameter> params;
  std::vector<Output> outputs;
  std::optional<int64_t> flops;
  uint64_t seed = 0;
  std::map<std::string, tensors::Description> described;
};

Outline outline_of(const Problem& problem);
/// Its tensors are yet to be filled. Throws Error.
std::shared_ptr<Problem> allocate(const Outline& outline);
/// The memory of the inputs, and then of the answer.
std::vector<std::span<std::byte>> contents_of(const Problem& problem);

/// From rank 0.
struct Call {
  enum class Kind : uint8_t {
    // Each of these gets a Return.
    Build,
    Outline,
    Fill,
    Run,
    // These get none.
    Rest,
    Forget,
    End,      ///< Every rank is told so, and ends MPI.
    Abandon,  ///< Some rank may be unable to.
  };

  Kind kind = Kind::End;
  uint64_t id = 0;
  size_t station = 0;
  uint64_t problem = 0;
  std::string source;
  Outline outline;
  size_t tensor = 0;  ///< Among `contents_of`.
  size_t offset = 0;
  Bytes piece;
  Order order;
};

struct Return {
  enum class Kind : uint8_t { Done, BuildFailure, MachineFault, Leaving };

  Kind kind = Kind::Done;
  uint64_t id = 0;
  std::string message;
  std::string hint;
  toolchain::Binary binary;
  std::vector<Outcome> outcomes;
};

Bytes encode(const Greeting& greeting);
Bytes encode(const Call& call);
Bytes encode(const Return& reply);
/// Of a greeting from another release, only `release` is read.
Greeting decode_greeting(const Bytes& bytes, const std::string& release);
Call decode_call(const Bytes& bytes);
Return decode_return(const Bytes& bytes);

}  // namespace tw::runner

#pragma once

#include <tilewright/tilewright.h>

#include <stdexcept>
#include <string>

namespace tw::deploy {

/// Becomes the status and the message of a call of the C API.
class Refusal : public std::runtime_error {
 public:
  Refusal(tw_status status, const std::string& cause) : std::runtime_error(cause), status_(status) {}

  tw_status status() const { return status_; }

 private:
  tw_status status_;
};

/// Throws a Refusal of a damaged file unless it `holds`.
inline void require_sound(bool holds, const char* fault) {
  if (!holds) throw Refusal(TW_BAD_FILE, fault);
}

}  // namespace tw::deploy

#pragma once

#include <map>
#include <optional>
#include <string>

namespace tw::stand_in {

/// What cuModuleLoadData is given.
struct Image {
  struct Resources {
    int registers = 0;
    int shared_bytes = 0;  ///< Static.
  };

  std::string ptx;  ///< Empty for a cubin built without -lineinfo.
  bool is_cubin = false;
  int capability = 0;
  bool is_specific = false;                  ///< To one chip, as sm_90a is.
  std::map<std::string, Resources> kernels;  ///< Only a cubin tells.

  /// CUDA C++ Programming Guide, "Binary Compatibility" and "PTX Compatibility".
  bool runs_on(int gpu) const {
    if (is_specific) return gpu == capability;
    return gpu >= capability && (!is_cubin || gpu / 10 == capability / 10);
  }
};

/// Nothing if it is neither a cubin nor PTX.
std::optional<Image> read_image(const void* bytes);

}  // namespace tw::stand_in

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/type.h"

namespace tw::tensors {

/// The Python dict that describes the array in a .npy file.
struct NpyHeader {
  std::string descr;  ///< The element type as NumPy spells it, such as "<f4"; "structured" for a list of fields.
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

/// Nothing unless `text` is a dict of just those three keys.
std::optional<NpyHeader> parse_npy_header(std::string_view text);

std::string to_string(const NpyHeader& header);

/// The type that a `descr` stands for, in either byte order; nothing if it is none of ours.
std::optional<ir::Type> type_of_descr(std::string_view descr);

/// Little-endian. `type` is not bfloat16.
std::string descr_of(ir::Type type);

}  // namespace tw::tensors

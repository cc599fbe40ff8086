#pragma once

#include <tilewright/tilewright.h>

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace tw::deploy {

/// Throws Refusal for a name that no tensor's type has.
DLDataType dlpack_type(std::string_view name);
std::string type_name(DLDataType type);
/// "float32[64, 48]".
std::string describe(DLDataType type, std::span<const int64_t> shape);

inline bool is_same(DLDataType a, DLDataType b) { return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes; }

}  // namespace tw::deploy

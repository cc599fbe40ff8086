#include "deploy/tensor_types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "deploy/refusal.h"

namespace tw::deploy {
namespace {

// The numbers are DLPack 1.1's kDLBool, kDLFloat8_e4m3fn and kDLFloat8_e5m2, which older headers lack.
constexpr std::pair<std::string_view, DLDataType> kTensorTypes[] = {{"bool", {6, 8, 1}},
                                                                    {"float8_e4m3fn", {10, 8, 1}},
                                                                    {"float8_e5m2", {12, 8, 1}},
                                                                    {"int8", {kDLInt, 8, 1}},
                                                                    {"int16", {kDLInt, 16, 1}},
                                                                    {"int32", {kDLInt, 32, 1}},
                                                                    {"int64", {kDLInt, 64, 1}},
                                                                    {"uint8", {kDLUInt, 8, 1}},
                                                                    {"uint16", {kDLUInt, 16, 1}},
                                                                    {"uint32", {kDLUInt, 32, 1}},
                                                                    {"uint64", {kDLUInt, 64, 1}},
                                                                    {"float16", {kDLFloat, 16, 1}},
                                                                    {"float32", {kDLFloat, 32, 1}},
                                                                    {"float64", {kDLFloat, 64, 1}},
                                                                    {"bfloat16", {kDLBfloat, 16, 1}}};

}  // namespace

DLDataType dlpack_type(std::string_view name) {
  for (const auto& [known, type] : kTensorTypes) {
    if (known == name) return type;
  }
  throw Refusal(TW_BAD_FILE, fmt::format("a tensor has the unknown type '{}'", name));
}

std::string type_name(DLDataType type) {
  for (const auto& [name, known] : kTensorTypes) {
    if (is_same(known, type)) return std::string(name);
  }
  return fmt::format("(code {}, {} bits, {} lanes)", type.code, type.bits, type.lanes);
}

std::string describe(DLDataType type, std::span<const int64_t> shape) {
  return fmt::format("{}[{}]", type_name(type), fmt::join(shape, ", "));
}

}  // namespace tw::deploy

#pragma once

#include <nlohmann/json.hpp>

#include "runner/device.h"

// The types that pass both to workers and to other ranks. All are one build, so the encoding is private.

namespace tw {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, kind, name, processors, vector_bytes, vector_registers, has_int8_dot,
                                   has_bfloat16_dot, has_amx, capability, max_shared_bytes, max_threads,
                                   registers_per_block, registers_per_thread)
}  // namespace tw

namespace tw::ir {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, code, bits, lanes)
}  // namespace tw::ir

namespace tw::tensors {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorSpec, name, type, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, spec, role)
}  // namespace tw::tensors

namespace tw::launch {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMap, param, element_bytes, shape, box)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, symbol, blocks, threads, memory_bytes, tensor_maps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, steps, assertions, sizes)
}  // namespace tw::launch

namespace tw::toolchain {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, spill_bytes, stack_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Binary, image, ptx, log, resources, seconds)
}  // namespace tw::toolchain

namespace tw::runner {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, name, model, driver, target, timing_method, id)
}  // namespace tw::runner

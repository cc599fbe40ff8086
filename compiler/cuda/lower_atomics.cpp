#include <fmt/core.h>

#include "compiler/cuda/atomics.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/atomics.h"

namespace tw::cuda {
namespace {

/// PTX ISA, "atom" and "red".
struct Form {
  std::string_view call;
  std::string_view type;
  std::string_view instruction;
  std::string_view holder;  ///< The type in C++.
  char constraint;
  int capability = 80;

  std::string function(bool returns) const { return fmt::format("tw_{}_{}{}", call, type, returns ? "_old" : ""); }
};

constexpr Form kForms[] = {
    {"atomic_add", "float32", "add.f32", "float", 'f'},
    {"atomic_add", "float64", "add.f64", "double", 'd'},
    {"atomic_add", "float16", "add.noftz.f16", "unsigned short", 'h'},
    {"atomic_add", "bfloat16", "add.noftz.bf16", "unsigned short", 'h', 90},
    {"atomic_add", "int32", "add.s32", "int", 'r'},
    {"atomic_add", "uint32", "add.u32", "unsigned", 'r'},
    {"atomic_add", "int64", "add.u64", "long long", 'l'},
    {"atomic_add", "uint64", "add.u64", "unsigned long long", 'l'},
    {"atomic_min", "int32", "min.s32", "int", 'r'},
    {"atomic_min", "uint32", "min.u32", "unsigned", 'r'},
    {"atomic_max", "int32", "max.s32", "int", 'r'},
    {"atomic_max", "uint32", "max.u32", "unsigned", 'r'},
    {"atomic_or", "int32", "or.b32", "int", 'r'},
    {"atomic_or", "uint32", "or.b32", "unsigned", 'r'},
};

}  // namespace

std::string atomic_function(const std::string& name) {
  for (const Form& form : kForms) {
    if (name == form.function(false)) {
      return fmt::format(R"(__device__ __forceinline__ void {0}(void* place, {1} value) {{
  asm volatile("red.{2} [%0], %1;" :: "l"(place), "{3}"(value) : "memory");
}}
)",
                         name, form.holder, form.instruction, form.constraint);
    }
    if (name != form.function(true)) continue;
    return fmt::format(R"(__device__ __forceinline__ {1} {0}(void* place, {1} value) {{
  asm volatile("atom.{2} %0, [%1], %0;" : "+{3}"(value) : "l"(place) : "memory");
  return value;
}}
)",
                       name, form.holder, form.instruction, form.constraint);
  }
  return {};
}

ir::Launch lower_atomics(ir::Launch launch, const Context& context) {
  const auto instruction = [&](const ir::Expr& atomic, bool wanted) {
    for (const Form& form : kForms) {
      if (form.call == atomic->name && form.type == to_string(atomic->type) &&
          form.capability <= context.target.capability) {
        return form.function(wanted);
      }
    }
    return std::string();
  };
  launch.body = passes::lower_atomics(launch.body, {instruction});
  return launch;
}

}  // namespace tw::cuda

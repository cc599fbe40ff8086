#include "compiler/compile/compile.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "compiler/compile/inspection.h"
#include "compiler/cpu/backend.h"
#include "compiler/cuda/backend.h"
#include "compiler/ir/inliner.h"
#include "compiler/language/pass_configs.h"
#include "compiler/source/error.h"
#include "compiler/tile/intrinsic.h"
#include "compiler/tile/operations.h"
#include "compiler/tile/printer.h"

namespace tw {
namespace {

constexpr std::string_view kKnobPrefix = "compiler.";

struct Knob {
  std::string_view name;
  int passes::Knobs::*value;
  int least;
  int most;
  std::array<int, 3> worth_trying;  ///< The default, then the likeliest others. The last may repeat.
  std::optional<Target::Kind> only_on = Target::Kind::Cuda;
};

constexpr std::array kKnobs = {
    Knob{"compiler.unroll", &passes::Knobs::unroll, 1, 64, {1, 2, 4}, std::nullopt},
    Knob{"compiler.raster", &passes::Knobs::raster, 0, 1024, {0, 8, 16}},
    Knob{"compiler.wgmma", &passes::Knobs::wgmma, 0, 1, {1, 0, 0}},
    Knob{"compiler.tma", &passes::Knobs::tma, 0, 1, {1, 0, 0}},
    Knob{"compiler.persistent", &passes::Knobs::persistent, 0, 1, {1, 0, 0}},
    Knob{"compiler.cluster", &passes::Knobs::cluster, 1, 4, {2, 1, 1}},
    Knob{"compiler.warp_specialize", &passes::Knobs::warp_specialize, 0, 1, {1, 0, 0}},
    Knob{"compiler.overlap", &passes::Knobs::overlap, 0, 2, {2, 1, 0}},
    Knob{"compiler.micro_rows", &passes::Knobs::micro_rows, 0, 32, {0, 0, 0}, Target::Kind::Cpu},
    Knob{"compiler.micro_vectors", &passes::Knobs::micro_vectors, 0, 8, {0, 0, 0}, Target::Kind::Cpu},
    Knob{"compiler.micro_unroll", &passes::Knobs::micro_unroll, 1, 16, {4, 4, 4}, Target::Kind::Cpu},
    Knob{"compiler.prefetch", &passes::Knobs::prefetch, 0, 64, {0, 0, 0}, Target::Kind::Cpu},
    Knob{"compiler.in_place", &passes::Knobs::in_place, 0, 3, {1, 2, 3}, Target::Kind::Cpu},
    Knob{"compiler.dot", &passes::Knobs::dot, 0, 2, {2, 1, 0}, Target::Kind::Cpu},
};

const Knob& find_knob(const std::string& name) {
  const auto* knob = std::ranges::find(kKnobs, name, &Knob::name);
  if (knob != kKnobs.end()) return *knob;
  throw Error({}, fmt::format("unknown knob '{}'", name),
              fmt::format("the knobs are: {}", fmt::join(knob_names(), ", ")));
}

/// Moves the knobs out of `arguments`.
passes::Knobs take_knobs(language::Arguments& arguments) {
  passes::Knobs knobs;
  const auto is_knob = [](const auto& argument) { return argument.first.starts_with(kKnobPrefix); };
  for (const auto& argument : arguments) {
    if (!is_knob(argument)) continue;
    const auto& [name, literal] = argument;
    const Knob& knob = find_knob(name);
    std::optional<int64_t> value;
    if (const auto* number = std::get_if<int64_t>(&literal.value)) value = *number;
    if (const auto* flag = std::get_if<bool>(&literal.value); flag && knob.most == 1) value = *flag ? 1 : 0;
    if (!value || *value < knob.least || *value > knob.most) {
      throw Error(
          {}, fmt::format("{} must be an integer from {} to {}, not {}", name, knob.least, knob.most, repr(literal)));
    }
    knobs.*knob.value = static_cast<int>(*value);
  }
  std::erase_if(arguments, is_knob);
  return knobs;
}

}  // namespace

CompiledKernel compile(const language::Kernel& kernel, const language::Arguments& arguments,
                       const CompileOptions& options) {
  const Target& target = options.target;
  language::Arguments own = arguments;
  passes::Context context{target, options.intrinsics ? *options.intrinsics : builtin_intrinsics(), take_knobs(own),
                          options.plain};

  CompiledKernel compiled{kernel.trace(own, target, {options.sizes, true})};
  context.fast_math = language::flag_of(compiled.traced.pass_configs, "tl.enable_fast_math");
  context.allows_spills = language::flag_of(compiled.traced.pass_configs, language::kAllowSpills);
  Inspection inspection(options.plain ? language::Arguments() : compiled.traced.pass_configs);
  compiled.core =
      inspection.lowered(options.edit ? options.edit(compiled.traced.module) : compiled.traced.module,
                         target.is_cuda() ? cuda::pass_list() : cpu::pass_list(), context, options.instruments);
  compiled.findings = inspection.findings(compiled.traced.module);
  Program program = (target.is_cuda() ? cuda::print : cpu::print)(
      compiled.core, options.line_directives || inspection.wants_line_directives());
  compiled.assertions = std::move(program.assertions);
  compiled.source = std::move(program.source);
  compiled.entries = std::move(program.entries);
  compiled.uses_tf32 = target.is_cuda() && tile::has_float32_gemm(whole_program(compiled.traced.module));
  return compiled;
}

CompiledKernel compile_without_passes(const language::Kernel& kernel, const language::Arguments& arguments,
                                      const Target& target) {
  CompiledKernel compiled{trace(kernel, arguments, target)};
  Inspection inspection(compiled.traced.pass_configs);
  compiled.core = inspection.lowered(compiled.traced.module, {}, {target, builtin_intrinsics()}, {});
  compiled.findings = inspection.findings(compiled.traced.module);
  compiled.traced.module = compiled.core;
  compiled.source = to_text(compiled.core);
  return compiled;
}

language::TracedKernel trace(const language::Kernel& kernel, const language::Arguments& arguments, const Target& target,
                             const language::Watching& watching) {
  language::Arguments own = arguments;
  take_knobs(own);
  return kernel.trace(own, target, watching);
}

std::vector<std::string> knob_names() {
  std::vector<std::string> names;
  names.reserve(kKnobs.size());
  for (const Knob& knob : kKnobs) names.emplace_back(knob.name);
  return names;
}

std::vector<int> knob_values(const std::string& name, const Target& target) {
  const Knob& knob = find_knob(name);
  std::vector values(knob.worth_trying.begin(), knob.worth_trying.end());
  values.erase(
      knob.only_on.value_or(target.kind) == target.kind ? std::ranges::unique(values).begin() : values.begin() + 1,
      values.end());
  return values;
}

const tile::IntrinRegistry& builtin_intrinsics() {
  static const tile::IntrinRegistry registry = [] {
    tile::IntrinRegistry all;
    cpu::register_intrinsics(all);
    cuda::register_intrinsics(all);
    return all;
  }();
  return registry;
}

std::string to_text(const ir::Module& module) { return tile::to_text(module); }

}  // namespace tw

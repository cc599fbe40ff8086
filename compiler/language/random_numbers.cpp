#include "compiler/language/random_numbers.h"

#include <array>
#include <numbers>

#include "compiler/language/scalars.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Op;

constexpr ir::Type kWord{ir::Type::Code::UInt, 32};
constexpr ir::Type kWide{ir::Type::Code::UInt, 64};
enum Part : uint8_t { kSeed, kSequence, kPosition, kParts };

LaunchState& launch_with_streams(Call& c) {
  KernelState& kernel = tracer_of(c.py).current_kernel(c.callee.name);
  if (!kernel.launch || kernel.open_bindings > 0 || builder_of(c.py).is_inside(Builder::Block::Parallel)) {
    c.py.fail(c.callee.name + " is supported only in 'with T.Kernel(...)', outside T.Parallel and T.thread_binding",
              "each thread has its own stream, so choose its elements with T.get_thread_binding");
  }
  kernel.launch->is_by_thread = true;
  return *kernel.launch;
}

Value start(Call& c) {
  LaunchState& launch = launch_with_streams(c);
  if (c.has("generator") && c.text("generator") != "curandStatePhilox4_32_10_t")
    c.py.fail(c.role("generator") + " must be 'curandStatePhilox4_32_10_t'");
  const Expr thread = cast(ir::kInt64, launch.block_vars[0]) * launch.threads[0] + launch.thread_vars[0];
  const std::array<Expr, kParts> parts = {expr_of(c.py, c["seed"]),
                                          c["seq"].is_none() ? thread : expr_of(c.py, c["seq"]),
                                          expr_of(c.py, c.has("off") ? c["off"] : 0)};
  Builder& builder = builder_of(c.py);
  builder.declare(launch.random_stream = ir::make_buffer("stream", kWide, {kParts}, ir::Scope::Local, c.py.here()));
  builder.emit(ir::Allocate{launch.random_stream});
  for (int part = 0; part < kParts; ++part)
    builder.emit(ir::Store{launch.random_stream, {expr_of(c.py, part)}, cast(kWide, parts[part])});
  return {};
}

/// Salmon et al., "Parallel random numbers: as easy as 1, 2, 3". The counter is the position over 4, and the sequence.
Expr next_word(Call& c) {
  const ir::Buffer stream = launch_with_streams(c).random_stream;
  Builder& builder = builder_of(c.py);
  if (!stream || !builder.is_live(stream))
    c.py.fail(c.callee.name + " needs a T.rng_init before it, in this block or one around it");
  const Span span = c.py.here();
  const auto wide = [&](int64_t number) { return ir::int_constant(number, kWide, span); };
  const auto part = [&](int which) { return builder.snapshot("state", load(stream, {expr_of(c.py, which)}, span)); };
  const auto low = [](const Expr& value) { return cast(kWord, value); };
  const auto high = [&](const Expr& value) { return cast(kWord, binary(Op::Shr, value, wide(32))); };
  const Expr seed = part(kSeed), sequence = part(kSequence), position = part(kPosition);
  builder.emit(ir::Store{stream, {expr_of(c.py, int{kPosition})}, position + wide(1)});

  const Expr group = binary(Op::Shr, position, wide(2));
  std::array<Expr, 4> words = {low(group), high(group), low(sequence), high(sequence)};
  for (int64_t round = 0; round < 10; ++round) {
    const auto mixed = [&](const Expr& product, const Expr& word, const Expr& key, int64_t step) {
      return binary(Op::BitXor, binary(Op::BitXor, high(product), word),
                    key + ir::int_constant(round * step, kWord, span));
    };
    const Expr first = builder.snapshot("product", cast(kWide, words[0]) * wide(0xD2511F53));
    const Expr second = builder.snapshot("product", cast(kWide, words[2]) * wide(0xCD9E8D57));
    words = {mixed(second, words[1], low(seed), 0x9E3779B9), low(second),
             mixed(first, words[3], high(seed), 0xBB67AE85), low(first)};
  }
  Expr chosen = words[3];
  for (int n = 0; n < 3; ++n)
    chosen = select(binary(Op::Eq, binary(Op::BitAnd, position, wide(3)), wide(n)), words[n], chosen);
  return builder.snapshot("random", chosen);
}

/// Uniform numbers are above 0 and up to 1. A normal one is the first of a Box-Muller pair.
Value next_float(Call& c) {
  const std::string kind = c.has("dist") ? c.text("dist") : "uniform";
  if (c.integer("bit", 32) != 32 || (kind != "uniform" && kind != "normal"))
    c.py.fail(c.callee.name + " is supported for 32 bits, 'uniform' or 'normal'");
  const Span span = c.py.here();
  const auto number = [&](double value) { return constant(value, ir::kFloat32, span); };
  const auto apply = [&](const char* function, const Expr& x) { return call(ir::kFloat32, function, {x}, span); };
  const auto uniform = [&] { return cast(ir::kFloat32, next_word(c)) * number(0x1p-32) + number(0x1p-33); };
  Expr result = uniform();
  if (kind == "normal")
    result = apply("sqrt", number(-2) * apply("log", result)) * apply("sin", number(2 * std::numbers::pi) * uniform());
  return scalar(c.py, result, builder_of(c.py).current_block());
}

constexpr Builtin kRandomNames[] = {
    {"rng_init", "seed seq? off? generator?", start},
    {"rng_rand", "", [](Call& c) { return scalar(c.py, next_word(c), builder_of(c.py).current_block()); }},
    {"rng_rand_float", "bit? dist?", next_float},
};

}  // namespace

std::span<const Builtin> random_number_names() { return kRandomNames; }

}  // namespace tw::language

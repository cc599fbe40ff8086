#include "runner/reference/machine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <bit>
#include <cstring>
#include "compiler/ir/integer.h"
#include "compiler/source/error.h"
#include "runner/tensors/elements.h"

namespace tw::reference {
namespace {

using ir::Op;

bool is_unsigned(ir::Type type) { return type.code == ir::Type::Code::UInt; }

int64_t wrapped(ir::Type type, uint64_t bits) {
  return type == ir::kInt32 ? static_cast<int32_t>(bits) : ir::wrap_to(type, static_cast<int64_t>(bits));
}

uint64_t divide(const Term& term, int64_t a, int64_t b) {
  if (b == 0) throw Error(term.span, "integer division by zero");
  const bool quotient = term.op == Op::Div || term.op == Op::FloorDiv;
  const auto x = static_cast<uint64_t>(a);
  if (is_unsigned(term.type)) return quotient ? x / b : x % b;
  if (b == -1) return quotient ? -x : 0;  // The least int64 would trap.
  if (term.op == Op::Div || term.op == Op::Mod) return quotient ? a / b : a % b;
  return quotient ? ir::floor_div(a, b) : ir::floor_mod(a, b);
}

uint64_t combine(const Term& term, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (term.op) {
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::Div:
    case Op::Mod:
    case Op::FloorDiv:
    case Op::FloorMod: return divide(term, a, b);
    case Op::Min: return is_unsigned(term.type) ? std::min(x, y) : std::min(a, b);
    case Op::Max: return is_unsigned(term.type) ? std::max(x, y) : std::max(a, b);
    case Op::BitAnd: return x & y;
    case Op::BitOr: return x | y;
    case Op::BitXor: return x ^ y;
    case Op::Shl: return y < 64 ? x << y : 0;
    case Op::Shr: return !is_unsigned(term.type) ? a >> std::min<uint64_t>(y, 63) : y < 64 ? x >> y : 0;
    default: throw std::logic_error("an operation that integers do not have");
  }
}

/// Min and Max keep a NaN, so that a tile that was never initialised shows in the output.
double combine(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Min: return std::isnan(b) ? b : std::min(a, b);
    case Op::Max: return std::isnan(b) ? b : std::max(a, b);
    default: throw std::logic_error("an operation that floats do not have");
  }
}

template <class Number>
bool holds(Op op, Number a, Number b) {
  return op == Op::Eq ? a == b : op == Op::Ne ? a != b : op == Op::Lt ? a < b : a <= b;
}

}  // namespace

Machine::Machine(const Program& program, const std::vector<tensors::TensorView>& tensors, Options options)
    : program_(program),
      limits_(std::move(options.limits)),
      passes_asserts_(options.passes_asserts),
      print_(std::move(options.print)),
      rounding_(options.jitter),
      storage_(program.buffers.size()) {
  for (size_t n = 0; n < storage_.size(); ++n) storage_[n].type = program.buffers[n].buffer->type;
  for (size_t n = 0; n < tensors.size(); ++n) {
    const BufferSlot& slot = program.buffers[n];
    if (tensors[n].spec.type != slot.buffer->type || tensors[n].spec.shape != slot.shape) {
      throw std::logic_error(fmt::format("a {} for the param {}", type_and_shape(tensors[n].spec), slot.buffer->name));
    }
    storage_[n].data = tensors[n].data;
    if (options.track_writes && slot.origin != Origin::Inputs) storage_[n].is_written.resize(ir::product(slot.shape));
  }
}

void Machine::start_block(const Grid& grid, int64_t block) {
  spend(100 * grid.threads, grid.span);
  threads_ = grid.threads;
  variables_.resize(threads_ * program_.variable_count);
  for (int64_t thread = threads_ - 1; thread >= 0; --thread) {
    switch_to_thread(thread);
    variable(grid.thread_var).integer = thread;
    int64_t rest = block;
    for (size_t axis = 0; axis < grid.extents.size(); rest /= grid.extents[axis++]) {
      variable(grid.block_vars[axis]).integer = rest % grid.extents[axis];
    }
  }
}

void Machine::allocate(int buffer) {
  const BufferSlot& slot = program_.buffers[buffer];
  Storage& storage = storage_[buffer];
  if (!storage.tile) {
    const bool per_thread = slot.buffer->scope == ir::Scope::Local;
    tensors::TensorSpec spec{slot.buffer->name, storage.type, slot.shape};
    if (per_thread) spec.shape.push_back(threads_);
    double bytes = storage.type.bytes();
    for (const int64_t extent : spec.shape) bytes *= static_cast<double>(extent);
    if (bytes > 0x1p30) {
      throw Error(slot.buffer->span, fmt::format("'{}' takes {:.0f} MiB; the reference interpreter allows a tile 1024",
                                                 spec.name, std::ceil(bytes / 0x1p20)));
    }
    storage.thread_stride = per_thread ? static_cast<int64_t>(spec.bytes()) / threads_ : 0;
    storage.data = storage.tile.emplace(std::move(spec)).view().data;
  }
  // All ones are a quiet NaN in every float type. An output's own poison would pass for an element never written.
  const int64_t bytes = ir::product(slot.shape) * storage.type.bytes();
  std::fill_n(address(buffer, 0), bytes, storage.type.is_float() ? std::byte{0xFF} : std::byte{0xA5});
  spend(bytes / 16, slot.buffer->span);
}

void Machine::trap(const Step& step) {
  if (!failed_assert_) failed_assert_ = program_.traps[step.slot];
  if (!passes_asserts_) throw Error(step.span, report_of(*failed_assert_));
}

void Machine::print(const Step& step) {
  if (!print_) return;
  const Line& parts = line(step);
  std::string text = parts.texts[0];
  for (size_t n = 0; n < parts.values.size(); ++n) {
    const Term& term = parts.values[n];
    if (term.type.is_float()) {
      text += fmt::format("{:.{}g}", real(term), ir::printed_digits(term.type));
    } else {
      const int64_t number = integer(term);
      text += is_unsigned(term.type) ? std::to_string(static_cast<uint64_t>(number)) : std::to_string(number);
    }
    text += parts.texts[n + 1];
  }
  print_(text);
}

void Machine::look_at_clock(const Span& span) {
  constexpr int64_t kWorkBetweenLooks = 2'000'000;
  next_look_ = work_ + kWorkBetweenLooks;
  if (limits_.poll) limits_.poll();
  if (std::chrono::steady_clock::now() - start_ > limits_.time) {
    throw Error(span,
                fmt::format("the reference interpreter was still running here after {:g} s", limits_.time.count()),
                "look for a loop that does not end, or try a smaller problem");
  }
}

std::optional<int64_t> Machine::locate(const Term& load) {
  const BufferSlot& slot = program_.buffers[load.slot];
  int64_t flat = 0;
  for (size_t axis = 0; axis < load.args.size(); ++axis) {
    const int64_t index = integer(load.args[axis]);
    if (index < 0 || index >= slot.shape[axis]) {
      if (slot.buffer->scope != ir::Scope::Global) fail_outside(load);
      return std::nullopt;
    }
    flat = flat * slot.shape[axis] + index;
  }
  return flat;
}

void Machine::fail_outside(const Term& load) {
  const BufferSlot& slot = program_.buffers[load.slot];
  std::vector<int64_t> indices;
  indices.reserve(load.args.size());
  for (const Term& index : load.args) indices.push_back(integer(index));
  throw Error(load.span,
              fmt::format("{}[{}] is outside the tile, whose shape is ({})", slot.buffer->name,
                          fmt::join(indices, ", "), fmt::join(slot.shape, ", ")),
              "only accesses to tensors are guarded");
}

std::byte* Machine::address_to_write(int buffer, int64_t index, int64_t count) {
  Storage& storage = storage_[buffer];
  for (int64_t i = index; !storage.is_written.empty() && i < index + count; ++i) {
    if (!storage.is_written[i]) storage.written.push_back(i);
    storage.is_written[i] = true;
  }
  return address(buffer, index);
}

void Machine::store(int buffer, int64_t index, Value value) {
  const ir::Type type = storage_[buffer].type;
  std::byte* const place = address_to_write(buffer, index, 1);
  if (type.is_float()) return tensors::encode(type, &value.real, 1, place);
  tensors::encode(type, &value.integer, 1, place);
}

uint64_t Machine::bits(const Term& term) {
  if (term.special == Special::Reinterpret) return bits(term.args[0]);
  if (term.op == Op::Select) return bits(term.args[integer(term.args[0]) != 0 ? 1 : 2]);
  uint64_t word = 0;
  auto* const bytes = reinterpret_cast<std::byte*>(&word);
  if (term.op == Op::Load) {
    if (const auto index = locate(term)) std::copy_n(address(term.slot, *index), term.type.bytes(), bytes);
  } else if (const Value number = value(term); term.type.is_float()) {
    tensors::encode(term.type, &number.real, 1, bytes);
  } else {
    tensors::encode(term.type, &number.integer, 1, bytes);
  }
  return word;
}

void Machine::store_bits(int buffer, int64_t index, uint64_t bits) {
  std::memcpy(address_to_write(buffer, index, 1), &bits, storage_[buffer].type.bytes());
}

Value Machine::special(const Term& term) {
  const Term& first = term.args[0];
  if (term.special == Special::Atomic) {
    const auto index = locate(first);
    const Value old = value(first);
    if (index) store(first.slot, *index, value(term.args[1]));
    return old;
  }
  const uint64_t word = bits(first);
  if (term.special == Special::PopCount) return {std::popcount(word)};
  if (term.special == Special::LeadingZeros) return {std::countl_zero(word) - (64 - first.type.bits)};
  Value result{wrapped(term.type, word)};
  if (term.type.is_float()) tensors::decode(term.type, reinterpret_cast<const std::byte*>(&word), 1, &result.real);
  return result;
}

int64_t Machine::compare(const Term& term) {
  const Value a = value(term.args[0]);
  const Value b = value(term.args[1]);
  const ir::Type type = term.args[0].type;
  if (type.is_float()) return holds(term.op, a.real, b.real);
  return is_unsigned(type) ? holds<uint64_t>(term.op, a.integer, b.integer) : holds(term.op, a.integer, b.integer);
}

int64_t Machine::compute_integer(const Term& term) {
  const std::vector<Term>& args = term.args;
  switch (term.op) {
    case Op::Load: {
      int64_t loaded = 0;
      if (const auto index = locate(term)) tensors::decode(term.type, address(term.slot, *index), 1, &loaded);
      return loaded;
    }
    case Op::Cast:
      if (!args[0].type.is_float()) return wrapped(term.type, integer(args[0]));
      if (term.type.is_bool()) return real(args[0]) != 0;
      return wrapped(term.type, tensors::truncate_to_integer(rounding_.before_step(real(args[0]), term.origin)));
    case Op::Neg: return wrapped(term.type, -static_cast<uint64_t>(integer(args[0])));
    case Op::Not: return integer(args[0]) == 0;
    case Op::BitNot: return wrapped(term.type, ~integer(args[0]));
    case Op::And: return integer(args[0]) != 0 && integer(args[1]) != 0;
    case Op::Or: return integer(args[0]) != 0 || integer(args[1]) != 0;
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return compare(term);
    case Op::Call: return special(term).integer;
    case Op::Select: return integer(args[integer(args[0]) != 0 ? 1 : 2]);
    default: {
      const int64_t first = integer(args.at(0));
      return wrapped(term.type, combine(term, first, integer(args.at(1))));
    }
  }
}

double Machine::cast_to_real(const Term& term) {
  const Term& operand = term.args[0];
  if (operand.type.is_float()) return real(operand);
  const int64_t number = integer(operand);
  return is_unsigned(operand.type) ? static_cast<double>(static_cast<uint64_t>(number)) : static_cast<double>(number);
}

double Machine::real(const Term& term) {
  const std::vector<Term>& args = term.args;
  switch (term.op) {
    case Op::Float: return term.real;
    case Op::Var: return frame_[term.slot].real;
    case Op::Load: {
      double loaded = 0;
      if (const auto index = locate(term)) tensors::decode(term.type, address(term.slot, *index), 1, &loaded);
      return loaded;
    }
    case Op::Cast: return rounding_.round(term.type, cast_to_real(term), term.origin);
    case Op::Neg: return -real(args[0]);
    case Op::Select: return real(args[integer(args[0]) != 0 ? 1 : 2]);
    case Op::Call: {
      if (term.special != Special::None) return special(term).real;
      const double first = real(args[0]);
      if (term.is_step_function) return term.function(rounding_.before_step(first, term.origin), 0);
      const double second = args.size() > 1 ? real(args[1]) : 0;
      return rounding_.round_function(term.type, term.function(first, second), term.origin);
    }
    default: {
      const double first = real(args.at(0));
      return rounding_.round(term.type, combine(term.op, first, real(args.at(1))), term.origin);
    }
  }
}

}  // namespace tw::reference

#include "runner/launch/formula.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <utility>

namespace tw::launch {
namespace {

constexpr int kDeepestStack = 64;
/// In the order of Formula::Op, after Push.
constexpr auto kOperatorWords = std::to_array<std::string_view>(
    {"+", "-", "*", "//", "%", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">", ">=", "<?", ">?"});

}  // namespace

std::optional<Formula> Formula::parse(std::string_view text, std::span<const std::string> names) {
  Formula formula;
  int depth = 0;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (const auto* known = std::ranges::find(kOperatorWords, word); known != kOperatorWords.end()) {
      if (--depth < 1) return std::nullopt;
      formula.append(static_cast<Op>(known - kOperatorWords.begin() + 1));
      formula.fold_into_name();
      continue;
    }
    Step step{Op::Push, Operand::Name, std::ranges::find(names, word) - names.begin()};
    if (step.number == std::ssize(names)) {
      step.operand = Operand::Number;
      const auto [end, status] = std::from_chars(word.begin(), word.end(), step.number);
      if (status != std::errc() || end != word.end()) return std::nullopt;
    }
    if (++depth > kDeepestStack) return std::nullopt;
    formula.steps_.push_back(step);
  }
  return depth == 1 ? std::optional(formula) : std::nullopt;
}

// A lookup evaluates dozens of formulas, so an operator takes its last operand in the same step, and does not divide
// by a power of two.
void Formula::append(Op op) {
  Step& last = steps_.back();
  if (last.op != Op::Push) return steps_.push_back({op, Operand::Stack, 0});
  last.op = op;
  const auto bits = static_cast<uint64_t>(last.number);
  if (last.operand != Operand::Number || last.number < 1 || !std::has_single_bit(bits)) return;
  if (op == Op::Div) last = {Op::Shr, Operand::Number, std::countr_zero(bits)};
  if (op == Op::Mod) last = {Op::And, Operand::Number, last.number - 1};
}

void Formula::fold_into_name() {
  const Step last = steps_.back();
  Step& name = steps_[steps_.size() - 2];
  if (name.op != Op::Push || name.operand != Operand::Name || name.scale != 1 || last.operand != Operand::Number)
    return;
  const bool is_sum = last.op == Op::Add || last.op == Op::Sub;
  if (is_sum && name.addend == 0 && name.shift == 0 && last.number > INT32_MIN && last.number <= INT32_MAX) {
    name.addend = static_cast<int32_t>(last.op == Op::Add ? last.number : -last.number);
  } else if (last.op == Op::Shr && name.shift == 0 && last.number >= 0 && last.number < 64) {
    name.shift = static_cast<uint8_t>(last.number);
  } else if (last.op == Op::Mul && std::in_range<int16_t>(last.number)) {
    name.scale = static_cast<int16_t>(last.number);
  } else {
    return;
  }
  steps_.pop_back();
}

bool Formula::evaluate(const int64_t* values, int64_t& value) const {
  std::array<int64_t, kDeepestStack> below;
  size_t depth = 0;
  int64_t top = 0;
  for (const Step& step : steps_) {
    int64_t right = step.number;
    if (step.operand == Operand::Name) {
      if (__builtin_add_overflow(values[step.number], int64_t{step.addend}, &right)) return false;
      if (__builtin_mul_overflow(right >> step.shift, int64_t{step.scale}, &right)) return false;
    } else if (step.operand == Operand::Stack) {
      right = top;
      top = below[--depth];
    }
    switch (step.op) {
      case Op::Push:
        below[depth++] = top;
        top = right;
        break;
      case Op::Add:
        if (__builtin_add_overflow(top, right, &top)) return false;
        break;
      case Op::Sub:
        if (__builtin_sub_overflow(top, right, &top)) return false;
        break;
      case Op::Mul:
        if (__builtin_mul_overflow(top, right, &top)) return false;
        break;
      case Op::Div:
      case Op::Mod: {
        if (right == 0 || top == INT64_MIN) return false;
        const int64_t rest = top % right;
        const bool rounded_up = rest != 0 && (rest < 0) != (right < 0);
        top = step.op == Op::Div ? top / right - int64_t{rounded_up} : rest + (rounded_up ? right : 0);
        break;
      }
      case Op::Shl:
        if (right < 0 || right > 62 || __builtin_mul_overflow(top, int64_t{1} << right, &top)) return false;
        break;
      case Op::Shr:
        if (right < 0) return false;
        top >>= std::min<int64_t>(right, 63);
        break;
      case Op::And: top &= right; break;
      case Op::Or: top |= right; break;
      case Op::Xor: top ^= right; break;
      case Op::Eq: top = top == right; break;
      case Op::Ne: top = top != right; break;
      case Op::Lt: top = top < right; break;
      case Op::Le: top = top <= right; break;
      case Op::Gt: top = top > right; break;
      case Op::Ge: top = top >= right; break;
      case Op::Min: top = std::min(top, right); break;
      case Op::Max: top = std::max(top, right); break;
    }
  }
  value = top;
  return true;
}

}  // namespace tw::launch
